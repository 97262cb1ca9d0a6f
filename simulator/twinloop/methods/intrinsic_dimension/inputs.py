"""From a table or an array to what the networks take, and back: float32 in [0, 1], images channels first."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twinloop.arrays import Floats
from twinloop.data.encoding import Encoder
from twinloop.models.neural import has_channels_last, module_shape


def numbers(x: Any, encoder: Encoder | None) -> NDArray[Any]:
    """Images as they are. A table in its own units, with the mean for a missing number and categories one-hot."""
    return x if encoder is None else encoder.transform(x) * encoder.spread + encoder.offset


@dataclass(frozen=True)
class Scale:
    shape: tuple[int, ...]
    """Of a row as it is given."""
    low: Floats
    span: Floats

    @classmethod
    def fit(cls, x: NDArray[Any], *, by_column: bool) -> Scale:
        low, high = (np.asarray(end(axis=0 if by_column else None), np.float64) for end in (x.min, x.max))
        return cls(x.shape[1:], low, np.where(high > low, high - low, 1))

    def to_unit(self, x: NDArray[Any]) -> Floats:
        unit: Floats = np.subtract(x, self.low, out=np.empty(x.shape, np.float32))
        unit /= self.span.astype(np.float32)
        if has_channels_last(self.shape):
            return np.ascontiguousarray(np.moveaxis(unit, 3, 1))
        return unit.reshape(len(x), *module_shape(self.shape))

    def from_unit(self, unit: Floats) -> Floats:
        laid_out = np.moveaxis(unit, 1, 3) if has_channels_last(self.shape) else unit.reshape(len(unit), *self.shape)
        return np.asarray(laid_out * self.span + self.low, np.float32)
