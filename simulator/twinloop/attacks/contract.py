"""What an attack may do: poison a sub-dataset before training, poison the results after it, or both."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.data.dataset import Dataset
from twinloop.data.rows import Rows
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
