"""From a grid of text cells to named columns: the title, the header and the empty rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from twinloop.arrays import Ints
from twinloop.data.column import MISSING, NUMBERLIKE, Column, matches
from twinloop.data.spec import DataSpec
from twinloop.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Grid:
    file: str
    cells: list[Any]
    """An Arrow array of trimmed text per column."""
    lines: Ints
    """Each row's number in the file."""
    form: list[str] = field(default_factory=list)
    """How the file was read, where that is not the usual way."""


@dataclass(frozen=True)
class Sheet:
    file: str
    columns: dict[str, Column]
    form: list[str]
    stored: pd.DataFrame | None = None
    """The table as pandas reads it, where the file has types of its own."""


Layouts = Sequence[Sequence[str]]
"""The column names that a further file may have: those of the data set, with or without the label."""


def to_sheet(grid: Grid, spec: DataSpec, layouts: Layouts = ()) -> Sheet:
    filled = np.array([np.asarray(pc.binary_length(cells)) > 0 for cells in grid.cells])
    counts = filled.sum(axis=0)
    if not (rows := counts > 0).any():
        raise InputError(f"{grid.file} holds no rows.")
    # A spreadsheet pads a title to the table's width.
    wide = counts > max(np.median(counts[rows]) // 2, 1)
    top = int(wide.argmax() if spec.skip_rows is None and wide.any() else rows.argmax())
    has_header = _has_header(grid, top, spec, layouts) if spec.header is None else spec.header
    if not has_header:
        top = int(np.argmax(counts > 1)) if top > rows.argmax() else top
    rows[:top] = False

    used = (filled & rows).sum(axis=1) > 0
    if not has_header:
        used[used.argmax() : len(used) - used[::-1].argmax()] = True
        used |= any(len(layout) == len(used) for layout in layouts)
    cells = [grid.cells[position] for position in np.flatnonzero(used)]
    form = list(grid.form)
    if has_header:
        names = _names(cells, top, grid)
        # Files that were joined end to end repeat their header.
        for row in np.flatnonzero(np.asarray(pc.equal(cells[-1], cells[-1][top]))):
            rows[row] &= any(column[row] != column[top] for column in cells)
        form += [f"the header on line {grid.lines[top]}"] * int(grid.lines[top] > 1)
    else:
        numbered = [f"column{position + 1}" for position in range(len(cells))]
        names = list(next((layout for layout in layouts if len(layout) == len(cells)), numbered))
        form += ["no header", *[f"the first row on line {grid.lines[top]}"] * int(grid.lines[top] > 1)]
    if not len(kept := np.flatnonzero(rows)):
        raise InputError(f"{grid.file} holds no rows below its header.")
    is_run, lines = kept[-1] - kept[0] == len(kept) - 1, grid.lines[kept]
    columns = {
        name: Column(
            grid.file, name, column[kept[0] : kept[-1] + 1] if is_run else column.take(kept), lines, spec.missing
        )
        for name, column in zip(names, cells, strict=True)
    }
    return Sheet(grid.file, columns, form)


def _names(cells: list[Any], top: int, grid: Grid) -> list[str]:
    names = [column[top].as_py() or f"Unnamed: {position}" for position, column in enumerate(cells)]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(
            f"{grid.file}, line {grid.lines[top]}: two columns are named {twice!r}. Rename one, "
            "or set `data.header: false` or `data.skip_rows` if this is not the header."
        )
    return names


def _has_header(grid: Grid, top: int, spec: DataSpec, layouts: Layouts) -> bool:
    first = [cells[top].as_py() for cells in grid.cells]
    named = [cell for cell in first if cell]
    if spec.label in first or (len(named) > 2 and named == [str(position) for position in range(len(named))]):
        return True
    if layouts and len(set(first) & set(layouts[0])) >= min(len(named), len(layouts[0])) / 2:
        return True
    below = slice(top + 1, top + 1001)
    is_number = matches(pa.array(first), NUMBERLIKE)
    over_numbers, recurs = [], []
    for position in np.flatnonzero(~is_number):
        body = Column(grid.file, "", grid.cells[position][below], grid.lines[below], spec.missing)
        if (cell := first[position]).lower() in (word.lower() for word in (*MISSING, *spec.missing)):
            continue
        if body.is_numeric:
            over_numbers.append(position)
            if not is_number.any():
                return True
        elif len(body.cells.unique()) <= len(body.cells) / 2:
            recurs.append(pc.index(grid.cells[position][top + 1 :], cell).as_py() >= 0)
    if sum(recurs) > len(recurs) / 2 or (is_number.any() and not (recurs or over_numbers)):
        return False
    # Columns may be named by numbers, such as years, but one word amid numbers may as well be a spoiled cell.
    is_spoiled = len(over_numbers) == 1 and 0 < over_numbers[0] < len(first) - 1 and not recurs
    if not is_number.any() or (over_numbers and not is_spoiled):
        return True
    if any(recurs):
        return False
    raise InputError(f"{grid.file}, line {grid.lines[top]}: this could be a header or a row. Set `data.header`.")
