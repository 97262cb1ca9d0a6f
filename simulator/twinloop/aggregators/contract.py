"""What an aggregator must do: vectors in, vector out."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.scenario.schema import Component


@dataclass(frozen=True)
class View:
    """What an aggregator may know and keep, beside the updates."""

    sizes: Ints
    """(n,) the rows behind each update."""
    attackers: int
    """How many attackers the scenario has (on average, for a probability). Papers assume that this is known."""
    memory: dict[str, Any]
    """Kept between rounds. Holds numbers, text, lists and arrays only."""
    rng: np.random.Generator
    reference: Callable[[], Floats]
    """Has the server train on its trusted sample, and gives the update."""
    warnings: list[str]
    """Sentences for the report."""


class Aggregator(Component):
    @property
    def is_robust(self) -> bool:
        """Whether this is a defense of its own, so that a scenario must say which `defense` runs ahead of it."""
        return True

    def check(self, count: int, attackers: int) -> None:
        """Raise ValueError if the rule cannot take `count` updates."""

    @abstractmethod
    def aggregate(self, updates: Floats, view: View) -> Floats:
        """(n, parameters) updates in sub-dataset order → (parameters,). It must not change `updates`."""

    def apply(self, updates: Floats, view: View) -> Floats:
        """What the server calls: `aggregate`, and whatever goes ahead of it."""
        return self.aggregate(updates, view)
