"""Scaling and encoding. Everything is fitted on the training rows alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from twinloop.arrays import Bools, Floats, Ints
from twinloop.data.dataset import Dataset, take
from twinloop.data.rows import Rows
from twinloop.errors import InputError, brief, suggest

if TYPE_CHECKING:
    import pandas as pd

Categories = tuple[str | None, ...]
"""The values of a column that have a feature each. None stands for a missing cell."""


@dataclass(frozen=True, eq=False)
class Encoder:
    """Turns tables and arrays into features, as the rows that it was fitted on dictate.

    Images (arrays of three or more dimensions) are divided by their largest absolute value. Numbers are
    standardized, with the mean where one is missing. Categories are one-hot; a missing cell is a category, and a
    value that has no feature is all zeros.
    """

    shape: tuple[int, ...]
    """Of one encoded row, before it is flattened."""
    offset: Floats
    """(features,) A raw number is its feature times `spread`, plus `offset`."""
    spread: Floats
    """(features,) 0 for a constant column, whose feature is always 0."""
    table: dict[str, Categories | None] | None = None
    """For a table: each column's categories, or None for a column of numbers."""

    @classmethod
    def fit(cls, x: Any) -> Encoder:
        """`x` is a DataFrame with columns of any types, or an array of shape (rows, ...)."""
        if isinstance(x := _array_or_table(x), np.ndarray):
            if x.ndim == 2:
                return cls(x.shape[1:], *_moments(x))
            extreme = max(float(x.max()), -float(x.min())) or 1.0
            return cls(x.shape[1:], np.zeros(x[0].size), np.full(x[0].size, extreme))
        from twinloop.data import frames

        table: dict[str, Categories | None] = {}
        moments = []
        for name, column in frames.by_name(x).items():
            if frames.holds_numbers(column):
                table[name] = None
                moments.append(_moments(frames.numbers(column)[:, None]))
            else:
                table[name] = found = frames.common_categories(column)
                moments.append((np.zeros(len(found)), np.ones(len(found))))
        if not sum(len(offset) for offset, _ in moments):
            raise InputError("The table has no column of numbers or categories.")
        offset, spread = map(np.concatenate, zip(*moments, strict=True))
        return cls(offset.shape, offset, spread, table)

    def transform(self, x: Any) -> Floats:
        """(rows, features) float32. A table's columns are matched by name, and further ones are passed over."""
        x = _array_or_table(x)
        if self.table is not None:
            return self._transform_table(x, self.table)
        x = np.asarray(x, None if isinstance(x, np.ndarray) else float)
        if x.shape[1:] not in (self.shape, self.offset.shape):
            raise InputError(f"These rows have shape {x.shape[1:]}, but the training rows had {self.shape}.")
        x = x.reshape(len(x), len(self.offset))
        if len(self.shape) > 1:
            scaled: Floats = np.multiply(x, np.float32(1 / self.spread[0]), dtype=np.float32)
            return scaled
        return _standardized(x, self.offset, self.spread)

    def value(self, column: str, raw: Any) -> tuple[Ints, Floats]:
        """The positions of a column's features, and what they hold where the column holds `raw`."""
        if column not in self.columns:
            raise InputError(f"No feature comes from a column {column!r}. {suggest(column, self.columns)}")
        at = np.flatnonzero(self.sources == self.columns.index(column))
        if (categories := (self.table or {}).get(column)) is None:
            try:
                return at, _standardized(np.array([[raw]], float), self.offset[at], self.spread[at])[0]
            except TypeError, ValueError:
                raise InputError(f"The column {column!r} holds numbers, and {raw!r} is not one.") from None
        from twinloop.data.frames import spelled

        if (name := spelled(raw)) not in categories:
            raise InputError(f"The column {column!r} has no category {name!r}. {suggest(name, map(str, categories))}")
        return at, np.array([category == name for category in categories], np.float32)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names of the source columns. An array's are x0, x1, and so on."""
        return tuple(self.table or (f"x{position}" for position in range(len(self.offset))))

    @cached_property
    def sources(self) -> Ints:
        """(features,) Each feature's position in `columns`."""
        widths = [1 if found is None else len(found) for found in self._categories]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def numeric(self) -> Bools:
        """(features,) False for the features of categories."""
        return np.array([found is None for found in self._categories])[self.sources]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Such as `age`, `job=admin` and `job=(missing)`."""
        names: list[str] = []
        for column, found in zip(self.columns, self._categories, strict=True):
            names += [column] if found is None else [f"{column}={name or '(missing)'}" for name in found]
        return tuple(names)

    @property
    def _categories(self) -> list[Categories | None]:
        return list(self.table.values()) if self.table else [None] * len(self.offset)

    def _transform_table(self, x: Any, table: dict[str, Categories | None]) -> Floats:
        from twinloop.data import frames

        given = frames.by_name(x, self.columns)
        if absent := [name for name in table if name not in given]:
            raise InputError(f"These rows lack columns that the training rows had: {brief(absent)}.")
        encoded = np.zeros((len(x), len(self.offset)), np.float32)
        starts = np.searchsorted(self.sources, np.arange(len(table)))
        for start, (name, categories) in zip(starts, table.items(), strict=True):
            if categories is None:
                encoded[:, start] = _standardized(frames.numbers(given[name]), self.offset[start], self.spread[start])
            else:
                known = np.flatnonzero((codes := frames.codes(given[name], categories)) >= 0)
                encoded[known, start + codes[known]] = 1
        return encoded


def encode(dataset: Dataset, train: Ints) -> Rows:
    """All of the set's rows, encoded as its `train` rows dictate."""
    x = dataset.x
    encoder = Encoder.fit(take(x, train))
    source: NDArray[Any]
    if isinstance(x, np.ndarray) and x.ndim > 2:
        # Bytes stay bytes until the batch: a quarter of the memory, and quicker to gather.
        source = np.ascontiguousarray(x, np.uint8 if x.dtype == np.uint8 else np.float32).reshape(len(x), -1)
        scale = 1 / float(encoder.spread[0])
    else:
        source, scale = encoder.transform(x), 1.0
    return Rows(source, scale, np.arange(len(source)), dataset.y, dataset.classes, encoder.shape, encoder)


def _array_or_table(x: Any) -> NDArray[Any] | pd.DataFrame:
    if not hasattr(x, "iloc"):
        x = x.toarray() if hasattr(x, "toarray") else np.asarray(x, None if hasattr(x, "__array__") else object)
    if x.ndim < 2:
        raise InputError(f"The data has shape {x.shape}. It must be (rows, features...).")
    if isinstance(x, np.ndarray) and x.dtype.kind not in "biuf":
        import pandas as pd

        table = pd.DataFrame(x).add_prefix("x").infer_objects() if x.ndim == 2 else None
        return x.astype(float) if table is None else table
    return x  # type: ignore[no-any-return]


def _moments(x: NDArray[Any]) -> tuple[Floats, Floats]:
    seen = x.astype(np.float64)
    if np.isinf(seen).any():
        raise InputError("The data holds an infinite number. Replace it.")
    missing = np.isnan(seen)
    counts = np.maximum(len(seen) - missing.sum(axis=0), 1)
    seen[missing] = 0
    mean = seen.sum(axis=0) / counts
    seen -= mean
    seen[missing] = 0
    spread = np.sqrt(np.square(seen, out=seen).sum(axis=0) / counts)
    # A constant column can be left with a spread of rounding error.
    spread[spread <= 1e-12 * np.abs(mean)] = 0
    return mean, spread


def _standardized(x: NDArray[Any], offset: Any, spread: Any) -> Floats:
    centered = x - offset
    centered /= np.where(spread, spread, np.inf)
    scaled: Floats = np.nan_to_num(centered.astype(np.float32, order="C"), copy=False)
    return scaled
