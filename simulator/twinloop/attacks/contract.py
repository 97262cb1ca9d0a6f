"""What an attack may do: poison a sub-dataset before training, poison the results after it, or both."""

from dataclasses import dataclass

import numpy as np

from twinloop.arrays import Floats
from twinloop.data.dataset import Dataset
from twinloop.data.rows import Rows
from twinloop.scenario.schema import Component


@dataclass(frozen=True)
class Sight:
    """What an omniscient attacker sees when it poisons results."""

    honest: Floats
    """(n, parameters): an update for each sub-dataset of the round that has an honest one."""
    own: Floats
    """(m, parameters): the attacker's results, which are to be replaced."""
    seeds: list[int]
    """A seed for each of `own`."""


class Attack(Component):
    def check(self, dataset: Dataset) -> None:
        """Raise InputError if the attack cannot be made on this data."""

    def poison_data(self, rows: Rows, rng: np.random.Generator) -> Rows:
        """The rows that a compromised worker trains on. Return `rows` itself if nothing changes."""
        return rows

    def poison_results(self, sight: Sight) -> Floats:
        """(m, parameters), or one vector for all: what is sent in place of `sight.own`."""
        return sight.own

    @property
    def poisons_results(self) -> bool:
        return type(self).poison_results is not Attack.poison_results
