"""The report of `kind: decision`."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from twinloop.methods.reporting import applied, swept
from twinloop.results.blocks import Block
from twinloop.results.curves import COLORS, Layout, draw_curves
from twinloop.results.record import Record
from twinloop.results.tables import Results
from twinloop.results.text import describe

PAPER = {
    "traditional": ("0.906", "1,221", "3.10"),
    "cost-sensitive": ("0.794", "185", "0.65"),
    "expected-loss": ("0.844", "309", "0.40"),
    "uncertainty": ("0.985", "249", "0.23"),
}
"""Accuracy, malicious URLs allowed, and mean loss."""


def blocks(results: Results) -> list[Block]:
    entry, record = results.stored[0]
    where = f" At {describe(entry.columns)}." * (len(results.keys) > 1)
    runs, layout = results.runs, Layout.choose(results.runs, results.keys)
    loss = Block(
        "loss",
        "Loss",
        f"Per test row. Regret is the loss above that of perfect decisions. {layout.caption(runs)}",
        partial(draw_curves, table=runs, layout=layout, metrics={"mean_loss": "Mean loss", "regret": "Regret"}),
    )
    return [
        *applied(results, "decisions.csv", "each with its action, every action's expected loss and its uncertainty"),
        _matrix(record.details, where),
        loss,
        _beside_paper(results, record.details["harmful"]),
        *_example(record, where),
        *_by_ratio(results, record.details),
    ]


def _matrix(details: dict[str, Any], where: str) -> Block:
    rows = [
        [action, *(f"{loss:,.6g}" for loss in losses)]
        for action, losses in zip(details["actions"], details["losses"], strict=True)
    ]
    text = f"What each action costs for each true class. The harmful class is {details['harmful']}."
    text += " The losses vary by row, and these are their means." * details["losses_vary"]
    return Block(
        "stakes", "The stakes", text + where, table=pd.DataFrame(rows, columns=["action", *details["classes"]])
    )


def _beside_paper(results: Results, harmful: str) -> Block:
    summary = results.summary(["accuracy", "harmful_missed", "mean_loss"])
    table = summary[results.keys].copy()
    for at, (column, name) in enumerate(
        {"accuracy": "accuracy", "harmful_missed": "missed", "mean_loss": "loss"}.items()
    ):
        table[name] = summary[column].str.partition(" ")[0]
        table[f"paper's {name}"] = [PAPER[method][at] if method in PAPER else "–" for method in table["method"]]
    text = (
        f"Accuracy is the share of rows that got the best action for their class. Missed are the rows of {harmful}, "
        f"out of {results.runs['harmful_rows'].mean():,.0f}, that got the worst; in the paper, the malicious "
        "URLs that were allowed. Its 127,684 URLs are not public, so its figures are for other data. Its mean losses "
        "of 0.40 and 0.23 cannot come from its own matrix: on balanced data, perfect decisions cost 0.50."
    )
    return Block("paper", "Beside the paper", text, table=table)


def _example(record: Record, where: str) -> list[Block]:
    details = record.details
    if not (example := details["example"]):
        return []
    text = (
        f"One test row, of the class {details['classes'][example['truth']]}, under the method uncertainty. Its scores "
        f"give Pr({details['harmful']}) = {example['share']:.2f}, and a minimum prediction deviation of "
        f"{example['deviation']:.2f}. The decision is {details['actions'][example['action']]}.{where}"
    )
    draw = partial(_draw_example, details=details, threshold=record.config["bootstrap"]["threshold"])
    return [Block("one-row", "A single decision", text, draw)]


def _draw_example(figure: Figure, details: dict[str, Any], threshold: float) -> None:
    example = details["example"]
    figure.set_size_inches(7.3, max(3.2, 0.25 * len(details["actions"])))
    scores, losses = figure.subplots(1, 2, width_ratios=[3, 2])
    scores.hist(example["scores"], np.linspace(0, 1, 21), color=COLORS[1], edgecolor="white")
    scores.axvline(threshold, color="black", linestyle="--")
    scores.annotate(f" t = {threshold:g}", (threshold, 0.95), xycoords=scores.get_xaxis_transform())
    scores.set(xlabel=f"Score for {details['harmful']}", ylabel="Members", xlim=(0, 1))
    places = range(len(details["actions"]))
    chosen = [place == example["action"] for place in places]
    bars = losses.barh(places, example["expected"], 0.6, color=[COLORS[0] if hit else "#b8b8b8" for hit in chosen])
    texts = [f"{loss:,.2f}{', chosen' * hit}" for loss, hit in zip(example["expected"], chosen, strict=True)]
    losses.bar_label(bars, texts, padding=3)
    losses.set_yticks(places, details["actions"])
    losses.set_xlabel("Expected loss")
    losses.margins(x=0.3)
    losses.invert_yaxis()
    losses.grid(visible=False, axis="y")


def _by_ratio(results: Results, details: dict[str, Any]) -> list[Block]:
    if (table := results.table("ratios")).empty:
        return []
    layout = Layout("ratio", ("method",), tuple(swept(results)))
    text = (
        f"The cost ratio is the regret of the worst mistake on {details['harmful']}, over that of the worst on another "
        f"class. Here it is {details['ratio']:.3g}; the curves scale the former. {layout.caption(table)}"
    )
    return [Block("cost-ratio", "Loss against the cost ratio", text, partial(_draw_ratios, table=table, layout=layout))]


def _draw_ratios(figure: Figure, table: pd.DataFrame, layout: Layout) -> None:
    low, high = table["mean_loss"].min(), table["mean_loss"].max()
    for axes, _ in draw_curves(figure, table, layout, {"mean_loss": "Mean loss"}):
        axes.set_xlabel("Cost ratio")
        # A method that ignores the ratio climbs far above the others.
        if 0 < low < high / 5:
            axes.set(ylim=(0.9 * low, 1.1 * high), yscale="log")
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_locator(NullLocator())
