"""The models that are trained on the chosen features, and on all features as the attacker's surrogate.

A search trains thousands, and torch would spend most of each step on dispatch. Plain gradient descent, as in
`twinloop.models`, is slow to learn from features that use a sliver of [0, 1], and would pass for robust.
"""

from abc import abstractmethod
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from twinloop.arrays import Floats, Ints
from twinloop.errors import InputError
from twinloop.methods.robusta.network import Adam, Network, cross_entropy_slope
from twinloop.scenario.schema import Component, Count, Family
from twinloop.streams import stream


class Learner(Component):
    @abstractmethod
    def train(self, x: Floats, y: Ints, classes: int, seed: int, features: Ints | None = None) -> Network:
        """`x` is float32 (rows, features), in random order. `features` says which of the data's features these are."""

    @abstractmethod
    def like(self, rows: int, given: int) -> Self:
        """The learner that makes of `given` rows about what this one makes of `rows`."""

    @abstractmethod
    def proxy(self, rows: int) -> tuple[Self, int]:
        """A cheap stand-in for a training on `rows` rows, and the most rows that it should be given."""

    def surrogates(self) -> list[Self]:
        """What the search attacks, each on its share of the validation rows. One will do if no seed changes it."""
        return [self]


class Mlp(Learner):
    """A network with one hidden layer of ReLU units, trained with Adam."""

    name = "mlp"
    hidden: Count = 128
    """The width of the hidden layer."""
    steps: Count | None = None
    """Steps of Adam. By default ten epochs, but from 600 to 10,000 steps."""
    batch_size: Count = 128
    """Rows per step."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.003
    """The first step's size. It falls in a straight line to nothing."""

    def _length(self, rows: int) -> int:
        return self.steps or min(max(10 * rows // self.batch_size, 600), 10_000)

    def like(self, rows: int, given: int) -> Self:
        return self.model_copy(update={"steps": self._length(rows)})

    def proxy(self, rows: int) -> tuple[Self, int]:
        """Narrower, with fewer and longer steps. They err on the long side: an undertrained model looks robust."""
        steps, hidden = min(self._length(rows), 150), min(self.hidden, 64)
        rate = self.learning_rate * min(self._length(rows) / steps * self.hidden / hidden, 8)
        return self.model_copy(
            update={"hidden": hidden, "steps": steps, "learning_rate": rate}
        ), steps * self.batch_size

    def surrogates(self) -> list[Self]:
        """Against a single network, a search learns that network's quirks, and its gain is lost on the next one."""
        return [self.model_copy(update={"steps": min(self.steps or 1500, 1500)})] * 8

    def train(self, x: Floats, y: Ints, classes: int, seed: int, features: Ints | None = None) -> Network:
        """Under one seed a feature always starts with the same weights, so similar subsets differ little by chance."""
        features = np.arange(x.shape[1]) if features is None else features
        shapes = [(len(features), self.hidden), (self.hidden,), (self.hidden, classes), (classes,)]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        weights, gradient = np.zeros((2, ends[-1]), np.float32)
        (first, first_bias, last, last_bias), slopes = (
            [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
            for flat in (weights, gradient)
        )
        rng = stream(seed, "weights")
        last[:] = rng.uniform(-1, 1, last.shape) / self.hidden**0.5
        first[:] = rng.uniform(-1, 1, (features.max() + 1, self.hidden))[features] / max(len(features), 16) ** 0.5

        network, adam, center = Network(first, first_bias, (last, last_bias)), Adam(weights), x.mean(axis=0)
        steps, batches = self._length(len(x)), -(-len(x) // self.batch_size)
        rng = stream(seed, "batches")
        order = np.concatenate([rng.permutation(batches) for _ in range(0, steps, batches)])[:steps].tolist()
        for step, batch in enumerate(order):
            rows = slice(batch * len(x) // batches, (batch + 1) * len(x) // batches)
            units = network.units(centered := x[rows] - center)
            slope = cross_entropy_slope(network.logits(units), y[rows])
            inner = network.backward(units, slope)
            np.matmul(centered.T, inner, out=slopes[0])
            inner.sum(axis=0, out=slopes[1])
            np.matmul(units.T, slope, out=slopes[2])
            slope.sum(axis=0, out=slopes[3])
            adam.step(gradient, self.learning_rate * (1 - step / steps))
        return Network(first, first_bias - center @ first, network.last)


class Logistic(Learner):
    """Multinomial logistic regression with an L2 penalty, fitted by L-BFGS."""

    name = "logistic"
    c: Annotated[float, Field(gt=0)] = 100.0
    """The inverse of the penalty's strength, as in scikit-learn. It is high, since features in [0, 1] are small."""
    iterations: Count = 200
    """The most steps of L-BFGS."""

    def like(self, rows: int, given: int) -> Self:
        return self.model_copy(update={"c": self.c * rows / given})

    def proxy(self, rows: int) -> tuple[Self, int]:
        return self.model_copy(update={"iterations": min(self.iterations, 25)}), 5000

    def train(self, x: Floats, y: Ints, classes: int, seed: int, features: Ints | None = None) -> Network:
        """Solved for standardized features, which converges sooner, under the penalty of the given ones."""
        from scipy.optimize import minimize

        # For two classes scikit-learn fits one weight vector, which is the difference of our two.
        penalty = (2 if classes == 2 else 1) / (self.c * len(x))
        center, spread = x.mean(axis=0), np.sqrt(x.var(axis=0) + np.float32(10 * penalty))
        z = np.vstack([((x - center) / spread).T, np.ones((1, len(x)), np.float32)])
        stiffness = np.concatenate([penalty / spread**2, [0]], dtype=np.float64)

        def loss(flat: Floats) -> tuple[float, Floats]:
            weights = flat.reshape(classes, -1)
            slope = cross_entropy_slope((weights.astype(np.float32) @ z).T, y).T
            value = -np.log(slope[y, np.arange(len(y))] + (1 + 1e-6)).mean(dtype=np.float64)
            gradient = slope @ z.T / len(y) + stiffness * weights
            return value + np.sum(stiffness * weights**2) / 2, gradient.ravel()

        start = np.zeros(classes * len(z))
        solved = minimize(loss, start, method="L-BFGS-B", jac=True, options={"maxiter": self.iterations, "gtol": 1e-4})
        weights = solved.x.reshape(classes, -1).T.astype(np.float32)
        first = weights[:-1] / spread[:, None]
        return Network(first, weights[-1] - center @ first)


def _refuse(target: object) -> type[Learner]:
    raise InputError("Choose mlp or logistic. To select features for your own model, use RobustaSelector in a pipeline")


LEARNERS = Family[Learner](Learner, Mlp, Logistic, default=Mlp, adapt=_refuse)
