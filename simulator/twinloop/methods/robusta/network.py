"""A trained classifier on NumPy, linear or with one hidden layer, and the arithmetic that trains it."""

from dataclasses import dataclass

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.methods.evasion import log_odds


@dataclass(frozen=True)
class Network:
    first: Floats
    """(features, units). In a linear model, the units are the logits."""
    first_bias: Floats
    last: tuple[Floats, Floats] | None = None
    """The (units, classes) matrix and the bias that follow the units' ReLU."""

    def units(self, x: Floats) -> Floats:
        units: Floats = x @ self.first
        units += self.first_bias
        return units

    def logits(self, units: Floats) -> Floats:
        """Applies the ReLU to `units` in place."""
        if self.last is None:
            return units
        logits: Floats = np.maximum(units, 0, out=units) @ self.last[0] + self.last[1]
        return logits

    def backward(self, units: Floats, slope: Floats) -> Floats:
        """From a gradient in the logits to the gradient in the units."""
        if self.last is None:
            return slope
        inner: Floats = slope @ self.last[0].T
        inner *= units > 0
        return inner

    def predict(self, x: Floats) -> Ints:
        predicted: Ints = self.logits(self.units(x)).argmax(axis=1)
        return predicted

    def loss_gradient(self, x: Floats, y: Ints) -> tuple[Floats, Floats]:
        """What an evasion attack needs."""
        logits = self.logits(units := self.units(x))
        return logits, self.backward(units, log_odds(logits, y)[1]) @ self.first.T


def cross_entropy_slope(logits: Floats, y: Ints) -> Floats:
    """The gradient of each row's cross-entropy in its logits: the probabilities, less 1 for the true class."""
    # NumPy is slow to reduce along a short last axis.
    slope = logits.T.copy()
    slope -= slope.max(axis=0)
    # The floor keeps out denormal numbers, on which arithmetic is many times slower.
    np.exp(np.maximum(slope, -30, out=slope), out=slope)
    slope /= slope.sum(axis=0)
    slope[y, np.arange(len(y))] -= 1
    return slope.T


class Adam:
    """Moves float32 `weights` in place."""

    def __init__(self, weights: Floats) -> None:
        self._weights, self._steps = weights, 0
        self._sum, self._squares = np.zeros_like(weights), np.zeros_like(weights)

    def step(self, gradient: Floats, rate: float) -> None:
        """`gradient` is overwritten."""
        self._steps += 1
        # An idle unit's sums would otherwise decay into denormal numbers.
        gradient += 1e-12
        self._sum *= 0.9
        self._sum += gradient
        self._squares *= 0.999
        self._squares += np.square(gradient, out=gradient)
        np.sqrt(self._squares, out=gradient)
        gradient += 1e-5
        np.divide(self._sum, gradient, out=gradient)
        gradient *= rate * 0.1 / (1 - 0.9**self._steps) * ((1 - 0.999**self._steps) / 0.001) ** 0.5
        self._weights -= gradient
