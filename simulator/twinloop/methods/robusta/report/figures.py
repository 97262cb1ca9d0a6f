"""The figures that are particular to feature selection. Each takes points: a title with its rows."""

from math import ceil
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from twinloop.arrays import Floats
from twinloop.methods.robusta.settings import METHODS
from twinloop.results.curves import interval, legend, style

Points = list[tuple[str, pd.DataFrame]]

ACCURACIES = {
    "benign_accuracy": "Benign",
    "adversarial_accuracy": "Transfer attack",
    "white_box_accuracy": "White-box attack",
}


def accuracies(figure: Figure, points: Points) -> None:
    columns = 2 if len(points) == 4 else min(len(points), 3)
    height, methods = ceil(len(points) / columns), max(runs["method"].nunique() for _, runs in points)
    figure.set_size_inches(max(7, 4 * columns), height * (0.3 * methods + 0.7) + 0.4)
    handles = {}
    for position, (title, runs) in enumerate(points, 1):
        axes = figure.add_subplot(height, columns, position, title=fill(title, 36), xlim=(-0.02, 1.02))
        by_method = runs.groupby("method", sort=False)
        sizes = by_method["features"].mean()
        for order, (metric, name) in enumerate(ACCURACIES.items()):
            means, at = by_method[metric].agg(["mean", interval]), np.arange(len(sizes)) + 0.2 * (order - 1)
            handles[name] = axes.errorbar(
                means["mean"], at, xerr=means["interval"], linestyle="none", linewidth=1, **style((1, 0, 6)[order])
            )[0]
        axes.set_yticks(range(len(sizes)), [f"{method} ({size:.0f})" for method, size in sizes.items()])
        axes.set(xlabel="Test accuracy", ylim=(len(sizes) - 0.5, -0.5))
    legend(figure, handles)


def unbeaten(x: Floats, y: Floats) -> list[int]:
    """The positions of the points that no other matches on both axes and beats on one, by falling x."""
    front: list[int] = []
    for position in np.lexsort((-y, -x)).tolist():
        if not front or y[position] > y[front[-1]]:
            front.append(position)
    return front


def fronts(figure: Figure, points: Points) -> None:
    figure.set_size_inches(8.4, 3.2 * len(points) + 0.9)
    handles = {}
    for row, (title, runs) in zip(figure.subplots(len(points), 2, squeeze=False, sharey="row"), points, strict=True):
        means = runs.groupby("method", sort=False)[list(ACCURACIES)].mean()
        means = means[means["benign_accuracy"] >= means["benign_accuracy"].max() / 2]
        for axes, metric in zip(row, list(ACCURACIES)[1:], strict=True):
            x, y = means["benign_accuracy"].to_numpy(), means[metric].to_numpy()
            axes.plot(x[front := unbeaten(x, y)], y[front], color="#999999", linewidth=1)
            for order, method in enumerate(means.index):
                look = style(METHODS.index(method) if method in METHODS else len(METHODS))
                handles[method] = axes.scatter(x[order], y[order], 45, alpha=0.85, zorder=20 - order, **look)
            axes.set(title=fill(title, 44), xlabel="Benign accuracy", ylabel=f"Accuracy, {ACCURACIES[metric].lower()}")
    legend(figure, handles)


def pixel_maps(figure: Figure, maps: list[tuple[str, dict[str, Floats]]]) -> None:
    """For each point and method, the (height, width) share of the seeds that chose each pixel."""
    columns = min(5, methods := max(len(by_method) for _, by_method in maps))
    height = ceil(methods / columns)
    figure.set_size_inches(1.7 * columns + 0.4, (1.8 * height + 0.3) * len(maps))
    for part, (title, by_method) in zip(figure.subfigures(len(maps), squeeze=False)[:, 0], maps, strict=True):
        part.suptitle(title, fontsize=10, fontweight="bold")
        for position, (method, shares) in enumerate(by_method.items(), 1):
            axes = part.add_subplot(height, columns, position, title=method, xticks=[], yticks=[])
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
            axes.spines[:].set(visible=True, color="#bbbbbb")
