"""One run: the estimates, each class and each training of them a task, and then the defenses."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from twinloop.backend import Backend, Shared
from twinloop.data.dataset import take
from twinloop.data.encoding import Encoder
from twinloop.data.manifolds import known_dimension
from twinloop.kinds import Context
from twinloop.methods.intrinsic_dimension.config import Config
from twinloop.methods.intrinsic_dimension.estimation import combined, pieces
from twinloop.methods.intrinsic_dimension.inputs import numbers
from twinloop.methods.intrinsic_dimension.knees import Estimate
from twinloop.methods.intrinsic_dimension.sample import FEWEST_ROWS, Sample, distinct_rows
from twinloop.methods.intrinsic_dimension.settings import DEFENSES
from twinloop.results.record import Outcome, Row

LONGEST_CURVE = 257
POOLED = "(all)"


def run(config: Config, context: Context) -> Outcome:
    dataset = context.dataset
    train, test = config.split(dataset)
    encoder = None if dataset.x.ndim > 2 else Encoder.fit(take(dataset.x, train))
    x = numbers(dataset.x, encoder)
    groups: dict[str | None, NDArray[Any]] = {None: x[train]}
    warnings = []
    for position, label in enumerate(dataset.classes if config.per_class else ()):
        if len(distinct_rows(x, members := train[dataset.y[train] == position], FEWEST_ROWS)) < FEWEST_ROWS:
            warnings.append(
                f"Class {label!r} has fewer than {FEWEST_ROWS} distinct training rows, so it has no estimate."
            )
        else:
            groups[label] = x[members]

    defenses = config.defenses(dataset)
    wanted = [(name, method) for name in groups for method in config.methods if method not in DEFENSES]
    needed = list(dict.fromkeys([*wanted, *([(None, "auto")] if defenses else [])]))
    estimates = _estimates(config, context.backend, groups, needed)
    rows, curves = [], []
    for name, method in wanted:
        estimate = estimates[name, method]
        which: Row = {"method": method} | ({"class": POOLED if name is None else name} if config.per_class else {})
        rows.append(which | _columns(estimate, known_dimension(config.data.name, name)))
        curves += [
            {**which, "size": size, "error": error} for size, error in enumerate(estimate.errors[:LONGEST_CURVE])
        ]
    outcome = Outcome(rows=rows, tables={"curves": pd.DataFrame(curves).to_dict("list")}, warnings=warnings)
    if not defenses:
        return outcome
    from twinloop.methods.intrinsic_dimension.trial import Trial

    context.progress(0.15)
    defended = Trial(config, context, x, encoder, train, test).run(estimates[None, "auto"].dimension)
    pooled = {"class": POOLED} if config.per_class else {}
    return Outcome(
        rows=[*rows, *({"method": row["method"], **pooled, **row} for row in defended.rows)],
        tables=outcome.tables | defended.tables,
        details=defended.details,
        warnings=[*warnings, *defended.warnings],
        files=defended.files,
    )


def _estimates(
    config: Config, backend: Backend, groups: dict[str | None, NDArray[Any]], needed: list[tuple[str | None, str]]
) -> dict[tuple[str | None, str], Estimate]:
    samples = {name: backend.share(Sample.of(groups[name], config.seed)) for name in dict(needed)}
    tasks = [((name, method), piece) for name, method in needed for piece in pieces(method, config.autoencoder)]
    results = backend.map(_on_sample, [(piece, samples[name]) for (name, _), piece in tasks])
    features = groups[None][0].size
    return {
        key: combined([result for (owner, _), result in zip(tasks, results, strict=True) if owner == key], features)
        for key in needed
    }


def _on_sample(piece: Callable[[Sample], Any], sample: Shared[Sample]) -> Any:
    return piece(sample.get())


def _columns(estimate: Estimate, truth: int | None) -> Row:
    row: Row = {"dimension": estimate.dimension, "basis": estimate.basis, "sharpness": estimate.sharpness}
    if truth:
        missed = abs(estimate.dimension - truth)
        row |= {"true_dimension": truth, "exact": float(not missed), "relative_error": missed / truth}
    return row
