"""The rows that an estimate is made from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twinloop.arrays import Floats, Ints
from twinloop.errors import InputError
from twinloop.methods.intrinsic_dimension.linear import Pca, common_unit
from twinloop.streams import stream

FEWEST_ROWS = 20
MOST_ROWS = 10_000


def distinct_rows(x: NDArray[Any], order: Ints, most: int) -> list[int]:
    """The first positions in `order` whose rows differ."""
    distinct: dict[bytes, int] = {}
    for position in order:
        distinct.setdefault(x[position].tobytes(), position)
        if len(distinct) == most:
            break
    return list(distinct.values())


@dataclass(frozen=True)
class Sample:
    """Distinct rows in random order, flattened, in a common unit."""

    x: Floats
    seed: int

    @classmethod
    def of(cls, x: NDArray[Any], seed: int) -> Sample:
        distinct = distinct_rows(x, stream(seed, "sample").permutation(len(x)), MOST_ROWS)
        if len(distinct) < FEWEST_ROWS:
            raise InputError(f"An estimate needs {FEWEST_ROWS} distinct rows, and there are {len(distinct)}.")
        rows = x[distinct].reshape(len(distinct), -1).astype(np.float64)
        return cls(common_unit(rows) if x.ndim == 2 else rows, seed)

    @property
    def split(self) -> tuple[Floats, Floats]:
        """Rows to fit an autoencoder to, and a fifth that is held out."""
        return self.x[len(self.x) // 5 :], self.x[: len(self.x) // 5]

    @cached_property
    def pca(self) -> Pca:
        return Pca.fit(self.x)

    @cached_property
    def linear_errors(self) -> Floats:
        fitted, held = self.split
        return Pca.fit(fitted).errors(held)
