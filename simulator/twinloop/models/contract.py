"""What a model must do, and the training settings that all models follow."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from twinloop.arrays import Floats, Ints
from twinloop.data.dataset import Dataset
from twinloop.data.rows import Rows
from twinloop.models import numerics
from twinloop.models.schedules import SCHEDULES, Constant, Schedule
from twinloop.scenario.schema import DEFAULTS, Component, Section

Widths = Annotated[
    tuple[Annotated[int, Field(ge=1)], ...],
    BeforeValidator(lambda widths: [widths] if isinstance(widths, int) else widths),
]
"""A list of layer widths, or one width."""


class Training(Section):
    alternatives = ("epochs", "local_steps")

    rounds: Annotated[int, Field(ge=1)] = 1
    """How many times the server hands out the model and aggregates the results."""
    epochs: Annotated[int, Field(ge=1)] | None = 3
    """Passes over a sub-dataset in one training."""
    local_steps: Annotated[int, Field(ge=1)] | None = None
    """In place of `epochs`: steps in one training, each on a full batch, whatever the sub-dataset's size."""
    batch_size: Annotated[int, Field(ge=1)] = 32
    """Rows per step of gradient descent. An epoch's last batch may be smaller."""
    learning_rate: Annotated[float, Field(gt=0)] = 0.1
    """The step size."""
    schedule: Annotated[Schedule, SCHEDULES.validator] = DEFAULTS
    """How the learning rate changes from round to round."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    """λ: each step adds λ·w to the gradient of every parameter, biases included."""
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """β: a worker sends β·(the last result for this sub-dataset) + (1 − β)·(its update)."""
    sample: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The share of the sub-datasets that is trained in each round."""
    validation_share: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of the training rows that is held out for `validation_accuracy`."""

    @model_validator(mode="before")
    @classmethod
    def _steps_displace_default_epochs(cls, given: Any) -> Any:
        return {"epochs": None, **given} if isinstance(given, Mapping) and given.get("local_steps") else given

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if not (self.epochs or self.local_steps):
            raise ValueError("Give epochs or local_steps")
        return self

    def in_round(self, number: int) -> Training:
        """These settings with the learning rate of round `number`, counted from 0."""
        if isinstance(self.schedule, Constant):
            return self
        rate = self.learning_rate * self.schedule.factor(number, self.rounds)
        return self.model_copy(update={"learning_rate": rate, "schedule": Constant()})

    def passes(self, size: int, seed: int) -> Iterator[Ints]:
        """The order in which each epoch visits `size` rows, or the rows of each local step."""
        rng, count = np.random.default_rng(seed), self.local_steps or self.epochs
        if size <= self.batch_size:
            # Shuffling a single batch would add rounding noise and nothing else.
            return islice(repeat(np.arange(size)), count)
        orders: Iterator[Ints] = map(rng.permutation, repeat(size))
        if self.local_steps:
            full = size - size % self.batch_size
            orders = chain.from_iterable(order[:full].reshape(-1, self.batch_size) for order in orders)
        return islice(orders, count)

    def batches(self, size: int, seed: int) -> Iterator[Ints]:
        """The positions of each step's rows."""
        for order in self.passes(size, seed):
            yield from (order[first : first + self.batch_size] for first in range(0, len(order), self.batch_size))


@dataclass(frozen=True)
class Lesson:
    """One training."""

    rows: Rows
    start: Floats
    seed: int


class Model(Component):
    uses_gpu: ClassVar[bool] = False
    """Whether it trains on a GPU in a process that can see one."""

    def check(self, dataset: Dataset) -> None:
        """Raise InputError if the model cannot be trained on this data."""

    def fingerprint(self) -> str:
        """Names the arithmetic of the calling process. Where two are equal, one lesson gives the same bits in both."""
        return numerics.fingerprint()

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
