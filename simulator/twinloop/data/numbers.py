"""Deciding which columns of a table are numbers, and how the file writes them."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from twinloop.errors import InputError

MISSING = ("", "?", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "-", "\\n")
"""In a column of numbers, in any case. Among categories, only the first two mean that a cell is missing."""

_GROUPING = " \u00a0\u202f'’"


def _pattern(decimal: str) -> str:
    other = "," if decimal == "." else "."
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+)"
    return rf"[-+−]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}
NUMBER = f"(?:{PATTERNS['.']})|(?:{PATTERNS[',']})"
DRESSED = rf"[-+(]?[$€£¥]?\s?[-+]?\d[\d.,{_GROUPING}]*\s?[$€£¥%]?[-)]?"
"""A number with a currency, a percent sign or an accountant's brackets."""


def present(column: "pd.Series[str]", missing: Collection[str]) -> "pd.Series[str]":
    """The distinct values of a column that are not missing, each under the first line on which it stands."""
    values = column.drop_duplicates()
    return values[~values.str.lower().isin(MISSING) & ~values.isin(missing)]


def is_numeric(column: "pd.Series[str]", missing: Collection[str]) -> bool:
    """Whether most of the column's cells look like numbers."""
    values = present(column, missing)
    like = values.str.fullmatch(f"{NUMBER}|{DRESSED}").to_numpy()
    return bool(like.any() and (like.all() or column.isin(values[like]).sum() > column.isin(values[~like]).sum()))


def decimal_mark(columns: pd.DataFrame, missing: Collection[str], name: str) -> str:
    """The mark that some value proves. `1.234` alone is a decimal; `1,234` alone could be either."""
    values = pd.concat([present(column, missing) for _, column in columns.items()])
    point, comma = (values.str.fullmatch(PATTERNS[mark]) for mark in ".,")
    if (point ^ comma).any():
        return "." if (point & ~comma).sum() >= (comma & ~point).sum() else ","
    if len(unclear := values[point & values.str.contains(",")]):
        raise InputError(
            f"{name}, line {unclear.index[0]}: in {unclear.iloc[0]!r} the comma could mark decimals or thousands. "
            "Set `data.decimal` to ',' or '.'."
        )
    return "."


def parse(column: "pd.Series[str]", decimal: str, missing: Collection[str], name: str) -> "pd.Series[float]":
    values = present(column, missing)
    bad = ~values.str.fullmatch(PATTERNS[decimal])
    if not bad.any():
        digits = values.str.replace(f"[{',' if decimal == '.' else '.'}{_GROUPING}]", "", regex=True)
        numbers = digits.str.replace(",", ".").str.replace("−", "-").astype("float64[pyarrow]").to_numpy(float)
        if not (bad := ~pd.Series(np.isfinite(numbers), values.index)).any():
            found = np.append(numbers, np.nan)[pd.Index(values).get_indexer(pd.Index(column))]
            return pd.Series(found, column.index)
    raise InputError(
        f"{name}, line {values[bad].index[0]}: the column {column.name!r} holds numbers, but {values[bad].iloc[0]!r} "
        f"is not a plain one with {decimal!r} for decimals. Mend it, list it in `data.missing`, set `data.decimal`, "
        "or list the column in `data.categorical` or `data.ignore`."
    )
