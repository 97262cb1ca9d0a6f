"""What a model must do, and the training settings that all models follow."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from twinloop.arrays import Floats, Ints
from twinloop.data.rows import Rows
from twinloop.scenario.schema import Component, Section


class Training(Section):
    rounds: Annotated[int, Field(ge=1)] = 1
    """How many times the server hands out the model and aggregates the results."""
    epochs: Annotated[int, Field(ge=1)] = 3
    """Passes over a sub-dataset in one training."""
    batch_size: Annotated[int, Field(ge=1)] = 32
    """Rows per step of gradient descent. An epoch's last batch may be smaller."""
    learning_rate: Annotated[float, Field(gt=0)] = 0.1
    """The step size."""

    def passes(self, size: int, seed: int) -> Iterator[Ints]:
        """For each epoch, the order in which it visits `size` rows."""
        rng = np.random.default_rng(seed)
        for _ in range(self.epochs):
            # Shuffling a single batch would add rounding noise and nothing else.
            yield rng.permutation(size) if size > self.batch_size else np.arange(size)


@dataclass(frozen=True)
class Lesson:
    """One training."""

    rows: Rows
    start: Floats
    seed: int


class Model(Component):
    @abstractmethod
    def initial(self, rows: Rows, seed: int) -> Floats:
        """Start weights for rows of this shape and these classes."""

    @abstractmethod
    def train(self, lessons: Sequence[Lesson], training: Training) -> list[Floats]:
        """Each lesson's update: its trained weights less its start. No bit may depend on the other lessons."""

    @abstractmethod
    def scores(self, weights: Floats, rows: Rows) -> Floats:
        """(rows, classes). The highest score is the prediction."""

    def correct(self, weights: Floats, rows: Rows) -> int:
        """How many rows are predicted right. A row whose scores are not finite has no prediction."""
        with np.errstate(all="ignore"):
            scores = self.scores(weights, rows)
        return int(np.sum((scores.argmax(axis=1) == rows.y) & np.isfinite(scores).all(axis=1)))
