"""Dividing the training rows into T sub-datasets."""

import heapq
from abc import abstractmethod
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from twinloop.arrays import Floats, Ints
from twinloop.data.dataset import Dataset
from twinloop.errors import InputError, suggest
from twinloop.scenario.schema import Component, Family, Name


class Partition(Component):
    def check(self, dataset: Dataset, count: int) -> None:
        """Raise InputError if this data cannot be divided so. Called before any run starts."""

    @abstractmethod
    def divide(self, dataset: Dataset, train: Ints, count: int, rng: np.random.Generator) -> list[Ints]:
        """`count` disjoint, non-empty sets of positions in `train`, which together cover it.

        `train` holds positions in the data set, and at least `count` of them.
        """


class Iid(Partition):
    """Random sub-datasets of near-equal size."""

    name = "iid"

    def divide(self, dataset: Dataset, train: Ints, count: int, rng: np.random.Generator) -> list[Ints]:
        return np.array_split(rng.permutation(len(train)), count)


class Unequal(Partition):
    """Random sub-datasets whose sizes rise in equal ratios from the smallest to the largest."""

    name = "unequal"

    ratio: Annotated[float, Field(ge=1)] = 10
    """The largest sub-dataset's size over the smallest's."""

    def divide(self, dataset: Dataset, train: Ints, count: int, rng: np.random.Generator) -> list[Ints]:
        weights = rng.permutation(np.geomspace(1 / self.ratio, 1, count))
        return _topped_up(_cut(rng.permutation(len(train)), weights), rng)


class Dirichlet(Partition):
    """Each class is shared out in random proportions, so both labels and sizes differ.

    For each class, the T shares are drawn from Dirichlet(α, ..., α). A sub-dataset that comes out empty gets one row
    of the largest, where other tools draw again: with a small α they may never finish.
    """

    name = "dirichlet"

    alpha: Annotated[float, Field(gt=0)] = 0.5
    """The concentration. Near 0 each class goes to one sub-dataset; at 100 the division is close to `iid`."""

    def divide(self, dataset: Dataset, train: Ints, count: int, rng: np.random.Generator) -> list[Ints]:
        y = dataset.y[train]
        pieces = [
            _cut(rng.permutation(np.flatnonzero(y == label)), rng.dirichlet(np.full(count, self.alpha)))
            for label in np.unique(y)
        ]
        return _topped_up([np.concatenate(part) for part in zip(*pieces, strict=True)], rng)


class LabelShards(Partition):
    """The rows are sorted by class and cut into equal shards, and each sub-dataset gets a few at random."""

    name = "label-shards"

    shards: Annotated[int, Field(ge=1)] = 2
    """Shards per sub-dataset. A shard holds one class, unless it falls where two meet."""

    def check(self, dataset: Dataset, count: int) -> None:
        if (rows := len(dataset.y) - dataset.test_rows) < count * self.shards:
            raise InputError(
                f"{rows:,} rows cannot fill {count} × {self.shards} shards. Lower workers.partition.shards."
            )

    def divide(self, dataset: Dataset, train: Ints, count: int, rng: np.random.Generator) -> list[Ints]:
        by_class = np.lexsort((rng.permutation(len(train)), dataset.y[train]))
        shards = np.array_split(by_class, min(count * self.shards, len(train)))
        dealt = rng.permutation(len(shards))
        return [np.concatenate([shards[shard] for shard in dealt[part::count]]) for part in range(count)]


class ByColumn(Partition):
    """The rows of a site or a user stay together.

    With as many values as sub-datasets, each has its own. With more, a sub-dataset holds several whole values, packed
    to even sizes. With fewer, the larger values are divided at random, and no sub-dataset mixes two.
    """

    name = "by-column"

    column: Name
    """The column of sites or users. It is also a feature, unless `data.ignore` lists it."""

    def check(self, dataset: Dataset, count: int) -> None:
        if isinstance(table := dataset.raw, np.ndarray):
            raise InputError(f"workers.partition: {dataset.name} is no table, so it cannot be divided by a column.")
        if self.column not in (names := [*table.columns, dataset.label]):
            raise InputError(
                f"workers.partition.column: {dataset.name} has no column {self.column!r}. {suggest(self.column, names)}"
            )

    def divide(self, dataset: Dataset, train: Ints, count: int, rng: np.random.Generator) -> list[Ints]:
        from twinloop.data.frames import factorized

        table: Any = dataset.raw
        values = (dataset.y if self.column == dataset.label else factorized(table[self.column])[0])[train]
        sizes = np.unique(values, return_counts=True)[1]
        groups = np.split(np.lexsort((rng.permutation(len(train)), values)), np.cumsum(sizes)[:-1])
        if len(groups) <= count:
            shares = np.ones(len(groups), int)
            for _ in range(count - len(groups)):
                shares[np.argmax(sizes / shares)] += 1
            return [part for group, share in zip(groups, shares, strict=True) for part in np.array_split(group, share)]
        parts: list[list[Ints]] = [[] for _ in range(count)]
        loads = [(0, part) for part in range(count)]
        for group in np.lexsort((rng.permutation(len(groups)), -sizes)):
            load, lightest = loads[0]
            parts[lightest].append(groups[group])
            heapq.heapreplace(loads, (load + len(groups[group]), lightest))
        return [np.concatenate(parts[part]) for part in rng.permutation(count)]


def _cut(rows: Ints, weights: Floats) -> list[Ints]:
    return np.split(rows, np.rint(np.cumsum(weights)[:-1] / weights.sum() * len(rows)).astype(int))


def _topped_up(parts: list[Ints], rng: np.random.Generator) -> list[Ints]:
    sizes = np.array([len(part) for part in parts])
    parts = [rng.permutation(part) for part in parts]
    for empty in np.flatnonzero(sizes == 0):
        largest = sizes.argmax()
        parts[empty], parts[largest] = parts[largest][:1], parts[largest][1:]
        sizes[largest] -= 1
    return parts


PARTITIONS = Family[Partition](Partition, Iid, Dirichlet, LabelShards, Unequal, ByColumn, default=Iid)
