"""The default model: the NumPy network of `twinloop.models`, with scikit-learn's interface and an embedding."""

from typing import Self

import numpy as np
from scipy.special import softmax

from twinloop.arrays import Floats, Ints
from twinloop.data.rows import Rows
from twinloop.models import Lesson, Training, sgd
from twinloop.models.dense import Mlp

MOST_VARIANCE = 30
"""Inputs are centered and scaled to at most this total variance, so that one learning rate suits any width."""
FEWEST_ROWS = 1000


class Perceptron:
    def __init__(self, hidden: int, epochs: int, seed: int) -> None:
        self.hidden, self.epochs, self.seed = hidden, epochs, seed

    def fit(self, x: Floats, y: Ints) -> Self:
        self._center = x.mean(axis=0)
        centered = x - self._center
        squares, variance = np.einsum("ij,ij->i", centered, centered), min(x.shape[1], MOST_VARIANCE)
        typical = float(squares.mean()) or 1.0
        self._scale = (variance / typical) ** 0.5
        # One extreme row would otherwise throw the weights far off.
        centered *= (self._scale / np.sqrt(np.maximum(squares / (9 * typical), 1)))[:, None]
        classes = tuple(map(str, range(y.max() + 1)))
        rows = Rows(centered, 1.0, np.arange(len(y)), y, classes, x.shape[1:])
        network = Mlp(hidden=(self.hidden,))
        start = network.initial(rows, self.seed)
        training = Training(epochs=self.epochs * max(FEWEST_ROWS, len(y)) // len(y), batch_size=32, learning_rate=0.1)
        weights = start + network.train([Lesson(rows, start, self.seed + 1)], training)[0]
        self._layers = sgd.layers(weights[None], (x.shape[1], self.hidden, len(classes)))
        return self

    def embed(self, x: Floats) -> Floats:
        return self._activations(x)[-2]

    def predict_proba(self, x: Floats) -> Floats:
        return softmax(self._activations(x)[-1].astype(np.float64), axis=1)

    def _activations(self, x: Floats) -> list[Floats]:
        return [layer[0].T for layer in sgd.forward(self._layers, (x - self._center).T[None], self._scale)]
