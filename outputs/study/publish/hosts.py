"""Which packaging survives which host, from a run of `bench`."""

from records import CODE_MODES, lines, select
from writing import require, table


def by_host() -> str:
    traces = lines("hosts/traces.jsonl")
    rows = []
    for host in dict.fromkeys(trace["host"] for trace in traces):
        row = [f"`{host}`"]
        for mode in CODE_MODES:
            outcomes = {trace["outcome"] for trace in select(traces, host=host, mode=mode)}
            require(outcomes in [{"survives"}, {"fails-loudly"}], "a packaging either survives a host or fails loudly")
            row.append(outcomes.pop().replace("-", " "))
        rows.append(row)
    return table(["Host", *CODE_MODES], *rows)
