"""A sheet of an Excel workbook, read into a grid of trimmed cells."""

import warnings
import zlib
from contextlib import closing
from datetime import datetime, time
from itertools import zip_longest
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import openpyxl
import pyarrow as pa

from twinloop.data.grid import Grid
from twinloop.data.limits import check_size
from twinloop.data.spec import DataSpec
from twinloop.errors import InputError, brief, suggest


def read_excel(path: Path, spec: DataSpec) -> Grid:
    """Formulas count by the values that were saved with them."""
    try:
        with ZipFile(path) as archive:
            check_size(sum(item.file_size for item in archive.infolist()), f"Unpacked, {path.name}")
        with (
            # It warns of styles and extensions, which hold no data.
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book,
        ):
            sheet = _chosen(book, spec.sheet, path.name)
            first = (spec.skip_rows or 0) + 1
            rows = list(sheet.iter_rows(min_row=first, values_only=True))
    except InputError:
        raise
    except BadZipFile, KeyError, ValueError, TypeError, SyntaxError, RuntimeError, EOFError, zlib.error:
        raise InputError(f"{path.name} is damaged, locked or no workbook. Save it again as .xlsx or as CSV.") from None
    if not (cells := [pa.array(map(_text, column), pa.string()) for column in zip_longest(*rows)]):
        raise InputError(f"{path.name} holds no rows.")
    form = [f"the sheet {sheet.title!r}"] if len(book.sheetnames) > 1 else []
    return Grid(path.name, cells, np.arange(len(rows)) + first, form)


def _chosen(book: Any, wanted: str | None, name: str) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        # Some programs store a wrong size, and rows beyond it would be lost.
        sheet.reset_dimensions()
    if len(sheets) == 1:
        return book.worksheets[0]
    if wanted is not None:
        if wanted not in sheets:
            raise InputError(f"data.sheet: {name} has no sheet {wanted!r}. {suggest(wanted, sheets)}")
        return sheets[wanted]
    tables = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible" and _holds_table(sheet)]
    if len(tables) > 1:
        raise InputError(f"{name} has tables in several sheets: {brief(tables)}. Name one in `data.sheet`.")
    return sheets[tables[0]] if tables else book.worksheets[0]


def _holds_table(sheet: Any) -> bool:
    rows = sheet.iter_rows(max_row=50, values_only=True)
    return sum(len(row) - row.count(None) > 1 for row in rows) > 2


def _text(value: Any) -> str:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return "" if value is None else str(value).strip()
