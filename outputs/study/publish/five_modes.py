"""The five packagings beside each other, on sub-agents and on a small model."""

from records import CODE_MODES, Run, select
from writing import bullets, out_of, paragraph, rate, require, seconds, share, span, table


def shipped(run: Run) -> dict[str, str]:
    """The mode that the verdict names for each operation."""
    require(all(verdict["finding"] == "ship" for verdict in run.report["verdicts"]), "each operation has a verdict")
    return {verdict["operation"]: verdict["mode"] for verdict in run.report["verdicts"]}


def headline(run: Run) -> str:
    exact, answers = run.exact()
    require(exact == answers, "every answer at size 256 was exact")
    operations = run.levels("operation")
    code = [run.seconds(operation=name, mode=mode) for name in operations for mode in CODE_MODES]
    prose = [run.seconds(operation=name, mode="doc-only") for name in operations]
    advice = " and ".join(f"{mode} for {operation}" for operation, mode in shipped(run).items())
    return (
        f"**Every packaging was reliable, and code was quicker.** On 256 records, {exact} of {answers} answers were "
        f"exact. A trial's median time was {span(code)} s with code, and {span(prose)} s with prose. The verdict is to "
        f"ship {advice}."
    )


def on_sub_agents(run: Run) -> str:
    rows = []
    for cell in run.report["cells"]:
        trials = select(run.trials, operation=cell["operation"], mode=cell["mode"])
        loaded = share(trial["audit"]["skill_loaded"] is True for trial in trials)
        followed = share(trial["followed_mode"] is True for trial in trials)
        calls = f"{cell['tool_calls']['median']:g}"
        rows.append([cell["operation"], cell["mode"], rate(cell), loaded, followed, calls, seconds(cell)])
    head = ["Operation", "Mode", "Exact", "Skill loaded", "Mode followed", "Tool calls", "Seconds"]
    verdicts = bullets(*(f"**{verdict['operation']}:** {verdict['text']}" for verdict in run.report["verdicts"]))
    return f"{table(head, *rows)}\n\nThe report's verdicts are these.\n\n{verdicts}"


def on_a_small_model(run: Run) -> str:
    findings = {verdict["finding"] for verdict in run.report["verdicts"]}
    require(findings == {"none-reliable"}, "no packaging is reliable on the small model")
    loads = sum(trial["audit"]["skill_loaded"] is True for trial in run.trials)
    require(loads == 0, "the small model never loaded the skill")
    limits = [trial["reason"] for trial in run.trials if trial["outcome"] == "limit"]
    return paragraph(
        f"It passed {out_of(run.exact())} trials, so the verdict for both operations is that no packaging reaches 80%. "
        "It never loaded the skill, so the trials do not rank the packagings. "
        f"{limits.count('output-tokens')} of them ended at the limit on a reply's length, and "
        f"{limits.count('turns')} at the limit on turns."
    )
