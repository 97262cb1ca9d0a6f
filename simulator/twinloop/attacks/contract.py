"""What an attack may do: poison a sub-dataset before training, poison the results after it, or both."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.data.dataset import Dataset
from twinloop.data.rows import Rows
from twinloop.geometry import average, finite
from twinloop.scenario.schema import Component


@dataclass(frozen=True)
class Sight:
    """What an omniscient attacker sees when it poisons results."""

    honest: Floats
    """(n, parameters): an update for each sub-dataset of the round that has an honest one. There may be none."""
    own: Floats
    """(m, parameters): the attacker's results, one per sub-dataset, which are to be replaced."""
    seeds: list[int]
    """A seed for each of `own`."""
    count: int
    """How many updates the server aggregates in a round, of which m are the attacker's if none is caught."""
    aggregate: Callable[[Floats], Floats]
    """What the server's aggregator would give if it got these (m, parameters), or one vector for all, as `own`."""

    @cached_property
    def benign(self) -> Floats:
        """What attacks take their statistics from: the finite updates of `honest`, and always one row at least.

        If there are fewer than two, the attacker adds its own results, as it would without omniscience.
        """
        seen = self.honest[finite(self.honest)] if len(self.honest) else self.own[:0]
        if len(seen) < 2:
            seen = np.vstack([seen, self.own[finite(self.own)]])
        return seen if len(seen) else np.zeros_like(self.own[:1])

    @cached_property
    def mean(self) -> Floats:
        """μ: the mean of `benign`."""
        return average(self.benign)

    @cached_property
    def deviation(self) -> Floats:
        """σ: the sample standard deviation of each coordinate of `benign`, or 0 for one update."""
        centered = self.benign - self.mean
        squares = np.einsum("ij,ij->j", centered, centered, dtype=np.float64)
        deviation: Floats = np.sqrt(squares / max(len(centered) - 1, 1)).astype(centered.dtype)
        return deviation

    def noise(self) -> Floats:
        """(m, parameters) standard normal values. Each row depends on its seed alone."""
        draws = [np.random.default_rng(seed).standard_normal(self.own.shape[1], np.float32) for seed in self.seeds]
        return np.array(draws, self.own.dtype)


class Attack(Component):
    def check(self, dataset: Dataset) -> None:
        """Raise InputError if the attack cannot be made on this data."""

    def prepared(self, dataset: Dataset, train: Ints) -> Self:
        """This attack, fitted to how the `train` rows are encoded. Called once per run."""
        return self

    def triggered(self, test: Rows) -> Rows | None:
        """Test rows with the trigger, labeled with the attacker's aim. Accuracy on them is `backdoor_success`."""
        return None

    def poison_data(self, rows: Rows, rng: np.random.Generator) -> Rows:
        """The rows that a compromised worker trains on. Return `rows` itself if nothing changes."""
        return rows

    def poison_results(self, sight: Sight) -> Floats:
        """(m, parameters), or one vector for all: what is sent in place of `sight.own`."""
        return sight.own

    @property
    def poisons_results(self) -> bool:
        return type(self).poison_results is not Attack.poison_results


def pick(count: int, fraction: float, rng: np.random.Generator) -> Ints:
    """A random `fraction` of the positions below `count`, rounded to a whole number."""
    return rng.permutation(count)[: round(fraction * count)]
