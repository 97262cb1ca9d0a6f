"""Dividing the training rows into T sub-datasets."""

from abc import abstractmethod

import numpy as np

from twinloop.arrays import Ints
from twinloop.scenario.schema import Component, Family


class Partition(Component):
    @abstractmethod
    def divide(self, y: Ints, count: int, rng: np.random.Generator) -> list[Ints]:
        """`count` disjoint, non-empty sets of positions that cover `y`."""


class Iid(Partition):
    """Random sub-datasets of near-equal size."""

    name = "iid"

    def divide(self, y: Ints, count: int, rng: np.random.Generator) -> list[Ints]:
        return np.array_split(rng.permutation(len(y)), count)


PARTITIONS = Family[Partition](Partition, Iid, default=Iid)
