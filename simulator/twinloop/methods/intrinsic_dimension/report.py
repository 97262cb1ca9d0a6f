"""The report of `kind: intrinsic-dimension`."""

from functools import partial
from math import ceil
from textwrap import fill, shorten
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from twinloop.methods.intrinsic_dimension.settings import DEFENSES, ESTIMATORS
from twinloop.methods.reporting import applied, swept
from twinloop.results.blocks import Block
from twinloop.results.curves import Layout, draw_curves, groups, label, legend, style
from twinloop.results.tables import Results
from twinloop.results.text import describe, show

ATTACKS = {"fgsm_accuracy": "Accuracy under FGSM", "bim_accuracy": "Accuracy under BIM"}
ATTACKS |= {"adaptive_accuracy": "Accuracy under adaptive PGD"}
MOST_PANELS = 20


def blocks(results: Results) -> list[Block]:
    rows = applied(results, "applied.csv", "each with its class, with and without the purifier")
    return [*rows, *_estimation(results), *_defense(results)]


def _estimation(results: Results) -> list[Block]:
    estimates = results.runs[~results.runs["method"].isin(DEFENSES)]
    if estimates.empty:
        return []
    keys = swept(results)
    panels = [(point, rows[rows["run"] == rows["run"].iloc[0]]) for point, rows in groups(estimates, keys)]
    text = (
        "Held-out error against latent size, as a share of the error with no code, for the first seed. A ring marks "
        "each method's knee. Where auto finds a local knee, its curve is that of small neighborhoods. "
        "The methods linear and published read the same curve in two ways."
    ) + f" The first {MOST_PANELS} of {len(panels)} panels." * (len(panels) > MOST_PANELS)
    draw = partial(_draw_knees, panels=panels[:MOST_PANELS], curves=results.table("curves"))
    found = [
        Block("knee", "Reconstruction error and its knee", text, draw),
        Block(
            "dimensions",
            "Estimated dimension",
            "Each value that the seeds gave. With no knee, the dimension is the number of features. "
            "≈ marks an estimate from the distances between neighbors: the rows lie on something thin, but no curve "
            "has a sharp knee.",
            table=_dimensions(estimates, keys),
        ),
    ]
    if "exact" in estimates and estimates["true_dimension"].nunique() > 1:
        text = (
            "Over all sets and seeds whose dimension is known. Sharpness is what the knee's latent size gains, over "
            "the largest gain of a later size: the higher, the clearer the knee."
        )
        found.append(Block("known", "Against the known dimensions", text, table=_against_truth(estimates, keys)))
    return found


def _worded(row: Any) -> str:
    return "no knee" if row.basis == "no knee" else f"{'≈ ' * (row.basis == 'neighbors')}{row.dimension}"


def _dimensions(estimates: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    table = []
    for point, rows in groups(estimates, keys):
        known = {"true": show(rows["true_dimension"].iloc[0])} if "true_dimension" in rows else {}
        found = {
            str(method): ", ".join(dict.fromkeys(map(_worded, part.sort_values("dimension").itertuples())))
            for method, part in rows.groupby("method", sort=False)
        }
        table.append({**{key: show(value) for key, value in point.items()}, **known, **found})
    return pd.DataFrame(table).fillna("–")


def _against_truth(estimates: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    settings = [key for key in keys if key != "class" and not key.startswith("data")]
    return pd.DataFrame(
        {
            **{key: show(value) for key, value in point.items()},
            "exact": f"{rows['exact'].sum():.0f} of {len(rows)}",
            "mean error": f"{rows['relative_error'].mean():.0%}",
            "median sharpness": f"{rows['sharpness'].fillna(1).median():.1f}",
        }
        for point, rows in groups(estimates.dropna(subset="exact"), [*settings, "method"])
    )


def _draw_knees(figure: Figure, panels: list[tuple[dict[str, Any], pd.DataFrame]], curves: pd.DataFrame) -> None:
    columns = 2 if len(panels) == 4 else 4 if len(panels) > 6 else min(len(panels), 3)
    height = ceil(len(panels) / columns)
    figure.set_size_inches((6.4, 4.6) if len(panels) == 1 else (min(3.3 * columns, 10.4) + 0.3, 2.5 * height + 0.6))
    handles: dict[str, Any] = {}
    for position, (point, rows) in enumerate(panels):
        axes = figure.add_subplot(height, columns, position + 1)
        own = curves[(curves["run"] == rows["run"].iloc[0]) & (curves.get("class", "") == point.get("class", ""))]
        first = next(rows.itertuples())
        name = label({key: f"class {value}" if key == "class" else value for key, value in point.items()})
        axes.set_title(f"{fill(shorten(name, 60), 30)}\n{first.method}: {_worded(first)}".strip())
        axes.set(xlabel="Latent size", ylabel="Share of error left" * (position % columns == 0), yscale="log")
        handles |= _draw_panel(axes, rows, own)
    legend(figure, handles)


def _draw_panel(axes: Axes, rows: pd.DataFrame, curves: pd.DataFrame) -> dict[str, Any]:
    handles: dict[str, Any] = {}
    # The linear span of curved data can be far longer than the part of the curves that matters.
    found = rows["dimension"].iloc[0], rows.get("true_dimension", rows["dimension"]).iloc[0]
    last = min(2 * np.nanmax(found) + 5, curves["size"].max())
    lowest = 1.0
    for order, (method, dimension, basis) in enumerate(rows[["method", "dimension", "basis"]].to_numpy()):
        errors = curves.loc[(curves["method"] == method) & (curves["size"] <= last), "error"].to_numpy(float)
        shares = np.maximum(errors / (errors[0] or 1), 1e-6)
        lowest = min(lowest, shares[shares > 1e-6].min(initial=1) / (1 if shares.min() > 1e-6 else 10))
        look = {"color": style(ESTIMATORS.index(method))["color"], "zorder": 2 + order / 10}
        look |= {"linewidth": 3.6 if method == "auto" else 1.2, "linestyle": ":" if method == "published" else "-"}
        handles[method] = axes.plot(shares, **look)[0]
        if basis == "neighbors":
            handles["from neighbors"] = axes.axvline(dimension, color=look["color"], linestyle="--")
        elif basis != "no knee" and dimension < len(shares):
            axes.plot(dimension, shares[dimension], "o", markerfacecolor="none", markersize=7 + 1.5 * order, **look)
    if "true_dimension" in rows and pd.notna(found[1]):
        axes.axvline(found[1], color="#d9d9d9", linewidth=7, zorder=1)
        handles["true dimension"] = Line2D([], [], color="#d9d9d9", linewidth=7)
    axes.set(xlim=(0, last), ylim=(lowest / 1.6, 1.4))
    axes.yaxis.set_major_locator(LogLocator(subs=(1,) if lowest < 0.01 else (1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    return handles


def _defense(results: Results) -> list[Block]:
    if (accuracy := results.table("accuracy")).empty:
        return []
    layout = Layout("epsilon", ("method",), tuple(key for key in results.keys if key not in ("method", "class")))
    text = (
        "At ε = 0 is the clean accuracy. FGSM and BIM see the classifier alone, as in the poster. Adaptive PGD also "
        "knows the purifier, so judge a defense by that. The hardened purifier is trained at attack.epsilon alone. "
    ) + layout.caption(accuracy)
    found = [Block("accuracy", "Accuracy under attack", text, partial(_draw_accuracy, table=accuracy, layout=layout))]
    for entry, record in results.stored:
        if strip := record.details.get("strip"):
            epsilon = record.config["attack"]["epsilon"]
            text = (
                f"Random test images ({describe(entry.columns)}), under BIM at ε = {epsilon:g}, "
                "and as each purifier restores them. Above each is the classifier's answer; ✗ marks a wrong one."
            )
            return [*found, Block("strip", "Clean, attacked and purified", text, partial(_draw_strip, strip=strip))]
    return found


def _draw_accuracy(figure: Figure, table: pd.DataFrame, layout: Layout) -> None:
    for axes, _ in draw_curves(figure, table, layout, ATTACKS):
        axes.set(xlabel="Budget ε", ylim=(-0.03, 1.03))
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def _draw_strip(figure: Figure, strip: list[dict[str, Any]]) -> None:
    figure.set_size_inches(0.95 * len(strip[0]["images"]) + 0.4, 1.15 * len(strip))
    for stage, line in zip(strip, figure.subplots(len(strip), len(strip[0]["images"]), squeeze=False), strict=True):
        line[0].set_ylabel(stage["stage"])
        for axes, image, name, right in zip(line, stage["images"], stage["predicted"], stage["right"], strict=True):
            axes.imshow(np.array(image, np.uint8), cmap="gray", vmin=0, vmax=255)
            axes.set_title("✗ " * (not right) + name[:10], color="black" if right else "#c0392b", fontsize=9, pad=2)
            axes.set(xticks=[], yticks=[], frame_on=False)
