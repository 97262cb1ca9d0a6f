"""Metrics against whatever was swept: one key along x, others as lines, and the rest as panels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter
from scipy.special import stdtrit

from twinloop.results.text import describe, show

COLORS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A3D9A", "#7F7F7F")
"""After Okabe and Ito, whose colors stay distinct under color blindness."""
MARKERS = "os^Dv<>PX"
MOST_LINES = 8
MOST_PANELS = 12
AXIS_NAMES = {
    "attacker.count": "Compromised workers",
    "attacker.probability": "Chance that a worker is compromised",
    "defense.loops": "Loops",
    "server.budget": "Server budget",
    "workers.count": "Workers",
    "round": "Round",
}
PANEL_KEYS = ("data", "model", "workers.partition")
"""These change the problem itself, so their values do not share axes."""


def interval(values: pd.Series[Any]) -> float:
    """Half the width of the 95% t interval of the mean; 0 for a single value."""
    count = int(values.count())
    return float(stdtrit(count - 1, 0.975) * values.std() / np.sqrt(count)) if count > 1 else 0.0


def style(position: int) -> dict[str, Any]:
    return {"color": COLORS[position % len(COLORS)], "marker": MARKERS[position % len(MARKERS)]}


def groups(table: pd.DataFrame, keys: Sequence[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """The rows of each combination of `keys`, in order of appearance."""
    for values, rows in table.groupby(list(keys), sort=False, dropna=False) if keys else [((), table)]:
        yield dict(zip(keys, values, strict=True)), rows


def label(point: Mapping[str, Any]) -> str:
    """Names stand by themselves, and numbers come with as much of their key as is clear."""
    words = {key: key if (word := key.rpartition(".")[2]) == "count" else word for key in point}
    return ", ".join(
        value if isinstance(value, str) and not key.endswith("loops") else f"{words[key]} {show(value)}"
        for key, value in point.items()
        if not pd.isna(value)
    )


def legend(figure: Figure, handles: Mapping[str, Any]) -> None:
    """Below the axes, in as many columns as fit."""
    if handles:
        widest = max(len(text) for text in handles) * 0.075 + 0.7
        columns = max(1, min(len(handles), int(figure.get_figwidth() / widest)))
        figure.legend(list(handles.values()), list(handles), loc="outside lower center", ncols=columns)


@dataclass(frozen=True)
class Layout:
    x: str | None
    lines: tuple[str, ...]
    panels: tuple[str, ...]

    @classmethod
    def choose(cls, table: pd.DataFrame, keys: Sequence[str], prefer: Sequence[str] = ()) -> Layout:
        """Along x goes the numeric key with the most values; a key in `prefer` goes first if it has three or more."""
        counts = {key: table[key].nunique() for key in keys if table[key].nunique(dropna=False) > 1}
        numeric = [key for key in counts if table[key].dtype.kind in "iuf" and counts[key] > 1]
        preferred = [key for key in prefer if key in numeric and (counts[key] > 2 or key == "round")]
        x = preferred[0] if preferred else max(numeric or counts, key=lambda key: counts[key], default=None)
        lines: list[str] = []
        others = sorted(
            set(counts) - {x}, key=lambda key: (key in numeric, key not in ("case", "method"), keys.index(key))
        )
        for key in others:
            fits = not lines or len(table[[*lines, key]].drop_duplicates()) <= MOST_LINES
            if fits and not (key.startswith(PANEL_KEYS) and key not in numeric):
                lines.append(key)
        return cls(x, tuple(lines), tuple(key for key in others if key not in lines))

    def split(self, table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
        """Each panel's title and rows. Rows to which a panel's key does not apply are in every such panel."""
        points = [point for point, _ in groups(table, self.panels)]
        known = [{key: value for key, value in point.items() if not pd.isna(value)} for point in points]
        fullest = [point for point in known if not any(point.items() < other.items() for other in known)]
        panels = []
        for point in fullest:
            inside = np.ones(len(table), bool)
            for key in self.panels:
                inside &= table[key].isna() | (table[key] == point.get(key))
            panels.append((describe(point), table[inside]))
        return panels

    def caption(self, table: pd.DataFrame) -> str:
        seeds, panels = table["seed"].nunique(), len(self.split(table))
        text = f"The mean of {seeds} seeds, with its 95% interval." if seeds > 1 else "One seed, so no interval."
        cut = f" The first {MOST_PANELS} of {panels} panels; the tables have all."
        return text + (cut if panels > MOST_PANELS else "")


def draw_curves(
    figure: Figure,
    table: pd.DataFrame,
    layout: Layout,
    metrics: Mapping[str, str],
    references: Mapping[str, tuple[str, str]] | None = None,
) -> list[tuple[Axes, pd.DataFrame]]:
    """Draw each of `metrics` (column → axis label), and return each panel with its rows.

    `references` gives a metric a dotted companion: metric → (column, legend text).
    """
    cells = [(title, rows, metric) for title, rows in layout.split(table)[:MOST_PANELS] for metric in metrics]
    columns = len(metrics) if 1 < len(metrics) <= 3 else 2 if len(cells) == 4 else min(len(cells), 3)
    height = ceil(len(cells) / columns)
    figure.set_size_inches((6.4, 4.2) if len(cells) == 1 else (3.5 * columns + 0.3, 2.9 * height + 0.6))
    names = [label(point) for point, _ in groups(table, layout.lines)]
    handles: dict[str, Any] = {}
    dotted: dict[str, Any] = {}
    first: dict[str, Axes] = {}
    drawn = []
    for position, (title, rows, metric) in enumerate(cells):
        axes = figure.add_subplot(height, columns, position + 1, sharey=first.get(metric))
        first.setdefault(metric, axes)
        axes.set_title(fill(title, 44))
        axes.set_ylabel(metrics[metric])
        ticks = _prepare_x(axes, table, layout.x)
        lines = [(label(point), part) for point, part in groups(rows, layout.lines) if part[metric].notna().any()]
        for order, (name, part) in enumerate(lines):
            offset = (order - (len(lines) - 1) / 2) * 0.6 / len(lines)
            handle = _draw_line(axes, part, layout.x, metric, ticks, offset, style(names.index(name)))
            handles |= {name: handle} if name else {}
        if metric in (references or {}):
            column, text = (references or {})[metric]
            _draw_references(axes, lines, layout.x, column, ticks, names)
            dotted[text] = Line2D([], [], color="black", linestyle=":")
        drawn.append((axes, rows))
    for metric, axes in first.items():
        low, high = axes.get_ylim()
        values = table[metric].dropna()
        # An interval can reach past what a share or a count can be.
        margin = 0.03 * (min(high, 1) - max(low, 0) if values.max() <= 1 else high)
        is_share = values.max() <= 1 and values.dtype.kind == "f"
        axes.set_ylim(max(low, -margin) if values.min() >= 0 else low, min(high, 1 + margin) if is_share else high)
        if not values.any():
            axes.set_ylim(-0.03, 1)
        if values.max() >= 10_000:
            axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    legend(figure, {name: handles[name] for name in names if name in handles} | dotted)
    return drawn


def _prepare_x(axes: Axes, table: pd.DataFrame, x: str | None) -> list[str] | None:
    """Label the axis. Returns its categories, or None if it is numeric."""
    axes.set_xlabel(AXIS_NAMES.get(x or "", x or ""))
    if x is None or table[x].dtype.kind not in "iuf":
        ticks = [show(value) for value in table[x].drop_duplicates()] if x else [""]
        slanted: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, ticks)) > 30 else {}
        axes.set_xticks(range(len(ticks)), ticks, **slanted)
        axes.set_xlim(-0.6, len(ticks) - 0.4)
        return ticks
    values = np.unique(table[x].dropna())
    if x != "round" and values[0] > 0 and values[-1] / values[0] >= 50 and np.median(values) < values[-1] / 4:
        axes.set_xscale("log")
        axes.set_xticks(values, [f"{value:g}" for value in values])
        axes.xaxis.set_minor_locator(NullLocator())
    elif not (values % 1).any():
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 4, 5, 10]))
    return None


def _draw_line(
    axes: Axes, rows: pd.DataFrame, x: str | None, metric: str, ticks: list[str] | None, offset: float, look: Any
) -> Any:
    if ticks is not None:
        points = rows.groupby(rows[x].map(show) if x else lambda _: "")[metric].agg(["mean", interval])
        at = [ticks.index(name) + offset for name in points.index]
        return axes.errorbar(at, points["mean"], points["interval"], linestyle="none", capsize=3, **look)[0]
    if rows[x].isna().all():
        mean, half = rows[metric].mean(), interval(rows[metric])
        axes.axhspan(mean - half, mean + half, color=look["color"], alpha=0.12, linewidth=0)
        return axes.axhline(mean, color=look["color"], linestyle="--")
    points = rows.groupby(x)[metric].agg(["mean", interval])
    low, high = points["mean"] - points["interval"], points["mean"] + points["interval"]
    axes.fill_between(points.index, low, high, color=look["color"], alpha=0.15, linewidth=0)
    return axes.plot(points.index, points["mean"], markevery=ceil(len(points) / 25), **look)[0]


def _draw_references(
    axes: Axes,
    lines: list[tuple[str, pd.DataFrame]],
    x: str | None,
    column: str,
    ticks: list[str] | None,
    names: list[str],
) -> None:
    """One black line where all lines share their reference; otherwise one in each line's color."""
    means = {
        name: rows.groupby(rows[x].map(show) if ticks and x else x or (lambda _: ""), dropna=False)[column].mean()
        for name, rows in lines
        if rows[column].notna().any()
    }
    shared = len({tuple(np.unique(mean.round(9))) for mean in means.values()}) == 1
    for name, mean in list(means.items())[: 1 if shared else None]:
        look: dict[str, Any] = {"color": "black" if shared else style(names.index(name))["color"], "linestyle": ":"}
        if mean.round(9).nunique() == 1:
            axes.axhline(mean.dropna().iloc[0], **look)
        elif ticks is None:
            axes.plot(mean.index, mean, **look)
        else:
            at = np.array([ticks.index(tick) for tick in mean.index])
            axes.hlines(mean, at - 0.4, at + 0.4, **look)
