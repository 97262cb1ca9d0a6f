"""The report of `kind: mlprior`."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from twinloop.methods.mlprior.settings import CONFIDENCE
from twinloop.methods.reporting import applied, swept
from twinloop.results.blocks import Block
from twinloop.results.curves import Layout, draw_curves, groups, label
from twinloop.results.tables import Results
from twinloop.results.text import show

TARGETS = ("tree", "knn", "logistic", "naive-bayes", "xgboost")
AUTHORS = {
    "adult": {"mlprior": (0.810, 0.811, 0.829, 0.830, 0.813), "confidence": (0.739, 0.738, 0.688, 0.710, 0.793)},
    "bank": {"mlprior": (0.863, 0.872, 0.878, 0.877, 0.868), "confidence": (0.770, 0.704, 0.769, 0.694, 0.837)},
}
"""APFD for each of the targets, from the authors' result files."""
PAPER_GAINS = {"natural": (0.1474, 0.6693), "noisy": (0.1855, 0.6773), "fairness": (0.1534, 0.6272)}
DRAWN = ("cross-fitted", "mlprior", "attributes", "deepgini", "random")
"""The curves that come first, where more methods ran than these."""
BASELINES = (*CONFIDENCE, "random")


def blocks(results: Results) -> list[Block]:
    named = {
        key: (record.config["model"]["name"], record.config["variant"]["name"], record.data["name"])
        for key, record in results.records.items()
    }
    runs = results.runs.join(pd.DataFrame(named.values(), list(named), ["_target", "_variant", "_data"]), on="run")
    keys = swept(results)
    ranked = applied(results, "ranked.csv", "with the likeliest error first")
    if runs["apfd"].isna().all():
        return ranked
    return [*ranked, _discovery(results, runs, keys), _beside_authors(runs, keys), *_gains(runs, keys)]


def _discovery(results: Results, runs: pd.DataFrame, keys: list[str]) -> Block:
    curves, first = results.table("discovery"), runs["_variant"].iloc[0]
    drawn = sorted(runs["method"].unique(), key=lambda method: method not in DRAWN)[: len(DRAWN)]
    curves = curves[curves["method"].isin(drawn) & curves["run"].isin(runs.loc[runs["_variant"] == first, "run"])]
    layout = Layout("labeled", ("method",), tuple(key for key in keys if curves[key].nunique(dropna=False) > 1))
    text = (
        "The share of the target's errors on the test rows that are found by labeling from the top of each ranking. "
        f"APFD is the area under the curve. {layout.caption(curves)}"
    )
    note = f" On the {first} data." * (runs["_variant"].nunique() > 1)
    return Block("discovery", "Errors found", text + note, partial(_draw_discovery, curves=curves, layout=layout))


def _draw_discovery(figure: Figure, curves: pd.DataFrame, layout: Layout) -> None:
    for axes, _ in draw_curves(figure, curves, layout, {"found": "Errors found"}):
        axes.set_xlabel("Rows labeled")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        for line in axes.lines:
            line.set_markevery(5)


def _beside_authors(runs: pd.DataFrame, keys: list[str]) -> Block:
    """A column per target, and a row per method and whatever else was swept."""
    runs = runs.assign(_column=runs["model"] if "model" in keys else runs["_target"])
    columns = runs.groupby("_column", sort=False)["_target"].first()
    others = [key for key in keys if key != "model"]
    rows: list[list[Any]] = []
    sets = [name for name in AUTHORS if name in set(runs["_data"])]
    for name in (sets or AUTHORS) if set(columns) & set(TARGETS) else ():
        for method, figures in AUTHORS[name].items():
            by_target = dict(zip(TARGETS, figures, strict=True))
            rows.append([f"authors, {name}", method, *(by_target.get(target, np.nan) for target in columns)])
    for point, part in groups(runs, [*others, "method"]):
        means = part.groupby("_column")["apfd"].mean().reindex(columns.index)
        rows.append([label({key: point[key] for key in others}) or part["_data"].iloc[0], point["method"], *means])
    table = pd.DataFrame(
        [[*row[:2], *map(_figure, row[2:]), _figure(np.mean(row[2:]))] for row in rows],
        columns=["data", "method", *map(show, columns.index), "mean"],
    )
    text = (
        "The mean over the seeds. A random order gives 0.5, and a perfect one 1 less half the error rate. "
        "The methods 'attributes' and 'no-…' are the published ranker with only some of its features."
    )
    if table["data"].str.startswith("authors").any():
        text += " The authors' rows come from their result files, for natural data."
        text += " They are for other data, so compare only the gaps between methods." * (not sets)
        text += " Their Bank file repeats 4,521 rows across the split." * ("bank" in (sets or AUTHORS))
    return Block("apfd", "APFD by target", text, table=table if len(columns) > 1 else table.iloc[:, :-1])


def _gains(runs: pd.DataFrame, keys: list[str]) -> list[Block]:
    others = [key for key in keys if not key.startswith(("model", "variant", "case"))]
    ours = [method for method in ("mlprior", "cross-fitted") if method in set(runs["method"])]
    if not (ours and runs["method"].isin(BASELINES).any()):
        return []
    rows = []
    for point, part in groups(runs, others):
        for variant, published in PAPER_GAINS.items():
            means = part[part["_variant"] == variant].groupby("method")["apfd"].mean()
            baselines = means[means.index.isin(BASELINES)]
            gains = [_span(means.get(method, np.nan) / baselines - 1) for method in ours]
            rows.append([", ".join(filter(None, [label(point), variant])), _span(pd.Series(published)), *gains])
    text = (
        "The gain in mean APFD over the best and the worst of the baselines, which are the confidence rankings and the "
        "random one. The paper's ranges also cover a set that was oversampled before its split, which inflates them."
    )
    table = pd.DataFrame(rows, columns=["data", "paper", *ours])
    return [Block("gains", "Gain over the baselines", text, table=table)]


def _figure(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:.3f}"


def _span(gains: pd.Series[float]) -> str:
    return "not run" if gains.isna().all() else f"{gains.min():.1%} to {gains.max():.1%}"
