"""The paper's five tables in our setting, its quadrants, and whether its ranking held."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from twinloop.methods.reporting import swept
from twinloop.results.blocks import Block
from twinloop.results.curves import groups
from twinloop.results.tables import Results
from twinloop.results.text import show

BASELINES = {"isolation-forest": "IF", "lof": "LOF"}
TABLES = {"random": "Table 2", "uncertainty": "Table 3", "diversity": "Table 4", "both": "Beyond Tables 2 to 4"}
COMPARISONS = {
    "paper_anomalies_found": "Anomalies; each at its own threshold",
    "matched_anomalies_found": "Anomalies; as many flags as U = 0.7, D = 0.5 gives",
    "anomalies_found": "Anomalies; this run's flags",
    "confident_errors_found": "Confident errors; this run's flags",
}
SIDES = {
    "known known": "low u, low d",
    "unknown unknown": "low u, high d",
    "unknown known": "high u, low d",
    "known unknown": "high u, high d",
}

Cells = Callable[[pd.DataFrame], Mapping[str, str]]


def ranking(results: Results) -> list[Block]:
    rounds = results.rounds
    if not {"u3dal", *BASELINES} <= set(rounds["method"]):
        return []
    rows, verdicts = [], []
    for column, name in COMPARISONS.items():
        means = rounds.groupby([*swept(results), "round", "method"], dropna=False)[column].mean().unstack()
        means = means[["u3dal", *BASELINES]].dropna()
        ahead = int((means["u3dal"] > means[list(BASELINES)].max(axis=1)).sum())
        count = f"{ahead} of {len(means)}"
        verdicts.append("did not hold" if not ahead else "held" if ahead == len(means) else f"held in {count} settings")
        rows.append([name, count, *(f"{mean:,.1f}" for mean in means.mean())])
    text = (
        "The paper ranks U3DAL above Isolation Forest (IF) and LOF at every checkpoint, counting anomalies found and "
        f"no false alarms. Counted that way, its ranking {verdicts[0]}. At an equal number of flags it {verdicts[1]} "
        f"with the paper's thresholds, and {verdicts[2]} with this run's flags. A setting is a checkpoint of a point "
        "of the sweep. The last three columns are means over all settings and seeds."
    )
    table = pd.DataFrame(rows, columns=["Found", "U3DAL led in", "U3DAL", *BASELINES.values()])
    return [Block("ranking", "Did the paper's ranking hold?", text, table=table)]


def quadrants(results: Results) -> Block:
    def cells(rows: pd.DataFrame) -> dict[str, str]:
        points = rows["points"].sum()
        rates = {name: f"{rows[name].sum() / points:.1%}" if points else "–" for name in ("errors", "anomalies")}
        return {
            "where": SIDES[rows["quadrant"].iloc[0]],
            "points": _mean(rows["points"]),
            **{name: f"{_mean(rows[name])} ({rate})" for name, rate in rates.items()},
        }

    text = "The test stream at the last checkpoint, by the paper's quadrants. In brackets, the share of the quadrant."
    return Block(
        "quadrants", "Quadrants", text, table=_table(results.table("quadrants"), [*swept(results), "quadrant"], cells)
    )


def accuracy(results: Results) -> Block:
    def cells(rows: pd.DataFrame) -> dict[str, str]:
        return {"labels": _mean(rows["labels"])} | {
            str(name): " / ".join(_mean(same[column], 3) for column in ("validation_accuracy", "anomaly_accuracy"))
            for name, same in rows.groupby("acquisition", sort=False)
        }

    keys = [key for key in swept(results) if key != "acquisition"]
    table = _table(_with_acquisition(results, results.rounds), [*keys, "round"], cells).drop(columns="round")
    text = "Accuracy on the test rows / on the anomaly set, at each checkpoint, by acquisition. Means over the seeds."
    return Block("table-1", "Table 1: accuracy", text, table=table)


def grids(results: Results) -> list[Block]:
    def cells(rows: pd.DataFrame) -> dict[str, str]:
        return {f"D = {d}": _hits(same["anomalies_found"], same["flags"]) for d, same in rows.groupby("D")}

    keys = [key for key in swept(results) if key != "acquisition"]
    text = (
        "Anomalies with u < U and d > D at the last checkpoint, in all the flags that this takes. "
        "A looser threshold always finds more, so compare the shares."
    )
    grid = _with_acquisition(results, results.table("grid"))
    return [
        Block(f"thresholds-{name}", f"{title}: thresholds, {name}", text, table=_table(rows, [*keys, "U"], cells))
        for name, title in TABLES.items()
        if len(rows := grid[grid["acquisition"] == name])
    ]


def detectors(results: Results) -> list[Block]:
    if "paper_flags" not in results.rounds:
        return []

    def cells(rows: pd.DataFrame) -> dict[str, str]:
        names = {**BASELINES, "u3dal": "U3DAL"}
        own = {name: same for method, name in names.items() if len(same := rows[rows["method"] == method])}
        return {
            "labels": _mean(rows["labels"]),
            **{name: _hits(same["paper_anomalies_found"], same["paper_flags"]) for name, same in own.items()},
            **{f"{name}, matched": _mean(own[name]["matched_anomalies_found"]) for name in own if name != "U3DAL"},
        }

    text = (
        "Anomalies found, in the flags that it took: U3DAL at U = 0.7 and D = 0.5, and the baselines at "
        "scikit-learn's thresholds. Matched, a baseline flags as many points as U3DAL. Here a baseline may flag any "
        "point, confident or not."
    )
    table = _table(results.rounds, [*swept(results), "round"], cells).drop(columns="round")
    return [Block("table-5", "Table 5: detectors", text, table=table)]


def _with_acquisition(results: Results, table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(acquisition=[results.records[run].config["acquisition"] for run in table["run"]])


def _table(table: pd.DataFrame, keys: Sequence[str], cells: Cells) -> pd.DataFrame:
    rows = [
        {key: show(value) for key, value in point.items()} | dict(cells(part)) for point, part in groups(table, keys)
    ]
    return pd.DataFrame(rows).fillna("–")


def _mean(values: pd.Series[Any], digits: int = 0) -> str:
    return f"{values.mean():,.{digits}f}" if values.notna().any() else "–"


def _hits(found: pd.Series[Any], flags: pd.Series[Any]) -> str:
    return f"{_mean(found)} in {_mean(flags)}" + (f" ({found.sum() / flags.sum():.1%})" if flags.sum() else "")
