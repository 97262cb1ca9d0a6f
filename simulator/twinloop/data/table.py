"""From a grid of text cells to a Dataset: the header, the label, and each column's type."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from twinloop.arrays import Ints
from twinloop.data import numbers
from twinloop.data.dataset import Dataset
from twinloop.data.delimited import read_cells
from twinloop.data.spec import DataSpec
from twinloop.errors import InputError, brief, suggest

ID_NAME = re.compile(r"(?i:^(id|index|row|unnamed: \d+)$|[_ .-]id$)|[a-z]I[dD]$")


def read_table(paths: list[Path], spec: DataSpec) -> Dataset:
    """Read a table and, if there is a second path, its test rows."""
    name = paths[0].name
    tables = [_with_header(read_cells(path, spec), spec, path.name) for path in paths]
    columns = list(tables[0].columns)
    if differing := sorted(set(columns) ^ set(tables[-1].columns)):
        raise InputError(
            f"{name} and {paths[-1].name} must have the same columns, but only one has {brief(differing)}."
        )
    label = spec.label or columns[-1]
    for key, listed in (("label", [label]), ("ignore", spec.ignore), ("categorical", spec.categorical)):
        for column in listed:
            if column not in columns:
                raise InputError(f"data.{key}: {name} has no column {column!r}. {suggest(column, columns)}")

    features = [column for column in columns if column != label and column not in spec.ignore]
    candidates = [column for column in features if column not in spec.categorical]
    numeric = [column for column in candidates if numbers.is_numeric(tables[0][column], spec.missing)]
    x = pd.concat(
        [_typed(table[features], numeric, spec, path.name) for table, path in zip(tables, paths, strict=True)],
        ignore_index=True,
    )
    notes = []
    if ids := [column for column in candidates if _is_id(x[column].iloc[: len(tables[0])])]:
        notes.append(f"{name}: left out {brief(map(repr, ids))}, where nearly every row has a value of its own.")
    if not len((x := x.drop(columns=ids)).columns):
        raise InputError(f"{name} has no feature beside the label {label!r}. {' '.join(notes)}".strip())
    y, classes = _labels([table[label] for table in tables], paths, spec)
    return Dataset(name, x, y, classes, label, len(tables[1]) if len(tables) > 1 else 0, notes=notes)


def _with_header(cells: pd.DataFrame, spec: DataSpec, name: str) -> pd.DataFrame:
    filled = cells.ne("")
    counts = filled.sum(axis=1)
    if spec.skip_rows is None and (wide := counts > max(counts[counts > 0].median() // 2, 1)).any():
        # A spreadsheet pads a title to the table's width.
        filled = filled.loc[wide.idxmax() :]
    cells = cells.loc[filled.index[filled.any(axis=1)], filled.any()]
    if len(cells) < 3:
        raise InputError(f"{name} has too few rows to learn from.")
    if not (_has_header(cells, spec, name) if spec.header is None else spec.header):
        return cells.set_axis([f"column{position + 1}" for position in range(cells.shape[1])], axis=1)
    names = pd.Index([cell or f"unnamed: {position + 1}" for position, cell in enumerate(cells.iloc[0])])
    if names.has_duplicates:
        raise InputError(
            f"{name}, line {cells.index[0]}: two columns are named {names[names.duplicated()][0]!r}. Rename one, "
            "or set `data.header: false` or `data.skip_rows` if this is not the header."
        )
    # Files that were joined end to end repeat their header.
    return cells[cells.ne(cells.iloc[0]).any(axis=1)].set_axis(names, axis=1)


def _has_header(cells: pd.DataFrame, spec: DataSpec, name: str) -> bool:
    first, body = cells.iloc[0], cells.iloc[1:1000]
    if spec.label in set(first) or list(first) == [str(position) for position in range(len(first))]:
        return True
    numeric = [column for column in cells.columns if numbers.is_numeric(body[column], spec.missing)]
    if not numbers.present(first[numeric], spec.missing).str.fullmatch(f"{numbers.NUMBER}|{numbers.DRESSED}").all():
        return True
    categories = [
        column for column in cells.columns if column not in numeric and body[column].nunique() <= len(body) / 2
    ]
    recurs = [cells[column].iloc[1:].eq(first[column]).any() for column in categories]
    if any(recurs) or (numeric and not categories):
        return False
    if not numeric:
        return True
    raise InputError(f"{name}, line {cells.index[0]}: this could be a header or a row. Set `data.header`.")


def _typed(table: pd.DataFrame, numeric: list[str], spec: DataSpec, name: str) -> pd.DataFrame:
    decimal = spec.decimal or (numbers.decimal_mark(table[numeric], spec.missing, name) if numeric else ".")
    return pd.DataFrame(
        {
            key: numbers.parse(column, decimal, spec.missing, name) if key in numeric else _blanked(column, spec)
            for key, column in table.items()
        }
    )


def _blanked(column: "pd.Series[str]", spec: DataSpec) -> "pd.Series[str]":
    return column.mask(column.isin([*numbers.MISSING[:2], *spec.missing]))


def _is_id(column: "pd.Series[float] | pd.Series[str]") -> bool:
    """Free text, or a row number: the first would become thousands of features, the second leaks a sorted label."""
    distinct = column.nunique()
    if column.dtype.kind != "f":
        return distinct > max(column.count() / 2, 20)
    values = column.to_numpy(float)
    if distinct < max(len(values), 10) or (values % 1).any():
        return False
    return bool(ID_NAME.search(str(column.name))) or bool(np.ptp(values) == len(values) - 1)


def _labels(columns: "list[pd.Series[str]]", paths: list[Path], spec: DataSpec) -> tuple[Ints, tuple[str, ...]]:
    for column, path in zip(columns, paths, strict=True):
        absent = _blanked(column, spec).isna()
        if numbers.is_numeric(column, spec.missing):
            absent = ~column.isin(numbers.present(column, spec.missing))
        if absent.any():
            raise InputError(
                f"{path.name}, line {absent.idxmax()}: no label in {column.name!r} ({absent.sum():,} such rows). "
                "Label or remove them, or name another column in `data.label`."
            )
    labels = pd.concat(columns)
    if labels.drop_duplicates().str.fullmatch(r"[-+]?\d+([.,]0*)?").all():
        # 1 and 1.0 are one class, and 10 comes after 9.
        y, values = labels.str.replace(",", ".").astype(float).factorize(sort=True)
        return y, tuple(f"{value:.0f}" for value in values)
    y, distinct = labels.factorize(sort=True)
    names = pd.Index(distinct)
    if len(twice := names[names.str.casefold().duplicated(keep=False) & (names.str.len() > 1)]):
        raise InputError(
            f"{paths[0].name}: the classes {brief(map(repr, twice))} differ only in case. Spell them alike."
        )
    return y, tuple(names)
