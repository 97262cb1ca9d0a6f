"""What the flags caught, the u-d plane, and the flagged images."""

import io
from base64 import b64decode
from functools import partial
from math import ceil
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from twinloop.methods.reporting import swept
from twinloop.results.blocks import Block
from twinloop.results.curves import COLORS, Layout, draw_curves, legend
from twinloop.results.record import Record
from twinloop.results.tables import Results
from twinloop.results.text import describe

GALLERY_COLUMNS = 8
WRONG, ANOMALY = COLORS[:2]


def found(results: Results) -> Block:
    runs, keys = results.runs, swept(results)
    along = Layout.choose(runs, keys).x
    layout = (
        Layout(along, ("method",), tuple(key for key in keys if key != along)) if along else Layout("method", (), ())
    )
    metrics = {"confident_errors_found": "Confident errors found", "anomalies_found": "Anomalies found"}
    low, high = int(runs["flags"].min()), int(runs["flags"].max())
    text = (
        f"The final model watches the test stream, and each method flags {low:,}{f' to {high:,}' * (high > low)} "
        "points as they arrive, all the same number. A confident error is a wrong prediction with u < U. "
        + layout.caption(runs)
    )

    def draw(figure: Figure) -> None:
        for axes, _ in draw_curves(figure, runs, layout, metrics):
            axes.set_ylim(bottom=0)
        figure.set_figwidth(9)

    return Block("found", "What the flags caught", text, draw)


def curves(results: Results) -> list[Block]:
    table, note = results.table("curves"), ""
    if "acquisition" in table and table["acquisition"].nunique() > 1:
        last = table["acquisition"].iloc[-1]
        table, note = table[table["acquisition"] == last], f" Acquisition: {last}."
    layout = Layout("flags", ("method",), tuple(key for key in swept(results) if table[key].nunique(dropna=False) > 1))
    text = f"Each method's highest scores among the confident predictions of the test stream.{note} "
    return [
        Block(
            f"{prefix}precision-recall".replace("_", "-"),
            f"Precision and recall: {name}",
            text + layout.caption(table),
            partial(
                draw_curves,
                table=table.astype({f"{prefix}recall": float}),
                layout=layout,
                metrics={f"{prefix}precision": "Precision", f"{prefix}recall": "Recall"},
            ),
        )
        for prefix, name in (("", "confident errors"), ("anomaly_", "anomalies"))
        if table[f"{prefix}recall"].notna().any()
    ]


def plane(results: Results) -> Block:
    record, where = _shown(results)
    points, thresholds = pd.DataFrame(record.details["plane"]), record.config["thresholds"]

    def draw(figure: Figure) -> None:
        figure.set_size_inches(7.3, 5)
        axes = figure.add_subplot(xlabel="Uncertainty u", ylabel="Diversity d", xlim=(-0.02, 1.02), ylim=(-0.1, 1.1))
        looks: dict[str, tuple[Any, dict[str, Any]]] = {
            "right": (~points["wrong"], {"s": 6, "color": "#b8b8b8", "linewidths": 0}),
            "wrong": (points["wrong"], {"s": 11, "color": WRONG, "linewidths": 0}),
            "anomaly": (points["anomaly"], {"s": 34, "facecolors": "none", "edgecolors": ANOMALY, "linewidths": 0.7}),
        }
        handles = {
            name: axes.scatter(points["uncertainty"][chosen], points["diversity"][chosen], **look)
            for name, (chosen, look) in looks.items()
        }
        axes.axvline(thresholds["uncertainty"], color="black", linewidth=1)
        axes.axhline(thresholds["diversity"], color="black", linewidth=1)
        axes.grid(visible=False)
        for y, low, high in ((1.05, "unknown unknowns", "known unknowns"), (-0.05, "known knowns", "unknown knowns")):
            axes.text(0, y, low, va="center", weight="bold")
            axes.text(1, y, high, va="center", ha="right", weight="bold")
        legend(figure, handles)

    text = f"{len(points):,} random points of the test stream ({where}). The published rule flags the upper left."
    return Block("plane", "The u-d plane", text, draw)


def gallery(results: Results) -> list[Block]:
    record, where = _shown(results)
    text = (
        f"Its highest-scoring flags ({where}). Above each image is the model's answer, and below it the label. "
        "An orange frame marks a mistake; the others are false alarms."
    )
    return [
        Block(f"gallery-{method}", f"Flagged by {method}", text, partial(_draw_gallery, images=images))
        for method, images in record.details["gallery"].items()
        if images
    ]


def _draw_gallery(figure: Figure, images: list[dict[str, str]]) -> None:
    height = ceil(len(images) / GALLERY_COLUMNS)
    figure.set_size_inches(8.4, 1.5 * height)
    for position, image in enumerate(images):
        axes = figure.add_subplot(height, GALLERY_COLUMNS, position + 1, xticks=[], yticks=[])
        axes.imshow(Image.open(io.BytesIO(b64decode(image["png"]))).convert("RGB"), interpolation="nearest")
        axes.set_title(f"says {_short(image['prediction'])}", fontsize=8.5)
        axes.set_xlabel(f"is {_short(image['label'])}", fontsize=8.5)
        for spine in axes.spines.values():
            spine.set(visible=image["prediction"] != image["label"], color=WRONG, linewidth=2.5)


def _short(name: str) -> str:
    return name if len(name) <= 10 else f"{name[:9]}…"


def _shown(results: Results) -> tuple[Record, str]:
    """The last point's first seed."""
    entry, record = min(reversed(results.stored), key=lambda stored: stored[0].columns["seed"])
    return record, describe(entry.columns)
