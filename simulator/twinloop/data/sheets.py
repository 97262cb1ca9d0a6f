"""A table file of any format: its columns, and those columns as features or as pandas would read them."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from twinloop.data.column import Column, contains, decimal_mark, matches
from twinloop.data.delimited import read_delimited
from twinloop.data.grid import Layouts, Sheet, to_sheet
from twinloop.data.spec import DataSpec
from twinloop.errors import InputError

PARQUET = (".parquet", ".pq", ".parq")
EXCEL = (".xlsx", ".xlsm")
UNREAD = (
    ".xls",
    ".xlsb",
    ".ods",
    ".json",
    ".jsonl",
    ".arff",
    ".feather",
    ".h5",
    ".mat",
    ".pkl",
    ".pickle",
    ".pt",
)

_PANDAS_MISSING = (
    *("", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"),
    *("<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"),
)


def read_sheet(path: Path, spec: DataSpec, layouts: Layouts = (), *, one_column: bool = False) -> Sheet:
    if (suffix := path.suffix.lower()) in UNREAD:
        raise InputError(f"{path.name}: {suffix} files are not read. Save it as CSV, Parquet, .xlsx or .npz.")
    if suffix in PARQUET:
        from twinloop.data.parquet import read_parquet

        return read_parquet(path, spec)
    if suffix in EXCEL:
        from twinloop.data.excel import read_excel

        return to_sheet(read_excel(path, spec), spec, layouts)
    return to_sheet(read_delimited(path, spec, one_column=one_column), spec, layouts)


def typed(
    sheet: Sheet, features: Collection[str], numeric: Collection[str], others: Collection[str], spec: DataSpec
) -> tuple[dict[str, Any], dict[str, Any], str]:
    """The `features`; they and the `others` as pandas would read them from a clean file; and the decimal mark."""
    decimal = spec.decimal or decimal_mark([sheet.columns[name] for name in numeric])
    x = {
        name: sheet.columns[name].numbers(decimal) if name in numeric else as_text(sheet.columns[name].categories())
        for name in features
    }
    if sheet.stored is not None:
        return x, {name: sheet.stored[name] for name in (*features, *others)}, decimal
    raw = {
        name: _as_pandas(sheet.columns[name], x[name] if name in numeric else None, decimal)
        for name in (*features, *others)
    }
    return x, raw, decimal


def as_text(cells: Any) -> Any:
    return pd.array(cells, dtype="str")


def _as_pandas(column: Column, numbers: Any, decimal: str) -> Any:
    if numbers is None:
        try:
            numbers = column.numbers(decimal) if column.is_numeric else None
        except InputError:
            numbers = None
    if numbers is not None:
        is_whole = not (numbers[:50] % 1).any() and (numbers == np.rint(numbers)).all()
        if not is_whole or contains(column.text, decimal) or np.abs(numbers).max() >= 2**63:
            return numbers
        # A float cannot hold a long id.
        is_long = np.abs(numbers).max() >= 2**53 and matches(column.text, r"-?\d+").all()
        return np.asarray(column.text.cast(pa.int64())) if is_long else numbers.astype(np.int64)
    cells = column.categories(_PANDAS_MISSING)
    if cells.null_count == len(cells):
        return np.full(len(cells), np.nan)
    if all(matches(part, "(?i:true|false)").all() for part in (cells[:20], cells)):
        truths = pc.equal(pc.utf8_lower(cells), "true")
        return (
            np.where(np.asarray(truths.is_null()), np.nan, np.asarray(truths))
            if cells.null_count
            else np.asarray(truths)
        )
    return as_text(cells)
