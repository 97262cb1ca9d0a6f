"""A data set as it was read: not yet split, scaled or encoded."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from twinloop.arrays import Ints
from twinloop.errors import InputError, brief, suggest

if TYPE_CHECKING:
    import pandas as pd

type Table = NDArray[Any] | pd.DataFrame

NO_CLASSES = ("all",)
"""The classes of a set that has no labels."""


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    x: Table
    """An array of shape (rows, ...), or a table of float columns and text columns, with NaN where a cell is missing."""
    y: Ints
    """Each row's position in `classes`."""
    classes: tuple[str, ...]
    label: str = "y"
    test_rows: int = 0
    """The last so many rows are the set's own test rows."""
    credit: str = ""
    notes: list[str] = field(default_factory=list)
    """What the reader decided that the user should know."""
    table: pd.DataFrame | None = None
    """For a table file: all columns but the label, typed as pandas would read a clean copy of the file."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The columns of `table` that are no features, each with the reason."""
    split: str = "random"
    """How rows are held out: random, time or group."""
    split_keys: Ints | None = None
    """Each row's group, or its place in time. With none, time runs in the order of the rows."""

    @property
    def raw(self) -> Table:
        """The rows as a user's fitted model or pipeline expects them."""
        return self.x if self.table is None else self.table

    @cached_property
    def digest(self) -> str:
        """A hash of the content, whatever form the file had."""
        if isinstance(self.x, np.ndarray):
            content, layout = np.ascontiguousarray(self.x), str(self.x.dtype)
        else:
            from pandas.util import hash_pandas_object

            content, layout = hash_pandas_object(self.x, index=False).to_numpy(), str(list(self.x.columns))
        digest = sha256(repr((self.x.shape, layout, self.classes, self.test_rows)).encode())
        digest.update(content.data)
        # A user's model, a split or a partition may read what the features leave out.
        for name, column in () if self.table is None else self.table.items():
            if name in self.left_out or column.dtype.kind not in "iuf":
                cells = column.map(lambda cell: repr(np.asarray(cell).tolist())) if column.dtype == object else column
                digest.update(hash_pandas_object(cells, index=False).to_numpy().data)
        digest.update(self.y.astype(np.int64).data)
        return digest.hexdigest()

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "description": self.describe(),
            "digest": self.digest,
            "credit": self.credit,
            "notes": self.notes,
        }

    def describe(self) -> str:
        rows = f"{len(self.y) - self.test_rows:,}" + (f" + {self.test_rows:,} test" if self.test_rows else "")
        shape = " × ".join(map(str, self.x.shape[1:]))
        classes = f"{len(self.classes)} classes in {self.label!r} ({brief(self.classes, 10)})"
        return f"{self.name}: {rows} rows, {shape} features, {'no labels' if self.classes == NO_CLASSES else classes}"

    def describe_columns(self) -> list[list[str]]:
        """For a table: each column's name, its type, its missing cells and its values."""
        if isinstance(self.x, np.ndarray):
            return []
        described = []
        for name, column in self.x.items():
            numeric = column.dtype.kind == "f"
            values = (
                f"{column.min():.8g} to {column.max():.8g}" if numeric else brief(sorted(column.dropna().unique()), 4)
            )
            described.append([str(name), "number" if numeric else "category", str(column.isna().sum()), values])
        described += [[name, f"left out: {why}", "", ""] for name, why in self.left_out.items()]
        if self.classes == NO_CLASSES:
            return described
        counts = (f"{name} ({count:,})" for name, count in zip(self.classes, np.bincount(self.y), strict=True))
        return [*described, [self.label, "label", "0", brief(counts, 4)]]


def could_be_classes(distinct: int, rows: int) -> bool:
    return distinct <= max(rows // 3, 10)


def take[T: Table](x: T, positions: Ints | slice) -> T:
    """These rows of an array or a table."""
    return x[positions] if isinstance(x, np.ndarray) else x.iloc[positions]  # type: ignore[return-value]


def class_index(classes: tuple[str, ...], name: str, key: str) -> int:
    """Classes are matched by name, never by position."""
    if name not in classes:
        raise InputError(f"{key}: the data has no class {name!r}. {suggest(name, classes)}")
    return classes.index(name)
