"""Delimited text as people save it, read into a grid of trimmed cells."""

import bz2
import csv
import gzip
import io
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc
from pyarrow import csv as arrow_csv

from twinloop.data.grid import Grid
from twinloop.data.limits import check_size
from twinloop.data.spec import DataSpec
from twinloop.errors import InputError

SAMPLE_LINES = 200
SEPARATORS = ",;\t|"
UNPACKERS: dict[str, Callable[[Any], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_delimited(path: Path, spec: DataSpec, *, one_column: bool = False) -> Grid:
    """Every cell, from the first line that has the table's width."""
    content = _utf8(path, spec.encoding)
    skipped = spec.skip_rows or 0
    head = io.StringIO(content[:1_000_000].decode(errors="ignore"), newline=None)
    lines = [line for line in islice(head, skipped, skipped + SAMPLE_LINES) if line.strip()]
    if not lines:
        raise InputError(f"{path.name} holds no rows.")
    separator = spec.separator or _sniff(lines, one_column)
    if separator == " ":
        content = re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]+", b" ", content))
        lines = [" ".join(line.split()) for line in lines]
    widths = _widths(lines, separator)
    if (width := max(widths, key=lambda width: (widths[width], width))) < 2 and not one_column:
        raise InputError(f"{path.name} seems to have one column only. Set `data.separator`, or `data.skip_rows`.")
    if separator != " " and any(f'{separator} "' in line for line in lines):
        content = _unpadded(content, separator)

    table, odd = _parse(content, separator, width, skipped, path.name)
    numbers = np.delete(np.arange(len(table) + len(odd)), [row.number - skipped - 1 for row in odd]) + skipped + 1
    cells = [pc.utf8_trim_whitespace(column.combine_chunks()) for column in table.columns]
    # The parser lets a quote that is never closed run to the end of the file.
    if len(table) and "\n" in cells[-1][-1].as_py() and not content[-100:].rstrip().endswith(b'"'):
        raise InputError(f"{path.name}, line {numbers[-1]}: a quote is never closed. Close or remove it.")
    top = next((line for row, line in enumerate(numbers) if any(column[row].as_py() for column in cells)), 0)
    for row in odd:
        is_title = row.number < top and row.actual_columns <= max(width // 2, 1) and spec.skip_rows is None
        if row.text.strip(f' \t\x1a"{separator}') and not is_title:
            raise InputError(
                f"{path.name}, line {row.number}: {row.actual_columns} cells where the table has {width}, "
                f"split at {separator!r}. Mend or remove the line, or set `data.separator` or `data.skip_rows`."
            )
    return Grid(path.name, cells, numbers, [] if separator == "," else [f"{separator!r} between cells"])


def _parse(content: bytes, separator: str, width: int, skipped: int, name: str) -> tuple[Any, list[Any]]:
    """The rows of this width, and the others."""
    names = [str(position) for position in range(width)]
    odd: list[arrow_csv.InvalidRow] = []
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(content),
            # Only a single thread knows the line numbers.
            arrow_csv.ReadOptions(column_names=names, skip_rows=skipped, use_threads=False, block_size=1 << 22),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=b'"' in content,
                ignore_empty_lines=False,
                invalid_row_handler=lambda row: odd.append(row) or "skip",  # type: ignore[func-returns-value]
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"{name}: {error}. Look for a quote that is never closed.") from None
    return table, odd


def _unpadded(content: bytes, separator: str) -> bytes:
    """To the parser, a quote that follows a space is not a quote."""
    return re.sub(rb'(?m)(^|%b) *("[^"]*(?:""[^"]*)*")' % re.escape(separator.encode()), rb"\1\2", content)


def _utf8(path: Path, encoding: str) -> bytes:
    try:
        content = _unpacked(path)
        if encoding != "utf-8" or not content.isascii():
            content = content.decode(encoding).replace("\ufeff", "").encode()
        if content[:1000].count(b"\0") > min(len(content), 1000) / 4:
            raise UnicodeError
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding} text. Save it as UTF-8, or set `data.encoding`, such as cp1252 or utf-16."
        ) from None
    except LookupError:
        raise InputError(f"data.encoding: {encoding!r} is not an encoding. Try utf-8, cp1252 or utf-16.") from None
    except EOFError, zlib.error, lzma.LZMAError:
        raise InputError(f"{path.name} is cut short or damaged. Copy it again.") from None
    return content


def _unpacked(path: Path) -> bytes:
    if (unpack := UNPACKERS.get(path.suffix.lower())) is None:
        return path.read_bytes()
    chunks: list[bytes] = []
    with path.open("rb") as packed, unpack(packed) as file:
        while chunk := file.read(1 << 26):
            chunks.append(chunk)
            # Judged by how far the part so far has grown, so that a refusal comes early.
            check_size(sum(map(len, chunks)) * path.stat().st_size / packed.tell(), f"Unpacked, {path.name}")
    return b"".join(chunks)


def _widths(lines: list[str], separator: str) -> Counter[int]:
    """How many rows have each number of cells, as far as the first cell that is too long for Python's reader."""
    widths = Counter[int]()
    with suppress(csv.Error):
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            widths[len(row)] += 1
    return widths or Counter([lines[0].count(separator) + 1])


def _sniff(lines: list[str], one_column: bool) -> str:
    """The separator that gives the most rows one width.

    DuckDB's sniffer settles a tie. Left to itself, it splits at decimal commas below a title, and skips uneven rows.
    """
    usual = [mark for mark in SEPARATORS if sum(mark in line for line in lines) > len(lines) / 4]
    if len(usual) > 1:
        even = {mark: max(rows * (width > 1) for width, rows in _widths(lines, mark).items()) for mark in usual}
        usual = [mark for mark in usual if even[mark] == max(even.values())]
    if len(usual) > 1 and not re.search(r"\D,|,\D", "".join(lines)):
        usual = [mark for mark in usual if mark != ","]
    if len(usual) < 2:
        return usual[0] if usual else "," if one_column else " "
    import duckdb

    with TemporaryDirectory() as folder, duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        sample = Path(folder, "sample.csv")
        sample.write_text("".join(lines), "utf-8")
        try:
            found = database.execute("SELECT Delimiter FROM sniff_csv(?, ignore_errors = true)", [str(sample)])
        except duckdb.Error:
            return usual[0]
        return str(found.fetchall()[0][0])
