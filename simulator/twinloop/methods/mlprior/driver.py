"""One run: learn the rankers on the training rows, and score their order of the test rows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from twinloop.arrays import Bools, Floats
from twinloop.data.formulas import to_csv
from twinloop.data.splits import train_test
from twinloop.kinds import Context
from twinloop.methods.mlprior.codes import CodedStudy
from twinloop.methods.mlprior.metrics import apfd, found, order
from twinloop.methods.mlprior.ranking import Ranking, learn
from twinloop.methods.study import CrossFitted, Study
from twinloop.results.record import Outcome, Row
from twinloop.streams import stream

if TYPE_CHECKING:
    from twinloop.data.unlabeled import Unlabeled
    from twinloop.methods.mlprior.config import Config

TENTHS = np.arange(10, 100, 10)
CURVE = np.arange(0, 101, 2)
FEW_ERRORS = 10


def run(config: Config, context: Context) -> Outcome:
    dataset = config.variant.apply(context.dataset, stream(config.seed, "variant"))
    train, test = train_test(dataset, config.data.test_share, config.seed)
    kind = CodedStudy if config.encoding == "codes" else Study
    study = kind(dataset, train, config.classes(dataset), config.seed, context.backend, config.folds)
    second = _second(config, context, study) if "cross-fitted" in config.methods else None
    context.progress(0.4)
    ranking = learn(study, config.model, config.methods, config.mutants, second)
    context.progress(0.8)
    sighting, scores = ranking.scores(study.select(test), context.backend)
    wrong = sighting.predictions != dataset.y[test]

    curves = [found(scores[method], wrong, CURVE, config.seed) for method in config.methods]
    new = config.unlabeled(context.dataset)
    return Outcome(
        rows=[_row(method, scores, wrong, config.seed) for method in config.methods],
        tables={
            "discovery": {
                "method": np.repeat(config.methods, len(CURVE)).tolist(),
                "labeled": np.tile(CURVE / 100, len(curves)).tolist(),
                "found": np.concatenate(curves).tolist(),
            }
        },
        warnings=_warnings(ranking, int(wrong.sum())),
        files={"ranked.csv": _ranked(new, ranking, study, config.methods[0])} if new else {},
    )


def _second(config: Config, context: Context, study: Study) -> CrossFitted:
    """It does not depend on the target, so a sweep over targets trains it once."""
    learner = config.learner or study.strong_learner()
    if not context.share_trainings:
        return study.cross_fit(learner)
    settings = config.model_dump_json(include={"data", "seed", "variant", "learner", "folds"})
    return context.prepared(
        ("second model", context.dataset.digest, settings, study.classes), lambda: study.cross_fit(learner)
    )


def _row(method: str, scores: dict[str, Floats], wrong: Bools, seed: int) -> Row:
    own, random, confident = (apfd(scores[name], wrong, seed) for name in (method, "random", "deepgini"))
    shares = found(scores[method], wrong, TENTHS, seed)
    return {
        "method": method,
        "apfd": own,
        **{f"found_{percent}": float(share) for percent, share in zip(TENTHS, shares, strict=True)},
        "gain_over_random": own / random - 1,
        "gain_over_confidence": own / confident - 1,
        "perfect_apfd": apfd(wrong, wrong),
        "errors": int(wrong.sum()),
        "error_rate": float(wrong.mean()),
    }


def _warnings(ranking: Ranking, test_errors: int) -> list[str]:
    warnings = []
    if test_errors < FEW_ERRORS:
        warnings.append(f"The target gets fewer than {FEW_ERRORS} test rows wrong, so APFD is unsteady or undefined.")
    if ranking.errors_seen is not None and ranking.errors_seen < FEW_ERRORS:
        warnings.append(
            f"The target gets fewer than {FEW_ERRORS} training rows wrong, so `mlprior` has next to nothing to learn."
        )
    return warnings


def _ranked(new: Unlabeled, ranking: Ranking, study: Study, method: str) -> bytes:
    sighting, scores = ranking.scores(study.prepare(new.x, new.raw), study.backend)
    first = order(scores[method], study.seed)
    results: dict[str, Any] = {
        "rank": np.argsort(first) + 1,
        "score": scores[method],
        "prediction": np.array(study.classes)[sighting.predictions],
        "confidence": sighting.assurance()[:, 0],
    }
    return to_csv(new.table(results).iloc[first]).encode()
