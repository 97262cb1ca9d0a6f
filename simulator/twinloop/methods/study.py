"""Labeled rows and a backend: what the scenario and the Python class of a method both hand to its logic."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.backend import Backend, Shared
from twinloop.data.dataset import Dataset, Table, take
from twinloop.data.encoding import Encoder
from twinloop.data.splits import folds
from twinloop.methods.classifiers import Classifier, strong_learner
from twinloop.methods.trained import Trained
from twinloop.streams import derive, stream

Form = Literal["raw", "encoded", "coded"]

BLOCK = 8192
"""Rows per scoring task. It is fixed, so that no result depends on the backend."""


@dataclass(frozen=True, eq=False)
class Inputs:
    """The same rows in each form that a model may take."""

    raw: Table
    encoded: Floats
    coded: Floats | None = None
    """Unscaled, with a whole number for each category, where a study asks for it."""

    def __len__(self) -> int:
        return len(self.encoded)

    def take(self, positions: Ints) -> Inputs:
        coded = None if self.coded is None else self.coded[positions]
        return Inputs(take(self.raw, positions), self.encoded[positions], coded)

    def form(self, name: Form) -> Table:
        rows: Table = getattr(self, name)
        return rows


def form_of(model: Classifier) -> Form:
    return "raw" if model.takes_raw else "encoded"


@dataclass(frozen=True, eq=False)
class CrossFitted:
    members: list[Trained]
    """The model of all the rows, and then that of each fold."""
    form: Form
    held: Ints
    """The rows that a fold held out, fold by fold."""
    probabilities: Floats
    """(held, classes), each from the member that did not see the row."""


@dataclass(frozen=True, eq=False)
class Study:
    dataset: Dataset
    rows: Ints
    """The rows of `dataset` that may be learned from. All other positions count within these."""
    classes: tuple[str, ...]
    """The data's, and any more that a fitted model knows."""
    seed: int
    backend: Backend
    fold_count: int = 5

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder.fit(take(self.dataset.x, self.rows))

    @cached_property
    def y(self) -> Ints:
        return self.dataset.y[self.rows]

    @cached_property
    def inputs(self) -> Inputs:
        return self.select(self.rows)

    @cached_property
    def shared(self) -> Shared[Inputs]:
        return self.backend.share(self.inputs)

    @cached_property
    def folds(self) -> list[tuple[Ints, Ints]]:
        place = np.empty(len(self.dataset.y), np.intp)
        place[self.rows] = np.arange(len(self.rows))
        cut = folds(self.dataset, self.rows, self.fold_count, stream(self.seed, "folds"))
        return [(place[fitted], place[held]) for fitted, held in cut]

    def strong_learner(self) -> Classifier:
        return strong_learner(self.encoder.shape, len(self.classes))

    def prepare(self, x: Table, raw: Table) -> Inputs:
        return Inputs(raw, self.encoder.transform(x))

    def select(self, rows: Ints) -> Inputs:
        """Any rows of the data set, such as the test rows."""
        return self.prepare(take(self.dataset.x, rows), take(self.dataset.raw, rows))

    def cross_fit(self, model: Classifier) -> CrossFitted:
        everything = np.arange(len(self.rows))
        calls = [
            (model, self.shared, self.y, self.classes, derive(self.seed, "fold", fold), *rows)
            for fold, rows in enumerate([(everything, everything[:1]), *self.folds])
        ]
        members, parts = zip(*self.backend.map(_fold, calls), strict=True)
        held = np.concatenate([held for _, held in self.folds])
        return CrossFitted(list(members), form_of(model), held, np.concatenate(parts[1:]))


def _fold(
    model: Classifier, shared: Shared[Inputs], y: Ints, classes: Sequence[str], seed: int, fitted: Ints, held: Ints
) -> tuple[Trained, Floats]:
    x = shared.get().form(form_of(model))
    trained = model.fit(take(x, fitted), y[fitted], classes, seed)
    return trained, trained.probabilities(take(x, held))


def by_block[T](backend: Backend, function: Callable[[Inputs], T], inputs: Inputs) -> list[T]:
    """`function` of each block of rows, as tasks."""
    blocks = np.split(np.arange(len(inputs)), range(BLOCK, len(inputs), BLOCK))
    shared = backend.share(function), backend.share(inputs)
    return backend.map(_block, [(*shared, block) for block in blocks])


def _block(function: Shared[Callable[[Inputs], Any]], inputs: Shared[Inputs], block: Ints) -> Any:
    return function.get()(inputs.get().take(block))
