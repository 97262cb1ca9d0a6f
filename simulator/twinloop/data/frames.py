"""The columns of a DataFrame, whatever their dtypes, as numbers or as categories."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from twinloop.arrays import Floats, Ints
from twinloop.errors import InputError

MOST_CATEGORIES = 100
"""Per column. Rarer ones get no feature of their own."""

_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty")
_DATES = ("datetime64", "datetime", "date")
_SPANS = ("timedelta64", "timedelta")


def by_name(x: Any, expected: Sequence[str] = ()) -> dict[str, pd.Series[Any]]:
    """A table's columns. Those of an array are taken to be the `expected` ones, in order."""
    table = pd.DataFrame(x).add_prefix("x") if isinstance(x, np.ndarray) else x
    names = [str(name) for name in table.columns]
    if expected and names == [f"x{position}" for position in range(len(expected))] and set(names) != set(expected):
        names = list(expected)
    if (twice := pd.Index(names).duplicated()).any():
        raise InputError(f"Two columns are named {names[twice.argmax()]!r}. Rename one.")
    return {name: column.rename(name) for name, (_, column) in zip(names, table.items(), strict=True)}


def holds_numbers(column: pd.Series[Any]) -> bool:
    return infer_dtype(column) in (*_NUMBERS, *_DATES, *_SPANS)


def holds_dates(column: pd.Series[Any]) -> bool:
    return infer_dtype(column) in _DATES


def numbers(column: pd.Series[Any]) -> Floats:
    """float64, with NaN where a cell is missing. Dates and time spans count in seconds."""
    if holds_dates(column):
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    if infer_dtype(column) in _SPANS:
        column = pd.to_timedelta(column).dt.total_seconds()
    try:
        return column.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The column {column.name!r} must hold numbers, as in the training rows: {error}.") from None


def spelled(value: Any) -> str | None:
    """A category's name. 3 and 3.0 are one category, since a missing cell turns a column's integers into floats."""
    if pd.isna(value) is True:
        return None
    return str(int(value) if isinstance(value, float | np.floating) and float(value).is_integer() else value)


def factorized(column: pd.Series[Any]) -> tuple[Ints, list[str | None]]:
    """Each cell's position in a list of names, which starts with None and is otherwise sorted."""
    if column.dtype == object:
        column = column.map(spelled)
    positions, distinct = column.factorize()
    names = [spelled(value) for value in distinct.tolist()]
    ordered: list[str | None] = [None, *sorted({name for name in names if name is not None})]
    rank = {name: position for position, name in enumerate(ordered)}
    return np.array([*(rank[name] for name in names), 0])[positions], ordered


def is_free_text(distinct: int, cells: int) -> bool:
    """Whether most cells have a value of their own, as in names and notes."""
    return distinct > max(cells / 2, 20)


def common_categories(column: pd.Series[Any]) -> tuple[str | None, ...]:
    positions, names = factorized(column)
    counts = np.bincount(positions, minlength=1)
    if is_free_text(len(names) - 1, int(counts[1:].sum())):
        counts[counts == 1] = 0
    common = np.argsort(-counts, kind="stable")[: min(MOST_CATEGORIES, np.count_nonzero(counts))]
    return tuple(names[position] for position in np.sort(common))


def codes(column: pd.Series[Any], categories: Sequence[str | None]) -> Ints:
    """Each cell's position in `categories`, or −1."""
    positions, names = factorized(column)
    known = {name: position for position, name in enumerate(categories)}
    found: Ints = np.array([known.get(name, -1) for name in names])[positions]
    return found
