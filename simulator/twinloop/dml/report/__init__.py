"""The report of `kind: dml`. Which sections it has follows from what was swept."""

from functools import partial

from twinloop.dml.report import arena, gain, loop_count, loop_picture, waste
from twinloop.results.blocks import Block
from twinloop.results.curves import Layout, draw_curves
from twinloop.results.tables import Results

ALONG_X = ("attacker.count", "attacker.probability")
SCORES = {
    "accuracy": "Test accuracy",
    "validation_accuracy": "Validation accuracy",
    "backdoor_success": "Backdoor success",
}


def blocks(results: Results) -> list[Block]:
    if grid := arena.blocks(results):
        return grid
    accuracy, *others = _curves(results)
    return [
        *loop_count.blocks(results),
        accuracy,
        *_by_round(results),
        *gain.blocks(results),
        *waste.blocks(results),
        *others,
        *loop_picture.blocks(results),
    ]


def _curves(results: Results) -> list[Block]:
    runs = results.runs
    layout = Layout.choose(runs, results.keys, ALONG_X)
    draw = partial(draw_curves, table=runs, layout=layout)
    has_clean = "clean_accuracy" in runs
    found = [
        Block(
            "accuracy",
            "Accuracy",
            f"The final model on the test rows. {layout.caption(runs)}"
            + " The dotted line is the same training with no attacker and no defense." * has_clean,
            partial(
                draw,
                metrics={column: text for column, text in SCORES.items() if column in runs},
                references={"accuracy": ("clean_accuracy", "clean")} if has_clean else None,
            ),
        ),
        Block(
            "detection",
            "Detection",
            "Sub-datasets, summed over the rounds. A flag is a false alarm if both holders were honest. "
            "Poison is accepted when it ends up in the final model.",
            partial(
                draw,
                metrics={"flagged": "Flagged", "false_alarms": "False alarms", "poisoned_accepted": "Poison accepted"},
            ),
        ),
        Block(
            "cost",
            "Cost",
            "Counted in the ledger: a training costs the rows of its sub-dataset. The total has the workers, the "
            "server and its calibration. Waste is the workers' repeated training, and budget left idle.",
            partial(draw, metrics={"total_rows": "Rows trained in all", "wasted_rows": "Rows wasted"}),
        ),
    ]
    if runs.groupby("seed")["total_rows"].nunique().max() == 1:
        del found[2]
    if runs[["convicted", "suspected"]].to_numpy().any():
        metrics = {"convicted": "Convicted", "suspected": "Suspected", "honest_convicted": "Honest and convicted"}
        text = "Workers at the end of the run. Only a result that differs from the server's own convicts."
        found.insert(2, Block("verdicts", "Verdicts", text, partial(draw, metrics=metrics)))
    return found


def _by_round(results: Results) -> list[Block]:
    rounds = results.rounds
    if rounds["round"].max() == 1:
        return []
    layout = Layout.choose(rounds, [*results.keys, "round"], ["round"])
    draw = partial(draw_curves, table=rounds, layout=layout, metrics={"accuracy": "Test accuracy"})
    return [Block("rounds", "Accuracy by round", layout.caption(rounds), draw)]
