"""Inspect AI's side of runner.rs: inspect_task.py URL TRIALS JOBS INPUT ANSWER defaults|tuned

Prints how many trials left the right answer.
"""

from __future__ import annotations

import sys
from typing import Any

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, scorer
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import tool
from inspect_ai.util import sandbox


# Inspect's own bash tool starts a login shell, which would charge it for the machine's profile scripts.
def bash() -> Any:
    async def execute(command: str) -> str:
        """Run a bash command in the working folder.

        Args:
            command: The command.
        """
        result = await sandbox().exec(["bash", "--norc", "-c", command])
        return f"{result.stdout}{result.stderr}"

    return execute


def answer_file() -> Any:
    async def score(state: Any, target: Any) -> Any:
        answer = await sandbox().read_file("answer.json")
        return Score(value=CORRECT if answer.strip() == target.text else INCORRECT)

    return score


def run(url: str, trials: int, jobs: int, graph: str, answer: str, tuned: bool) -> int:
    prompt = "Sort the tasks in input.json. Write the result to answer.json."
    task = inspect_ai.Task(
        dataset=[Sample(input=prompt, target=answer, files={"input.json": graph}) for _ in range(trials)],
        solver=[use_tools(tool(bash)() if tuned else inspect_ai.tool.bash()), generate()],
        scorer=scorer(metrics=[accuracy()])(answer_file)(),
        sandbox="local",
    )
    [log] = inspect_ai.eval(
        task,
        model=get_model("openai-api/scripted/scripted", base_url=url, api_key="made-up"),
        max_samples=jobs,
        max_connections=jobs,
        display="none",
        log_dir="logs",
        # Its fastest settings that still keep a log of every trial.
        **({"max_subprocesses": jobs, "log_realtime": False} if tuned else {}),
    )
    if log.status != "success":
        sys.exit(f"error: {log.error}")
    return int(round(log.results.completed_samples * log.results.scores[0].metrics["accuracy"].value))


if __name__ == "__main__":
    url, trials, jobs, graph, answer, settings = sys.argv[1:]
    print(run(url, int(trials), int(jobs), graph, answer, settings == "tuned"))
