"""Features for numbers that mean something by their exact value, such as a fee or a day of the month.

A tree needs two splits to isolate each such value. scikit-learn's TargetEncoder does this job too, but no one way of
seeding it works in all the versions that we support.
"""

from dataclasses import dataclass

import numpy as np

from twinloop.arrays import Floats, Ints

ROWS_PER_VALUE = 100
"""The fewest, on average, for a column to count. With fewer, the shares are mostly noise."""
PRIOR_ROWS = 5


@dataclass(frozen=True, eq=False)
class ValueShares:
    """For each such column and each class but the first: the class's share among the rows with the same value."""

    values: dict[int, Floats]
    counts: dict[int, Floats]
    """By column: (values + 1, classes). The last row is for a value that never occurred."""

    @classmethod
    def fit(cls, x: Floats, y: Ints) -> ValueShares:
        distinct = (np.unique(column) for column in x.T)
        values = {at: found for at, found in enumerate(distinct) if 16 < len(found) <= len(x) / ROWS_PER_VALUE}
        return cls._counted(values, x, y, int(y.max()) + 1)

    @classmethod
    def _counted(cls, values: dict[int, Floats], x: Floats, y: Ints, classes: int) -> ValueShares:
        counts: dict[int, Floats] = {at: np.zeros((len(found) + 1, classes)) for at, found in values.items()}
        for at, found in values.items():
            np.add.at(counts[at], (_places(found, x[:, at]), y), 1)
        return cls(values, counts)

    def __call__(self, x: Floats) -> Floats:
        features: list[Floats] = [np.empty((len(x), 0))]
        for at, counts in self.counts.items():
            shrunk = counts + PRIOR_ROWS * counts.sum(axis=0) / counts.sum()
            features.append((shrunk / shrunk.sum(axis=1, keepdims=True))[_places(self.values[at], x[:, at]), 1:])
        return np.hstack(features, dtype=np.float32)

    def cross_fitted(self, x: Floats, y: Ints, rng: np.random.Generator) -> Floats:
        """For the training rows themselves, each from the four fifths of the rows that do not hold its label."""
        features, part = self(x), rng.permutation(len(x)) % 5
        for held in part == np.arange(5)[:, None] if self.values else ():
            features[held] = self._counted(self.values, x[~held], y[~held], int(y.max()) + 1)(x[held])
        return features


def _places(values: Floats, column: Floats) -> Ints:
    places = np.minimum(np.searchsorted(values, column), len(values) - 1)
    return np.where(values[places] == column, places, len(values))
