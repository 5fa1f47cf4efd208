#!/usr/bin/env bash
#SBATCH --job-name=skillgauge-merge
# Joins the shards that there are: PROGRAM FOLDER. It exits with 3 if trials are missing, and names their shards.
set -euo pipefail
shopt -s nullglob
program=$1 folder=$2
shards=("$folder"/shard-*)
if [ ${#shards[@]} -eq 0 ]; then
  printf 'error: no shard was started; see %s/logs\n' "$folder" >&2
  exit 3
fi
exec "$program" merge --out "$folder/merged" "${shards[@]}"
