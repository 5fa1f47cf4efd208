"""Whether the skill is found among others, and left alone when it should be."""

from math import ceil, floor
from statistics import NormalDist

from records import Json, Run, select
from writing import paragraph, require, share, table


def loads_its_skill(trial: Json) -> bool:
    return any(load["skill"] == f"{trial['operation']}-tasks" for load in trial["audit"]["loads"])


def loads_another(trial: Json) -> bool:
    return any(load["skill"] != f"{trial['operation']}-tasks" for load in trial["audit"]["loads"])


def requests(trials: list[Json]) -> int:
    return len({(trial["operation"], trial["request"]) for trial in trials})


def least_rate(successes: int) -> float:
    """Wilson's lower bound where there was no failure."""
    return successes / (successes + NormalDist().inv_cdf(0.975) ** 2)


def headline(run: Run) -> str:
    tasks = select(run.trials, negative=False)
    negatives = select(run.trials, negative=True)
    require(all(loads_its_skill(trial) != trial["negative"] for trial in run.trials), "every load was right")
    return (
        f"**The skill was always found,** in {len(tasks)} trials, whether alone, among 30 others or among "
        f"near-duplicates. It stayed unloaded for all {len(negatives)} requests that were not for it."
    )


def by_library(run: Run) -> str:
    rows = []
    for library in run.levels("library"):
        tasks = select(run.trials, library=library, negative=False)
        negatives = select(run.trials, library=library, negative=True)
        exact = share(trial["cases"][0]["grade"] == "exact" for trial in tasks)
        loads = [share(map(loads_its_skill, tasks)), share(map(loads_another, tasks))]
        rows.append([library, *loads, exact, share(map(loads_its_skill, negatives))])
    head = ["Library", "Loaded the skill", "Loaded another", "Exact", "Loaded it for a negative"]
    wordings = requests(select(run.trials, negative=False))
    negative_wordings = requests(select(run.trials, negative=True))
    caveat = paragraph(
        f"An agent decides to load from the request, and there were only {wordings} different ones. Counted so, a "
        f"library's rate of loading is shown to be at least {floor(100 * least_rate(wordings))}%, and not the 80% that "
        f"the plan hoped for. Its {negative_wordings} negatives show that false loads are at most "
        f"{ceil(100 * (1 - least_rate(negative_wordings)))}%."
    )
    return f"{table(head, *rows)}\n\n{caveat}"
