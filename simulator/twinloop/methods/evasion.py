"""Evasion attacks within an L∞ budget: FGSM, BIM and PGD, on any model that can give the gradient of its loss.

An attack is only a schedule: where to start, and how many signed gradient steps of what size to take. The harness,
`Evasion.perturb`, keeps every row within the budget and the input range, and judges success.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from twinloop.arrays import Floats, Ints
from twinloop.scenario.schema import Component, Family

LossGradient = Callable[[Floats, Ints], tuple[Floats, Floats]]
"""From rows (n, ...) and their classes to the model's logits (n, classes) and each row's loss gradient (n, ...).

Only the gradient's sign counts. `networks.loss_gradient` makes such a function from a torch module.
"""

Bounds = tuple[float | Floats, float | Floats]
"""The lowest and the highest valid input: numbers, or arrays in the shape of one row."""


def log_odds(logits: Floats, y: Ints) -> tuple[Floats, Floats]:
    """Each row's loss log((1 − p) / p), where p is the true class's probability, and its gradient in the logits.

    Cross-entropy is the softplus of this loss, so their gradients have the same sign. But that of cross-entropy
    rounds to nothing on a confident model, which would then pass for robust.
    """
    true = np.arange(len(y)), y
    others = logits.copy()
    others[true] = -np.inf
    top = others.max(axis=1, keepdims=True)
    slope = np.exp(others - top)
    total = slope.sum(axis=1, keepdims=True)
    slope /= total
    slope[true] = -1
    return (top + np.log(total))[:, 0] - logits[true], slope


class Evasion(Component):
    random_start: ClassVar[bool] = False

    @abstractmethod
    def schedule(self) -> tuple[int, int, float]:
        """The number of starts, the steps from each, and a step's size as a share of the budget."""

    def perturb(
        self,
        model: LossGradient,
        x: Floats,
        y: Ints,
        epsilon: float,
        rng: np.random.Generator,
        *,
        bounds: Bounds = (0, 1),
        stop_when_fooled: bool = False,
        batch_size: int = 128,
    ) -> Floats:
        """Adversarial rows, no further than `epsilon` from `x` in any feature, and within `bounds`.

        Of several starts, a row keeps the one that fools the model by most. `stop_when_fooled` leaves a row at the
        first point that fools it, the clean row included. That is quicker and finds at least as many, but such rows
        transfer poorly: use it only to score the very model that is attacked.
        """
        x = x if x.dtype.kind == "f" else x.astype(np.float32)
        found = x.copy()
        for start in range(0, len(x) if epsilon else 0, batch_size):
            batch = slice(start, start + batch_size)
            self._search(model, found[batch], y[batch], float(epsilon), rng, bounds, stop_when_fooled)
        return found

    def _search(
        self,
        model: LossGradient,
        x: Floats,
        y: Ints,
        epsilon: float,
        rng: np.random.Generator,
        bounds: Bounds,
        stop: bool,
    ) -> None:
        """Overwrite the rows of `x` with the worst that are found."""
        starts, steps, share = self.schedule()
        # A value that is out of range already may stay where it is: pulling it in could exceed the budget.
        lowest, highest = np.minimum(x, bounds[0], dtype=x.dtype), np.maximum(x, bounds[1], dtype=x.dtype)
        if self.random_start or steps * share > 1:
            np.maximum(lowest, x - epsilon, out=lowest)
            np.minimum(highest, x + epsilon, out=highest)
        clean = x.copy() if starts > 1 else x
        worst = np.full(len(x), -np.inf)
        if stop and self.random_start:
            worst[model(x, y)[0].argmax(axis=1) != y] = np.inf
        for _ in range(starts):
            rows = np.flatnonzero(worst < np.inf)
            point = clean[rows]
            low, high = (lowest, highest) if len(rows) == len(x) else (lowest[rows], highest[rows])
            if self.random_start:
                point += (2 * rng.random(x.shape, np.float32)[rows] - 1) * epsilon
                _project(point, low, high)
            for _ in range(steps):
                if not len(rows):
                    break
                logits, gradient = model(point, y[rows])
                if stop and (fooled := logits.argmax(axis=1) != y[rows]).any():
                    x[rows[fooled]], worst[rows[fooled]] = point[fooled], np.inf
                    rows = rows[~fooled]
                    point, low, high, gradient = (part[~fooled] for part in (point, low, high, gradient))
                # Unlike np.sign, this makes no step of a NaN, and does not branch.
                point += ((gradient > 0).view(np.int8) - (gradient < 0).view(np.int8)) * x.dtype.type(share * epsilon)
                _project(point, low, high)
            if starts == 1:
                x[rows] = point
            elif len(rows):
                margin = _margin(model(point, y[rows])[0], y[rows])
                better = margin > worst[rows]
                x[rows[better]] = point[better]
                worst[rows[better]] = np.where(stop & (margin > 0), np.inf, margin)[better]


def _project(point: Floats, low: Floats, high: Floats) -> None:
    np.minimum(np.maximum(point, low, out=point), high, out=point)


def _margin(logits: Floats, y: Ints) -> Floats:
    """How far the best wrong class leads the true one."""
    is_true = np.arange(logits.shape[1]) == y[:, None]
    margin: Floats = np.where(is_true, -np.inf, logits).max(axis=1) - logits[is_true]
    return margin


class Fgsm(Evasion):
    """The fast gradient sign method (Goodfellow et al., 2015): one step of the whole budget."""

    name = "fgsm"

    def schedule(self) -> tuple[int, int, float]:
        return 1, 1, 1.0


class Bim(Evasion):
    """The basic iterative method (Kurakin et al., 2017): small steps from the clean row."""

    name = "bim"
    steps: Annotated[int, Field(ge=1)] = 10
    """Gradient steps from each start."""
    step_size: Annotated[float, Field(gt=0, le=2)] | None = None
    """As a share of the budget. By default 2.5 / steps, enough to cross the whole allowed box."""

    def schedule(self) -> tuple[int, int, float]:
        return 1, self.steps, self.step_size or 2.5 / self.steps


class Pgd(Bim):
    """Projected gradient descent (Madry et al., 2018): BIM from random points within the budget."""

    name = "pgd"
    random_start = True
    steps: Annotated[int, Field(ge=1)] = 40
    """Gradient steps from each start."""
    restarts: Annotated[int, Field(ge=1)] = 1
    """The number of random starts."""

    def schedule(self) -> tuple[int, int, float]:
        return self.restarts, *super().schedule()[1:]


EVASIONS = Family[Evasion](Evasion, Fgsm, Bim, Pgd, default=Pgd)
