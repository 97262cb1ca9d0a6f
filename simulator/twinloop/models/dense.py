"""Dense networks on NumPy: each is a list of hidden widths and a loss."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field

from twinloop.arrays import Floats
from twinloop.data.rows import Rows
from twinloop.models import sgd
from twinloop.models.contract import Lesson, Model, Training, Widths

SCORING_ROWS = 128
"""Rows scored at a time: few enough that their float copy stays in cache."""


class Dense(Model):
    def hidden_widths(self) -> tuple[int, ...]:
        return ()

    @staticmethod
    @abstractmethod
    def loss_gradient(scores: Floats, targets: Floats) -> Floats:
        """d loss / d scores for each row. Both are (stack, classes, rows), targets one-hot. May reuse `scores`."""

    def _widths(self, rows: Rows) -> tuple[int, ...]:
        return (rows.source.shape[1], *self.hidden_widths(), len(rows.classes))

    def initial(self, rows: Rows, seed: int) -> Floats:
        """Zeros for a linear model, which has no symmetry to break. Otherwise uniform on ±√(6 / (in + out))."""
        widths = self._widths(rows)
        weights = np.zeros((1, sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))), np.float32)
        rng = np.random.default_rng(seed)
        for matrix, _ in sgd.layers(weights, widths) if self.hidden_widths() else ():
            matrix[:] = rng.uniform(-1, 1, matrix.shape) * np.sqrt(6 / sum(matrix.shape[1:]))
        return weights.ravel()

    def train(self, lessons: Sequence[Lesson], training: Training) -> list[Floats]:
        return sgd.train(lessons, self._widths(lessons[0].rows), self.loss_gradient, training)

    def scores(self, weights: Floats, rows: Rows) -> Floats:
        layers = sgd.layers(weights[None], self._widths(rows))
        chunks = (rows.index[first : first + SCORING_ROWS] for first in range(0, len(rows), SCORING_ROWS))
        space = np.empty(SCORING_ROWS * rows.source.shape[1], np.float32)
        batches = (sgd.gather(rows, chunk[None], space) for chunk in chunks)
        return np.vstack([sgd.forward(layers, x, rows.scale)[-1][0].T for x in batches])


class Logistic(Dense):
    """Multinomial logistic regression.

    The loss is the cross-entropy of softmax(Wx + b), with an output per class, also for two classes.
    """

    name = "logistic"

    @staticmethod
    def loss_gradient(scores: Floats, targets: Floats) -> Floats:
        scores -= scores.max(axis=1, keepdims=True)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=1, keepdims=True)
        scores -= targets
        return scores


class Svm(Dense):
    """A linear support vector machine.

    One against the rest: the loss is Σ_c max(0, 1 − t_c·s_c), with t_c = 1 for the row's class and −1 otherwise.
    """

    name = "svm"

    @staticmethod
    def loss_gradient(scores: Floats, targets: Floats) -> Floats:
        away = 1 - 2 * targets
        gradient: Floats = away * (away * scores > -1)
        return gradient


class Mlp(Logistic):
    """A multilayer perceptron with ReLU units and a softmax output."""

    name = "mlp"

    hidden: Annotated[Widths, Field(min_length=1)] = (100,)
    """The width of each hidden layer."""

    def hidden_widths(self) -> tuple[int, ...]:
        return self.hidden
