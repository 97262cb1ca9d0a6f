"""Encoded rows, ready for a model."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from twinloop.arrays import Floats, Ints

if TYPE_CHECKING:
    from twinloop.data.encoding import Encoder


@dataclass(frozen=True, eq=False)
class Rows:
    """A selection from a large array, which is never copied until `x` is asked for."""

    source: NDArray[Any]
    """(all rows, features): float32, or bytes that stand for themselves times `scale`."""
    scale: float
    index: Ints
    """(n,) which rows of `source` these are."""
    y: Ints
    """(n,) their classes."""
    classes: tuple[str, ...]
    shape: tuple[int, ...]
    """The shape of one row before it was flattened."""
    encoder: Encoder | None = None
    """What made the features: it knows their names, and what a raw value becomes."""

    def __len__(self) -> int:
        return len(self.index)

    @property
    def x(self) -> Floats:
        """(n, features), as a new float32 array."""
        x: Floats = np.multiply(self.source.take(self.index, axis=0), np.float32(self.scale), dtype=np.float32)
        return x

    def take(self, positions: Ints | slice) -> Rows:
        return replace(self, index=self.index[positions], y=self.y[positions])

    def with_labels(self, y: Ints) -> Rows:
        return replace(self, y=y)

    def with_features(self, x: Floats) -> Rows:
        return replace(self, source=np.ascontiguousarray(x, np.float32), scale=1.0, index=np.arange(len(x)))

    def detached(self) -> Rows:
        """A copy through which no other row of the source can be reached."""
        return replace(self, source=self.source.take(self.index, axis=0), index=np.arange(len(self)))
