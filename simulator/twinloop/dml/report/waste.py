"""Semi-DML: what was wasted, what was predicted, and where the work went."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from twinloop.results.blocks import Block
from twinloop.results.curves import Layout, draw_curves, groups, label, legend
from twinloop.results.tables import Results

ALLOCATOR = ("server.allocator", "server.allocator.name")
MOST_BARS = 24
WORK = {
    "workers' first pass": "#b0b0b0",
    "server learning": "#0072B2",
    "server checking": "#56B4E9",
    "workers repeating (waste)": "#D55E00",
    "server idle (waste)": "#F0C987",
}


def blocks(results: Results) -> list[Block]:
    runs = results.runs
    if not (runs["server_rows"] + runs["idle_rows"]).any():
        return []
    found = []
    has_forecast = "predicted_waste_rows" in runs
    for key in ("server.budget", "attacker.probability"):
        if key in results.keys and runs[key].nunique() > 2:
            layout = Layout.choose(runs, results.keys, [key])
            text = f"Budget left idle plus training that workers repeated. {layout.caption(runs)}"
            references = {"wasted_rows": ("predicted_waste_rows", "the server's prediction")} if has_forecast else None
            draw = partial(
                draw_curves, table=runs, layout=layout, metrics={"wasted_rows": "Rows wasted"}, references=references
            )
            found.append(Block(f"waste-{key.partition('.')[2]}", f"Waste against {key.partition('.')[2]}", text, draw))
    bars = [key for key in results.keys if key == "case" or key.startswith(("server", "defense"))]
    if len(runs[[*bars, "seed"]].drop_duplicates()) <= MOST_BARS * runs["seed"].nunique():
        text = "The mean over the seeds and over all other swept keys. Least waste is not least work."
        found.append(Block("work", "Where the work went", text, partial(_draw_work, runs=runs, keys=bars)))
    return [*found, *_reductions(results)]


def _draw_work(figure: Figure, runs: pd.DataFrame, keys: list[str]) -> None:
    means = {label(point): rows.select_dtypes("number").mean() for point, rows in groups(runs, keys)}
    work = pd.DataFrame(means).T
    parts = [
        work["worker_rows"] - work["repeated_rows"],
        work["learned_rows"],
        work["server_rows"] - work["learned_rows"],
        work["repeated_rows"],
        work["idle_rows"],
    ]
    figure.set_size_inches(7.5, 1.5 + 0.27 * len(work))
    axes, handles = figure.add_subplot(), {}
    for (name, color), part, end in zip(WORK.items(), parts, np.cumsum(parts, axis=0), strict=True):
        handles[name] = axes.barh(work.index, part, left=end - part, color=color)
    axes.set_ylim(len(work) - 0.4, -0.6)
    axes.set_xlabel("Rows")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.grid(axis="y", visible=False)
    legend(figure, handles)


def _span(shares: pd.Series[float]) -> str:
    return f"{shares.min():.0%} to {shares.max():.0%}"


def _reductions(results: Results) -> list[Block]:
    key = next((key for key in ALLOCATOR if key in results.keys), None)
    if key is None or "predicted_waste_rows" not in results.runs:
        return []
    runs = results.runs.dropna(subset="predicted_waste_rows").assign(everything=0)
    if "ilp" not in set(runs[key]):
        return []
    points = [other for other in results.keys if other != key] or ["everything"]
    means = runs.groupby([*points, key], dropna=False)[["wasted_rows", "predicted_waste_rows", "total_rows"]].mean()
    ours = means.xs("ilp", level=key)
    lines = []
    for policy in runs[key].drop_duplicates():
        theirs = pd.DataFrame(means.xs(policy, level=key))
        cut, overall = 1 - ours / theirs.where(theirs > 0), 1 - ours.sum() / theirs.sum()
        if policy != "ilp":
            lines.append(
                {
                    "ILP against": policy,
                    "less waste": f"{overall['wasted_rows']:.0%}",
                    "by point, measured": _span(cut["wasted_rows"]),
                    "by point, predicted": _span(cut["predicted_waste_rows"]),
                    "paper": "20% to 100%",
                    "total work": f"{-overall['total_rows']:+.0%}",
                }
            )
    text = (
        "How much less the ILP wastes than each fixed policy: over the whole sweep, and from its worst point to its "
        "best. The paper gives no definition of waste, so its figures may measure something else."
    )
    return [Block("reduction", "Waste saved by the ILP", text, table=pd.DataFrame(lines))] if lines else []
