"""Runs `skillgauge eval` with the action's inputs, and puts its answer into the job's summary."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

FLAGS = {
    "AGENT": "--agent",
    "REQUIRE": "--require",
    "MIN_SCORE": "--min-score",
    "PREVIOUS": "--previous",
    "OUT": "--out",
}
BAD_INPUT = 2
OUTCOMES = {
    1: "A gate was not met.",
    BAD_INPUT: "The skill was not measured. The log of this step says why.",
    3: "The run is incomplete, so it cannot tell. The log of this step says why.",
}


def eval_command() -> list[str]:
    command = ["skillgauge", "eval", "--format=markdown"]
    for variable, flag in FLAGS.items():
        if os.environ.get(variable):
            command.append(f"{flag}={os.environ[variable]}")
    return [*command, *shlex.split(os.environ.get("ARGUMENTS", "")), "--", os.environ["SKILL"]]


def append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


def main() -> int:
    try:
        command = eval_command()
    except ValueError as error:
        print(f"error: the input `arguments` cannot be read ({error}); quote it as in a shell", file=sys.stderr)
        return BAD_INPUT
    ran = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    summary = ran.stdout
    if ran.returncode != 0:
        outcome = OUTCOMES.get(ran.returncode, "skillgauge was stopped.")
        summary = f"**{outcome}**\n\n{summary}"
    print(summary)

    path = Path(tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"])) / "summary.md"
    path.write_text(summary, encoding="utf-8")
    append("GITHUB_STEP_SUMMARY", summary)
    append("GITHUB_OUTPUT", f"status={ran.returncode}\nsummary={path}\n")
    return ran.returncode


sys.exit(main())
