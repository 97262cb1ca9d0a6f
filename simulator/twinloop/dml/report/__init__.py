"""The report of `kind: dml`."""

from functools import partial

import pandas as pd

from twinloop.dml.report import loop_picture
from twinloop.results.blocks import Block
from twinloop.results.curves import Layout, draw_curves
from twinloop.results.tables import Results

ALONG_X = ("attacker.count", "attacker.probability")


def blocks(results: Results) -> list[Block]:
    runs = results.runs
    layout = Layout.choose(runs, results.keys, ALONG_X)
    has_clean = "clean_accuracy" in runs
    accuracy = Block(
        "accuracy",
        "Accuracy",
        f"The final model on the test rows. {layout.caption(runs)}"
        + " The dotted line is the same training with no attacker and no defense." * has_clean,
        partial(
            draw_curves,
            table=runs,
            layout=layout,
            metrics={"accuracy": "Test accuracy"},
            references={"accuracy": ("clean_accuracy", "clean")} if has_clean else None,
        ),
    )
    detection = Block(
        "detection",
        "Detection",
        "Sub-datasets, summed over the rounds. A flag is a false alarm if both holders were honest. "
        "Poison is accepted when it ends up in the final model.",
        partial(
            draw_curves,
            table=runs,
            layout=layout,
            metrics={"flagged": "Flagged", "false_alarms": "False alarms", "poisoned_accepted": "Poison accepted"},
        ),
    )
    costs = {"worker_rows": "Rows trained by workers", "wasted_rows": "Rows wasted"}
    cost = Block(
        "cost",
        "Cost",
        "Counted in the ledger: a training costs the rows of its sub-dataset. Waste is the workers' relearning.",
        partial(draw_curves, table=runs, layout=layout, metrics=costs),
    )
    return [accuracy, *_by_round(results), detection, cost, *loop_picture.blocks(results)]


def _by_round(results: Results) -> list[Block]:
    rounds: pd.DataFrame = results.rounds
    if rounds["round"].max() == 1:
        return []
    layout = Layout.choose(rounds, [*results.keys, "round"], ["round"])
    draw = partial(draw_curves, table=rounds, layout=layout, metrics={"accuracy": "Test accuracy"})
    return [Block("rounds", "Accuracy by round", layout.caption(rounds), draw)]
