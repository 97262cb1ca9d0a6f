"""The report of `kind: robusta`."""

from functools import partial

import pandas as pd

from twinloop.methods.reporting import swept
from twinloop.methods.robusta.report import figures, paper
from twinloop.methods.robusta.settings import SELECTIONS
from twinloop.results.blocks import Block
from twinloop.results.curves import Layout, draw_curves, groups
from twinloop.results.tables import Results
from twinloop.results.text import describe

MOST_POINTS = 6
"""Of a sweep, in the figures that give each point panels of its own."""


def blocks(results: Results) -> list[Block]:
    runs, keys = results.runs, swept(results)
    points = [(describe(point), rows) for point, rows in groups(runs, keys)]
    shown = points[:MOST_POINTS]
    cut = f" The first {MOST_POINTS} of {len(points)} points; the tables have all." * (len(points) > MOST_POINTS)
    seeds = Layout(None, (), ()).caption(runs)
    accuracy = Block(
        "accuracy",
        "Accuracy",
        "The final model on the test rows, with the number of features in brackets. The transfer attack is made on a "
        "surrogate that has all features. The white-box attack is made on the final model itself, and shows how much "
        f"of the robustness rests on keeping it secret. {seeds}{cut}",
        partial(figures.accuracies, points=shown),
    )
    front = Block(
        "front",
        "Accuracy against robustness",
        "Up and to the right is better. The gray line joins the methods that no other beats on both axes. Those with "
        f"under half of the best benign accuracy are left out.{cut}",
        partial(figures.fronts, points=shown),
    )
    return [
        accuracy,
        *_over_sweep(results),
        front,
        *_chosen(results, shown),
        *_curves(results, keys, [run for _, rows in shown for run in rows["run"]]),
        *paper.blocks(points, results.records),
    ]


def _over_sweep(results: Results) -> list[Block]:
    runs = results.runs[results.runs["method"].isin(["refined", "robusta", "lasso", "concrete", "all-features"])]
    numeric = [key for key in results.keys if runs[key].dtype.kind in "iuf" and runs[key].nunique() > 1]
    if not numeric:
        return []
    layout = Layout.choose(runs, results.keys, ["epsilon"])
    draw = partial(draw_curves, table=runs, layout=layout, metrics=figures.ACCURACIES)
    return [Block("sweep", "Over the sweep", f"Test accuracy of the main methods. {layout.caption(runs)}", draw)]


def _curves(results: Results, keys: list[str], runs: list[str]) -> list[Block]:
    episodes, undone = results.table("episodes"), results.table("undo")
    episodes = episodes[episodes["run"].isin(runs)].rename(columns={"episode": "Episode"})
    episodes["behind"] = episodes["value"] - episodes.groupby("run")["value"].transform("max")
    layout = Layout("Episode", ("method",), tuple(keys))
    found = [
        Block(
            "learning",
            "Learning curve",
            "Each episode's final reward (the weighted accuracy of its subset, on validation rows with the search's "
            "cheap model), less the best of its run. Both agents open with episodes that keep to one score each, and "
            f"a full training decides among each one's best episodes. {layout.caption(episodes)}",
            partial(draw_curves, table=episodes, layout=layout, metrics={"behind": "Reward, less the best"}),
        )
    ]
    if not undone.empty and not (undone := undone[undone["run"].isin(runs)]).empty:
        x = "Share of features restored"
        undone, layout = undone.rename(columns={"undone": x}), Layout(x, ("order",), tuple(keys))
        fates = {"benign": "Benign again", "same": "Same wrong class", "new": "New wrong class"}
        text = (
            "Test rows that fool the surrogate, after the perturbation is undone on the features with the highest, "
            "random or lowest integrated gradients (IG). If IG finds the vulnerable features, the highest cure a row "
            f"soonest. {layout.caption(undone)}"
        )
        found.append(Block("ig", "Check of IG", text, partial(draw_curves, table=undone, layout=layout, metrics=fates)))
    return found


def _chosen(results: Results, points: figures.Points) -> list[Block]:
    maps, tables = [], []
    for title, runs in points:
        records = [results.records[run] for run in runs["run"].unique()]
        features = pd.concat([pd.DataFrame(record.tables["features"]) for record in records])
        if not (methods := [method for method in SELECTIONS if method in features]):
            continue
        counts = features.groupby("feature", sort=False)[methods].sum()
        if len(shape := records[0].details["shape"]) in (2, 3):
            channels = () if len(shape) == 2 else 0 if shape[2] > 4 else 2
            pixels = {name: counts[name].to_numpy().reshape(shape).mean(axis=channels) for name in methods}
            maps.append((title, {name: count / len(records) for name, count in pixels.items()}))
        else:
            counts = counts[counts.any(axis=1)].sort_values(methods, ascending=False, kind="stable")
            tables.append((title, counts.map(lambda count: str(count or "")).reset_index(), len(records)))
    more = "Each run's features.csv has the choices and the scores."
    found = [
        Block(
            f"features-{number}",
            f"Chosen features: {title}" if title else "Chosen features",
            f"In how many of {seeds} seed{'s' * (seeds > 1)} each method chose the feature. {more}",
            table=table,
        )
        for number, (title, table, seeds) in enumerate(tables, 1)
    ]
    text = f"The darker a pixel, the more seeds and color channels it was chosen in. {more}"
    return [Block("pixels", "Chosen pixels", text, partial(figures.pixel_maps, maps=maps))] * bool(maps) + found
