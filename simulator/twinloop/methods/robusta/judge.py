"""Judging a subset of the features: train on it, then score validation rows, both benign and attacked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.backend import Backend, Shared
from twinloop.methods.evasion import Fgsm
from twinloop.methods.robusta.network import Network
from twinloop.methods.robusta.settings import Settings
from twinloop.streams import stream

Subset = tuple[int, ...]
"""Features, in rising order."""

PER_TASK = 3
FINALISTS = 5
"""How many of a search's subsets are trained in full at its end."""


def subset(features: Iterable[int]) -> Subset:
    return tuple(sorted(map(int, features)))


class Mark(NamedTuple):
    benign: float
    adversarial: float
    value: float
    """The weighted sum of the two."""


@dataclass(frozen=True)
class Fold:
    """Rows to train on, and rows to validate on. Arrays are (features, rows), so that a subset is quick to gather."""

    x: Floats
    y: Ints
    held: Floats
    attacked: Floats
    held_y: Ints


@dataclass(frozen=True)
class Judge:
    """A subset's mark depends on the subset alone, so marks can be cached, and worked out anywhere in any order."""

    folds: Sequence[Fold]
    classes: int
    settings: Settings
    rows: int
    """How many rows the final model is trained on."""
    seed: int
    white_box_weight: float = 0.0

    @property
    def floor(self) -> float:
        """The value of always guessing the commonest class."""
        return float(np.mean([np.mean(fold.held_y == np.bincount(fold.y).argmax()) for fold in self.folds]))

    def fit(self, fold: Fold, chosen: Subset, *, fully: bool = False) -> Network:
        learner, most = (self.settings.model, None) if fully else self.settings.model.proxy(self.rows)
        features, y = np.array(chosen), fold.y[:most]
        return learner.like(self.rows, len(y)).train(fold.x[features, :most].T, y, self.classes, self.seed, features)

    def mark(self, chosen: Subset, *, fully: bool = False) -> Mark:
        right = np.zeros(2)
        for fold in self.folds:
            network = self.fit(fold, chosen, fully=fully)
            held, attacked = (x[list(chosen)].T for x in (fold.held, fold.attacked))
            clean, transfer = (np.sum(network.predict(x) == fold.held_y) for x in (held, attacked))
            direct = self._white_box(network, held, fold.held_y) if self.white_box_weight else 0
            right += [clean, transfer + self.white_box_weight * (direct - transfer)]
        benign, adversarial = (right / sum(len(fold.held_y) for fold in self.folds)).tolist()
        return Mark(benign, adversarial, benign + self.settings.adversarial_weight * (adversarial - benign))

    def _white_box(self, network: Network, x: Floats, y: Ints) -> int:
        """How many rows withstand FGSM, which costs one gradient and is exact for a linear model of two classes."""
        rng = stream(self.seed, "attack")
        direct = Fgsm().perturb(network.loss_gradient, x, y, self.settings.epsilon, rng, batch_size=1024)
        return int(np.sum(network.predict(direct) == y))


def best(marks: dict[Subset, Mark], among: Iterable[Subset]) -> Subset:
    """The subset of the highest value; of equals, the smallest."""
    return max(among, key=lambda chosen: (marks[chosen].value, -len(chosen)))


def best_in_full(backend: Backend, judge: Shared[Judge], finalists: Sequence[Subset]) -> Subset:
    """The best after a full training. The proxy is undertrained, so it favors subsets that are too large."""
    return best(mark_all(backend, judge, finalists, fully=True), finalists)


def mark_all(
    backend: Backend, judge: Shared[Judge], subsets: Sequence[Subset], *, fully: bool = False
) -> dict[Subset, Mark]:
    """As tasks. The proxy is so quick that several subsets share one."""
    size = 1 if fully else PER_TASK
    calls = [(judge, subsets[start : start + size], fully) for start in range(0, len(subsets), size)]
    return dict(zip(subsets, (mark for marks in backend.map(_mark, calls) for mark in marks), strict=True))


def _mark(judge: Shared[Judge], subsets: Sequence[Subset], fully: bool) -> list[Mark]:
    return [judge.get().mark(chosen, fully=fully) for chosen in subsets]
