"""What an aggregator must do: vectors in, vector out."""

from abc import abstractmethod

from twinloop.arrays import Floats, Ints
from twinloop.scenario.schema import Component


class Aggregator(Component):
    @abstractmethod
    def aggregate(self, updates: Floats, sizes: Ints) -> Floats:
        """(n, parameters) updates in sub-dataset order, and each one's rows → (parameters,)."""
