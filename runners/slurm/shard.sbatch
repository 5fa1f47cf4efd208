#!/usr/bin/env bash
#SBATCH --job-name=skillgauge
# One task of the array: PROGRAM FOLDER SHARDS [ARGUMENT...]. Started again, it resumes its shard.
set -euo pipefail
program=$1 folder=$2 count=$3 index=${SLURM_ARRAY_TASK_ID:?this is a task of a job array; use submit}
shift 3
# With exec, Slurm's SIGTERM reaches skillgauge, which records what the trials in progress have spent.
exec "$program" run --shard "$index/$count" --out "$folder/shard-$index" "$@"
