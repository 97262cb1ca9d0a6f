"""Input mutants. Each zeroes the same few columns in every row; a category becomes the first in sorted order."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twinloop.arrays import Bools, Ints
from twinloop.data.dataset import Table, take
from twinloop.data.encoding import Encoder
from twinloop.methods.study import Form, Inputs

TILES = 4
"""Along each side of an image. Zeroing four of its pixels would change no prediction."""


@dataclass(frozen=True, eq=False)
class Blanks:
    """What zero is, in the form in which a model takes its rows."""

    values: NDArray[Any] | dict[Any, Any]
    """One flat row, or a value for each column of a DataFrame that can be mutated."""
    columns: Ints
    """The column or tile that each of the values belongs to."""

    @classmethod
    def of(cls, inputs: Inputs, form: Form, encoder: Encoder) -> Blanks:
        if form == "encoded":
            zero = -encoder.offset / np.where(encoder.spread, encoder.spread, np.inf)
            values = np.where(encoder.numeric, zero, np.diff(encoder.sources, prepend=-1) > 0).astype(np.float32)
            return cls(values, encoder.sources if encoder.table else _tiles(encoder.shape))
        if isinstance(x := inputs.form(form), np.ndarray) and x.dtype.kind in "biuf":
            return cls(np.zeros(x[0].size, x.dtype), _tiles(x.shape[1:] if encoder.table else encoder.shape))
        table = pd.DataFrame(x).infer_objects()
        names = [name for name in table if isinstance(x, np.ndarray) or str(name) in encoder.columns]
        zeros = {name: _zero(table[name]) for name in names or table.columns}
        return cls(np.array([*zeros.values()], x.dtype) if isinstance(x, np.ndarray) else zeros, np.arange(len(zeros)))

    def draw(self, count: int, most: int, rng: np.random.Generator) -> Bools:
        """(count, values): which values each mutant sets."""
        columns = np.unique(self.columns)
        sizes = rng.integers(1, min(most, len(columns)), count, endpoint=True)
        return np.array([np.isin(self.columns, rng.choice(columns, size, replace=False)) for size in sizes])

    def mutate(self, x: Any, chosen: Bools) -> tuple[Ints, Table]:
        """The rows that the mutant changes, and a changed copy of them. The others need no second prediction."""
        if isinstance(self.values, dict):
            blanks = {name: value for (name, value), hit in zip(self.values.items(), chosen, strict=True) if hit}
            same = [x[name].eq(value).to_numpy(bool, na_value=False) for name, value in blanks.items()]
            mutant = take(x, rows := np.flatnonzero(~np.all(same, axis=0))).copy(deep=False)
            for name, value in blanks.items():
                mutant[name] = pd.Series(value, mutant.index, x[name].dtype)
            return rows, mutant
        flat = x.reshape(len(x), -1)
        rows = np.flatnonzero((flat.T[chosen] != self.values[chosen, None]).any(axis=0))
        mutant = flat.take(rows, axis=0)
        mutant[:, chosen] = self.values[chosen]
        return rows, mutant.reshape(-1, *x.shape[1:])


def _zero(column: pd.Series[Any]) -> Any:
    if column.dtype.kind in "biuf":
        return column.dtype.type(0)
    return min(column.dropna().unique(), key=str, default=np.nan)


def _tiles(shape: tuple[int, ...]) -> Ints:
    """A flat row's values by tile. An image's sides are its two longest axes, wherever its channels are."""
    if len(shape) == 1:
        return np.arange(shape[0])
    places = np.indices(shape)
    down, across = (places[axis] * TILES // shape[axis] for axis in np.argsort(shape, kind="stable")[-2:])
    return np.ravel(down * TILES + across)
