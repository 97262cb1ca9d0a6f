"""A table file of any format: its columns, and those columns as features or as pandas would read them."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from twinloop.data.column import Column, decimal_mark, is_whole, matches
from twinloop.data.delimited import read_delimited
from twinloop.data.grid import Layouts, Sheet, to_sheet
from twinloop.data.spec import DataSpec
from twinloop.data.spelling import respelled
from twinloop.errors import InputError, brief

Features = Mapping[str, Collection[str] | None]
"""By name: None for a column of numbers, and else the categories that are known already."""

PARQUET = (".parquet", ".pq", ".parq")
EXCEL = (".xlsx", ".xlsm")
UNREAD = r"\.(xlsb?|ods|jsonl?|arff|feather|h5|mat|pkl|pickle|joblib|pt|zst|7z|rar)"

_PANDAS_MISSING = (
    *("", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"),
    *("<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"),
)


def read_sheet(path: Path, spec: DataSpec, layouts: Layouts = (), *, one_column: bool = False) -> Sheet:
    if re.fullmatch(UNREAD, suffix := path.suffix.lower()):
        raise InputError(f"{path.name}: {suffix} files are not read. Save it as CSV, Parquet, .xlsx or .npz.")
    if suffix in PARQUET:
        from twinloop.data.parquet import read_parquet

        return read_parquet(path, spec)
    if suffix in EXCEL:
        from twinloop.data.excel import read_excel

        return to_sheet(read_excel(path, spec), spec, layouts)
    return to_sheet(read_delimited(path, spec, one_column=one_column), spec, layouts)


def typed(
    sheet: Sheet, features: Features, others: Collection[str], spec: DataSpec, notes: list[str]
) -> tuple[dict[str, Any], dict[str, Any], str]:
    """The `features`; they and the `others` as pandas would read them from a clean file; and the decimal mark."""
    numeric = [name for name, known in features.items() if known is None]
    decimal = spec.decimal or decimal_mark([sheet.columns[name] for name in numeric])
    if form := [*sheet.form, *["decimal commas"] * (decimal == ",")]:
        notes.append(f"{sheet.file}: read with {', '.join(form)}.")
    x = {name: sheet.columns[name].numbers(decimal) for name in numeric}
    names = (*features, *others)
    if sheet.stored is None:
        raw = {name: _as_pandas(sheet.columns[name], x.get(name), decimal) for name in names}
    else:
        raw = {name: sheet.stored[name] for name in names}
    for name, known in features.items():
        if known is not None:
            x[name] = as_text(_categories(sheet.columns[name], known, spec, notes))
    return {name: x[name] for name in features}, raw, decimal


def _categories(column: Column, known: Collection[str], spec: DataSpec, notes: list[str]) -> Any:
    if column.name in spec.categorical:
        # pandas writes a code as 3.0 where any is missing.
        cells = column.categories()
        return pc.replace_substring_regex(cells, r"^(-?\d+)[.,]0$", r"\1") if column.is_numeric else cells
    cells, changed = respelled(column.categories(), known)
    if changed:
        pairs = brief((f"{written!r} as {usual!r}" for written, usual in changed.items()), 3)
        notes.append(f"{column.file}: in {column.name!r}, read {pairs}. `data.categorical` keeps spellings apart.")
    return cells


def features_of(x: pd.DataFrame) -> Features:
    return {
        str(name): None if cells.dtype.kind == "f" else cells.dropna().unique().tolist() for name, cells in x.items()
    }


def conformed(raw: dict[str, Any], sheet: Sheet, like: pd.DataFrame) -> pd.DataFrame:
    """A further file's raw columns, in the order and with the types of the first. A few rows may suggest others."""
    found = {}
    for name in filter(raw.__contains__, like.columns):
        found[name] = cells = pd.Series(raw[name])
        if like[name].dtype == "str" and cells.dtype != "str":
            found[name] = pd.Series(as_text(sheet.columns[name].categories(_PANDAS_MISSING)))
        elif like[name].dtype.kind == "f" and cells.dtype.kind in "iu":
            found[name] = cells.astype(like[name].dtype)
    return pd.DataFrame(found)


def as_text(cells: Any) -> Any:
    return pd.array(cells, dtype="str")


def _as_pandas(column: Column, numbers: Any, decimal: str) -> Any:
    if numbers is None:
        try:
            numbers = column.numbers(decimal) if column.is_numeric else None
        except InputError:
            numbers = None
    if numbers is not None:
        if column.has(decimal) or not is_whole(numbers) or (largest := np.abs(numbers).max()) >= 2**63:
            return numbers
        # A float cannot hold a long id.
        is_long = largest >= 2**53 and matches(column.text, r"-?\d+").all()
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
