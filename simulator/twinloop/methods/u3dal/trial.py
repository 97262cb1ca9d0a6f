"""One run: learn from the stream, and at each checkpoint watch the test stream, from which nothing is learned."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from twinloop.arrays import Bools
from twinloop.backend import Shared
from twinloop.data.encoding import Encoder
from twinloop.data.formulas import to_csv
from twinloop.errors import brief
from twinloop.kinds import Context
from twinloop.methods.u3dal import exhibits
from twinloop.methods.u3dal.anomalies import Independent
from twinloop.methods.u3dal.casting import Cast, World, cast, gather, points_of
from twinloop.methods.u3dal.judge import CHUNK, Judge, stacked
from twinloop.methods.u3dal.learner import Learner
from twinloop.methods.u3dal.models import Mlp
from twinloop.methods.u3dal.pacing import Quota
from twinloop.methods.u3dal.points import Points
from twinloop.methods.u3dal.policy import Policy
from twinloop.methods.u3dal.scoring import Exam, flags, share
from twinloop.results.record import Outcome, Row
from twinloop.streams import derive

if TYPE_CHECKING:
    from twinloop.methods.u3dal.config import Config


def run(config: Config, context: Context) -> Outcome:
    from twinloop.data.unlabeled import read_unlabeled

    dataset, backend = context.dataset, context.backend
    key = ("u3dal", config.data, config.anomalies, config.model.takes_raw or config.second_model.takes_raw)
    world, shared = context.prepared(key, lambda: (made := gather(config, dataset), backend.share(made)))
    parts = cast(config, dataset, world)
    anomalous = parts.foreign
    if isinstance(config.anomalies, Independent):
        call = (shared, parts, config.anomalies.confidence, config.seed)
        anomalous = context.remembered((key, config.stream, config.seed), lambda: backend.map(fooling, [call])[0])
    new = read_unlabeled(config.apply, dataset, config.data) if config.apply else None
    applied = None if new is None else points_of(config, new)
    outcome, verdicts = backend.map(trial, [(config, shared, parts, anomalous, applied)])[0]
    if new is not None and verdicts is not None:
        outcome.files["applied.csv"] = new.to_csv(verdicts).encode()
    if strange := [world.classes[at] for at in np.unique(world.y[parts.test]) if at >= len(dataset.classes)]:
        outcome.warnings.append(f"Some anomalies are of classes that the data lacks: {brief(strange)}.")
    return outcome


def fooling(shared: Shared[World], parts: Cast, confidence: float, seed: int) -> Bools:
    """Which test rows a network that was trained apart gets confidently wrong."""
    world = shared.get()
    encoder = Encoder.fit(rows := world.points.take(parts.independent).x)
    model = Mlp(hidden=256, epochs=15).fit(
        encoder.transform(rows), world.y[parts.independent], world.classes, derive(seed, "independent model")
    )
    chunks = (world.points.take(parts.test[at : at + CHUNK]).x for at in range(0, len(parts.test), CHUNK))
    probabilities = np.vstack([model.probabilities(encoder.transform(chunk)) for chunk in chunks])
    fooled: Bools = (probabilities.argmax(axis=1) != world.y[parts.test]) & (probabilities.max(axis=1) >= confidence)
    return fooled


def trial(
    config: Config, shared: Shared[World], parts: Cast, anomalous: Bools, applied: Points | None
) -> tuple[Outcome, dict[str, Any] | None]:
    world = shared.get()
    test = world.points.take(parts.test)
    rounds: list[Row] = []

    def examined(judge: Judge) -> Exam:
        exam = Exam(config, judge.read(test), world.y[parts.test], anomalous)
        common = {
            "labels": len(judge.y),
            "validation_accuracy": share(~exam.wrong[~parts.foreign]),
            "anomaly_accuracy": share(~exam.wrong[anomalous]),
            "test_points": len(test),
            "anomalies": int(anomalous.sum()),
            "confident_errors": int(exam.errors.sum()),
        }
        number = len(rounds) // len(config.methods)
        for method, picked in exam.flagged.items():
            rounds.append(
                {"round": number, "method": method, **exam.rated(picked), **common, **exam.as_in_paper(method)}
            )
        return exam

    learner = start(config, world, parts)
    exam, readings = examined(judge := learner.judge), []
    for reading in learner.observe(world.points.take(parts.stream), lambda asked: world.y[parts.stream[asked]]):
        readings.append(reading)
        if learner.judge is not judge:
            exam = examined(judge := learner.judge)
    if learner.pending:
        learner.retrain()
        exam = examined(judge := learner.judge)

    live = Exam(config, stacked(readings), world.y[parts.stream], np.zeros(len(parts.stream), bool))
    rows = [
        {key: value for key, value in row.items() if key != "round"}
        | {"initial_validation_accuracy": rounds[0]["validation_accuracy"]}
        | {"live_flags": int(picked.sum()), "live_confident_errors_found": int(live.errors[picked].sum())}
        for row, picked in zip(rounds[-len(config.methods) :], live.flagged.values(), strict=True)
    ]
    truth = {"row": parts.test, "label": np.array(world.classes)[exam.y], "anomaly": anomalous}
    listing = pd.DataFrame(truth | exhibits.verdicts(judge, exam.reading, exam.flagged))
    tables = {"grid": exam.grid(), "quadrants": exam.quadrants(), "curves": exam.curves()}
    outcome = Outcome(
        rows=rows,
        rounds=rounds,
        tables={name: pd.DataFrame(table).to_dict("list") for name, table in tables.items()},
        details={"plane": exhibits.plane(exam), "gallery": exhibits.gallery(exam, test, judge.classes)},
        warnings=_warnings(exam, learner),
        files={"test-stream.csv": to_csv(listing).encode()},
    )
    if applied is None:
        return outcome, None
    reading = judge.read(applied)
    return outcome, exhibits.verdicts(judge, reading, flags(config, reading, in_order=False))


def start(config: Config, world: World, parts: Cast) -> Learner:
    policy = Policy(
        budget=parts.budget,
        retrain_every=max(-(-parts.budget // config.stream.checkpoints), 1),
        **{key: getattr(config, key) for key in Policy.model_fields.keys() & type(config).model_fields.keys()},
    )
    quota = Quota(parts.budget, len(parts.stream), config.thresholds.window, derive(config.seed, "queries"))
    return Learner(policy, world.points.take(parts.initial), world.y[parts.initial], world.classes, quota)


def _warnings(exam: Exam, learner: Learner) -> list[str]:
    uncertainty, picked = exam.reading["uncertainty"], next(iter(exam.flagged.values()))
    checks = {
        "Few predictions are confident, so the methods have little to choose from. Raise thresholds.uncertainty.": (
            (uncertainty < exam.config.thresholds.uncertainty).sum()
            < 2 * picked.sum() * exam.config.thresholds.adaptive
        ),
        "The test stream has under 10 confident errors, too few to tell the methods apart.": exam.errors.sum() < 10,
        "The fixed thresholds queried less than the budget.": learner.queries < learner.policy.budget,
    }
    return [text for text, applies in checks.items() if applies]
