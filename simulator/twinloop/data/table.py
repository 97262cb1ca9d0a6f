"""From table files to a Dataset: the label, the features, and what is left out."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from twinloop.arrays import Ints
from twinloop.data import frames, times
from twinloop.data.column import Column, is_whole, matches
from twinloop.data.dataset import NO_CLASSES, Dataset, could_be_classes
from twinloop.data.grid import Sheet
from twinloop.data.labels import WHOLE, read_labels
from twinloop.data.sheets import Features, as_text, conformed, features_of, read_sheet, typed
from twinloop.data.spec import DataSpec
from twinloop.errors import InputError, brief, suggest

ID_NAME = re.compile(r"(?i:^(id|index|row|unnamed: \d+)$|[_ .-]id$)|[a-z]I[dD]$")


def read_table(paths: list[Path], spec: DataSpec) -> Dataset:
    """Read a table and, if there is a second path, its test rows."""
    first = read_sheet(paths[0], spec)
    names = list(first.columns)
    label = _label(first, spec)
    sheets = [first, *(read_sheet(path, spec, [names]) for path in paths[1:])]
    _check_names(sheets, label, spec)

    inputs = [name for name in names if name != label]
    left_out = {name: why for name in inputs if (why := _unfit(first.columns[name], spec))}
    notes = [
        f"{first.file}: left out {brief(repr(name) for name in left_out if left_out[name] == why)} ({why}). "
        "`data.categorical` keeps a column."
        for why in dict.fromkeys(left_out.values())
        if not why.startswith("data.")
    ]
    if not (features := [name for name in inputs if name not in left_out]):
        raise InputError(f"{first.file} has no feature beside the label {label!r}. {' '.join(notes)}".strip())
    is_numeric = {name: name not in spec.categorical and first.columns[name].is_numeric for name in features}
    known: Features = {name: None if is_numeric[name] else () for name in features}
    xs: list[pd.DataFrame] = []
    raws: list[pd.DataFrame] = []
    for sheet in sheets:
        x, raw, _ = typed(sheet, features_of(xs[0]) if xs else known, left_out, spec, notes)
        xs.append(pd.DataFrame(x))
        raws.append(conformed(raw, sheet, raws[0]) if raws else pd.DataFrame({name: raw[name] for name in inputs}))
    table = pd.concat(raws, ignore_index=True)
    y: Ints = np.zeros(len(table), int)
    y, classes = read_labels([sheet.columns[label] for sheet in sheets], notes) if label else (y, NO_CLASSES)
    if spec.label is None and not spec.needs_label:
        chosen = f"took {label!r} as the label" if label else "found no label in the last column"
        notes.append(f"{first.file}: {chosen}. `data.label` names a column, or is false for none.")
    return Dataset(
        first.file,
        pd.concat(xs, ignore_index=True),
        y,
        classes,
        label,
        len(y) - len(xs[0]),
        notes=notes,
        table=table,
        left_out=left_out,
        split_keys=_split_keys(sheets, table, spec.split_by, spec) if spec.split_by else None,
    )


def read_like(
    path: Path, x: pd.DataFrame | None, table: pd.DataFrame, label: str, spec: DataSpec
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """A further file: its features like `x`, its raw columns like `table`, and all its columns as written.

    With no `x`, the features are all of its columns of numbers.
    """
    names = list(table.columns)
    sheet = read_sheet(path, spec, [names, [*names, label]] if names else [], one_column=len(names) == 1)
    features: Features
    if x is None:
        features = {name: None for name, column in sheet.columns.items() if name != label and column.is_numeric}
    elif absent := [name for name in x.columns if name not in sheet.columns]:
        raise InputError(
            f"{path.name} lacks columns that the data has: {brief(map(repr, absent))}. It has {brief(sheet.columns)}."
        )
    else:
        features = features_of(x)
    others = [name for name in names if name in sheet.columns and name not in features]
    found, raw, decimal = typed(sheet, features, others, spec, [])
    # The results are written with decimal points.
    given = {
        name: raw[name] if features.get(name, ()) is None and decimal == "," else as_text(column.text)
        for name, column in sheet.columns.items()
    }
    written = pd.DataFrame(given) if sheet.stored is None else sheet.stored
    return pd.DataFrame(found), conformed(raw, sheet, table), written


def _label(sheet: Sheet, spec: DataSpec) -> str:
    """The label's name, or '' for none."""
    last = list(sheet.columns.values())[-1]
    if spec.label is not None or spec.needs_label:
        return "" if spec.label is False else spec.label or last.name
    if last.name in (*spec.ignore, spec.split_by) or last.absent.any():
        return ""
    is_discrete = not last.is_numeric or matches(last.text, WHOLE).all()
    distinct = len(last.text.unique())
    return last.name if is_discrete and distinct > 1 and could_be_classes(distinct, len(last.lines)) else ""


def _check_names(sheets: list[Sheet], label: str, spec: DataSpec) -> None:
    first, last = sheets[0], sheets[-1]
    split_by = [spec.split_by] if spec.split_by else []
    keys = {
        "label": [label] * bool(label),
        "ignore": spec.ignore,
        "categorical": spec.categorical,
        "split_by": split_by,
    }
    for key, listed in keys.items():
        for name in listed:
            if name not in first.columns:
                raise InputError(f"data.{key}: {first.file} has no column {name!r}. {suggest(name, first.columns)}")
    if label in (*split_by, *spec.ignore):
        key = "split_by" if split_by == [label] else "ignore"
        raise InputError(f"data.{key}: {label!r} is the label. Name the column to predict in `data.label`.")
    if differing := sorted(set(first.columns) ^ set(last.columns)):
        raise InputError(
            f"{first.file} and {last.file} must have the same columns, but only one has {brief(differing)}."
        )
    if len(next(iter(first.columns.values())).lines) < 2:
        raise InputError(f"{first.file} has too few rows to learn from.")


def _unfit(column: Column, spec: DataSpec) -> str | None:
    """Why the column is no feature. Free text would become thousands of them, and a row number leaks a sorted label."""
    if column.name in spec.ignore:
        return "data.ignore"
    if column.name == spec.split_by:
        return "data.split_by"
    if column.name in spec.categorical:
        return None
    if column.is_numeric:
        return "an id" if _is_id(column) else None
    cells = column.categories()
    if not (filled := len(cells) - cells.null_count):
        return "no numbers or text"
    if matches(column.sample[:100], times.DATE).sum() > 0.9 * len(column.sample[:100]):
        return "dates"
    return "free text or an id" if frames.is_free_text(len(cells.unique().drop_null()), filled) else None


def _is_id(column: Column) -> bool:
    if (values := column.plain) is None or len(values) < 10:
        return False
    is_named = ID_NAME.search(column.name)
    if not (is_named or values.max() == values.min() + len(values) - 1) or not is_whole(values):
        return False
    distinct = len(column.cells.unique())
    return distinct > 0.9 * len(values) if is_named else distinct == len(values)


def _split_keys(sheets: list[Sheet], table: pd.DataFrame, name: str, spec: DataSpec) -> Ints:
    columns = [sheet.columns[name] for sheet in sheets]
    for column in columns:
        if (absent := column.absent).any():
            raise column.error(
                absent, f"no {spec.split} in {name!r} ({absent.sum():,} such rows). Mend or remove them."
            )
    text = pd.Series(as_text(pa.concat_arrays([column.text for column in columns])), name=name)
    if spec.split == "group":
        return frames.factorized(table[name] if columns[0].is_numeric else text)[0]
    if frames.holds_numbers(table[name]) and not spec.time_format:
        return pd.factorize(frames.numbers(table[name]), sort=True)[0]
    text.index = np.concatenate([column.lines for column in columns])
    return times.ranks(text, spec.time_format, " or ".join(sheet.file for sheet in sheets))
