"""The loop model beside the simulation."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from twinloop.results.blocks import Block
from twinloop.results.curves import Layout, draw_curves, groups
from twinloop.results.tables import Results


def blocks(results: Results) -> list[Block]:
    if "defense.loops" not in results.keys or "predicted_loop_cost" not in results.runs:
        return []
    runs = results.runs.dropna(subset="predicted_loop_cost")
    runs = runs[runs["defense.loops"] != "random"].assign(**{"defense.loops": lambda rows: rows["loops"].astype(int)})
    if runs["defense.loops"].nunique() < 3:
        return []
    layout = Layout.choose(runs, results.keys, ["defense.loops"])
    text = (
        "Solid lines are the first-pass alarms of the simulation, and dotted lines the formulas. The threat is found "
        "if no loop is wholly captured. An alarm costs one relearning for each sub-dataset of its loop, and a miss "
        f"costs λ for each; a star marks the formula's optimum among these counts. {layout.caption(runs)}"
    )
    return [Block("loop-count", "The number of loops", text, partial(_draw, runs=runs, layout=layout))]


def _draw(figure: Figure, runs: pd.DataFrame, layout: Layout) -> None:
    metrics = {"threat_found": "Chance of finding the threat", "loop_cost": "Cost per sub-dataset"}
    formulas = {"threat_found": ("predicted_found", "formula"), "loop_cost": ("predicted_loop_cost", "formula")}
    for axes, rows in draw_curves(figure, runs, layout, metrics, formulas)[1::2]:
        for _, line in groups(rows, layout.lines):
            costs = line.groupby("defense.loops")["predicted_loop_cost"].mean().round(12)
            axes.plot(costs.index[int(costs.argmin())], costs.min(), "*", color="black", markersize=12, zorder=5)
