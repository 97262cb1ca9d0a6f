"""A picture of a round's loops: who is compromised, what was flagged, and what slipped through."""

from functools import partial
from math import ceil, sqrt
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from twinloop.results.blocks import Block
from twinloop.results.curves import legend
from twinloop.results.record import Entry, Record
from twinloop.results.tables import Results
from twinloop.results.text import describe

MOST_PICTURES = 4
SHOWN_SHARE = 0.35

EDGES: dict[str, dict[str, Any]] = {
    "twins agreed": {"color": "#b0b0b0", "linewidth": 1.5},
    "flagged": {"color": "#E69F00", "linewidth": 3.5},
    "false alarm": {"color": "#0072B2", "linewidth": 2.5, "linestyle": ":"},
    "colluding pair slipped through": {"color": "#B2182B", "linewidth": 3.5, "linestyle": (0, (1.5, 0.6))},
    "colluding pair uncovered": {"color": "#009E73", "linewidth": 3.5, "linestyle": (0, (1.5, 0.6))},
    "poison under the threshold": {"color": "#6A3D9A", "linewidth": 2.5, "linestyle": "-."},
}
NODES = {"honest worker": ("white", "#333333"), "compromised worker": ("#333333", "white")}
VERDICTS = {"convicted": "#B2182B", "suspected": "#56B4E9"}
CHECK: dict[str, Any] = {"marker": "*", "color": "#0072B2", "markersize": 13, "linestyle": "none"}


def blocks(results: Results) -> list[Block]:
    """For each defense setting, the run that shows the most: with many kinds of edge, and a minority of attackers."""
    chosen: dict[str, tuple[Entry, Record]] = {}
    for entry, record in results.stored:
        defense = record.config["defense"]
        setting = repr((defense["name"], defense.get("loops"), record.config["server"]["budget"] > 0))
        if record.details["first_round"]["loops"]:
            chosen[setting] = min(
                chosen.get(setting, (entry, record)), (entry, record), key=lambda run: _dullness(run[1])
            )
    if not chosen:
        return []
    picks = np.unique(np.linspace(0, len(chosen) - 1, MOST_PICTURES).round().astype(int))
    runs = [list(chosen.values())[pick] for pick in picks]
    text = (
        "One run as an example: the first pass of its first round. Each dot is a worker, and each arc a "
        "sub-dataset between its two holders. "
        "Where both holders are compromised, they return the same result and raise no alarm. "
        "Rings are the server's verdicts at the end of that round."
    )
    return [Block("loops", "The loops", text, partial(_draw, runs=runs))]


def _dullness(record: Record) -> tuple[int, float]:
    statuses = {_status(edge) for edge in record.details["first_round"]["edges"]} - {"false alarm"}
    return -len(statuses), abs(len(record.details["compromised"]) / record.config["workers"]["count"] - SHOWN_SHARE)


def _status(edge: dict[str, Any]) -> str:
    if edge["flagged"]:
        return "flagged" if edge["poisoned"] else "false alarm"
    if edge["poisoned"] == 2 and not edge["accepted"]:
        return "colluding pair uncovered"
    return ("twins agreed", "poison under the threshold", "colluding pair slipped through")[edge["poisoned"]]


def _draw(figure: Figure, runs: list[tuple[Entry, Record]]) -> None:
    columns = min(len(runs), 2)
    figure.set_size_inches(max(4.6 * columns, 6.4), 4.4 * ceil(len(runs) / columns) + 0.8)
    handles: dict[str, Any] = {
        name: Line2D([], [], marker="o", linestyle="none", markersize=9, color="#333333", markerfacecolor=face)
        for name, (face, _) in NODES.items()
    }
    for position, (entry, record) in enumerate(runs):
        axes = figure.add_subplot(ceil(len(runs) / columns), columns, position + 1)
        axes.set_title(fill(describe(entry.columns), 56))
        handles |= _draw_round(axes, record.details["first_round"], set(record.details["compromised"]))
    legend(figure, handles)


def _draw_round(axes: Axes, picture: dict[str, Any], compromised: set[int]) -> dict[str, Any]:
    edges, loops = {edge["workers"][0]: edge for edge in picture["edges"]}, picture["loops"]
    across = ceil(sqrt(len(loops)))
    # Points of arc per worker in the most crowded loop.
    room = 640 / across / max(map(len, loops))
    size = float(np.clip(room * 0.55, 2, 17))
    arcs: dict[str, list[Any]] = {name: [] for name in EDGES}
    places, handles = {}, {}
    for number, loop in enumerate(loops):
        center = 2.7 * complex(number % across, -(number // across))
        for step, worker in enumerate(loop):
            arc = center + 1j * np.exp(-2j * np.pi * np.linspace(step, step + 1, 16) / len(loop))
            places[worker] = arc[0]
            # A sub-dataset that the server learned, or that was not sampled, leaves a gap.
            if edge := edges.get(worker):
                arcs[_status(edge)].append(np.column_stack([arc.real, arc.imag]))
            if edge and edge["checked"]:
                beside = center + (arc[7:9].mean() - center) * 0.86
                handles["checked by the server"] = axes.plot(beside.real, beside.imag, **CHECK)[0]
    for verdict, color in VERDICTS.items():
        if len(points := np.array([places[worker] for worker in picture[verdict]], complex)):
            axes.scatter(points.real, points.imag, (size * 1.45) ** 2, color, zorder=2.5)
            ring: dict[str, Any] = {
                "markersize": 10,
                "markerfacecolor": "white",
                "markeredgewidth": 2.5,
                "color": color,
            }
            handles[verdict] = Line2D([], [], marker="o", linestyle="none", **ring)
    for name, segments in arcs.items():
        axes.add_collection(LineCollection(segments, **EDGES[name]))
    for is_compromised, (face, ink) in enumerate(NODES.values()):
        shown = {worker: place for worker, place in places.items() if (worker in compromised) == is_compromised}
        points = np.array(list(shown.values()), complex)
        axes.scatter(points.real, points.imag, size**2, face, edgecolors="#333333", linewidths=size / 17, zorder=3)
        for worker, place in shown.items() if size > 12 else ():
            axes.text(place.real, place.imag, str(worker), color=ink, size=8, ha="center", va="center_baseline")
    axes.set_aspect("equal")
    axes.margins(0.08)
    axes.set_axis_off()
    return {name: Line2D([], [], **EDGES[name]) for name, segments in arcs.items() if segments} | handles
