"""Delimited text as people save it, read into a grid of trimmed cells."""

import csv
import gzip
import io
import zlib
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from twinloop.data.spec import DataSpec
from twinloop.errors import InputError

SAMPLE_LINES = 200


def read_cells(path: Path, spec: DataSpec) -> pd.DataFrame:
    """Every cell as text, indexed by line number, from the first line that has the table's width."""
    text = _decode(path, spec.encoding)
    lines = list(islice(io.StringIO(text[:4_000_000]), SAMPLE_LINES + (spec.skip_rows or 0)))[spec.skip_rows :]
    if not any(line.strip() for line in lines):
        raise InputError(f"{path.name} holds no rows.")
    separator = spec.separator or _sniff(lines)
    widths = pd.Series([len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if row])
    if (width := int(widths.mode().max())) < 2:
        raise InputError(f"{path.name} seems to have one column only. Set `data.separator`, or `data.skip_rows`.")

    odd: list[arrow_csv.InvalidRow] = []
    names = [str(position) for position in range(width)]
    try:
        parsed = arrow_csv.read_csv(
            pa.py_buffer(text.encode()),
            # Only a single thread knows the line numbers.
            arrow_csv.ReadOptions(column_names=names, skip_rows=spec.skip_rows, use_threads=False, block_size=1 << 24),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=lambda row: odd.append(row) or "skip",  # type: ignore[func-returns-value]
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"{path.name}: {error}. Look for a quote that is never closed.") from None
    cells: pd.DataFrame = parsed.to_pandas()
    first = (spec.skip_rows or 0) + 1
    cells.index = pd.RangeIndex(first, first + len(cells) + len(odd)).difference([row.number for row in odd])
    # A quote that follows a padded separator is not a quote to the parser.
    for name in names:
        cells[name] = cells[name].str.strip().str.replace(r'^"(.*)"$', r"\1", regex=True).str.strip()
    top = cells.ne("").any(axis=1).idxmax()
    for row in odd:
        is_title = row.number < top and row.actual_columns <= max(width // 2, 1) and spec.skip_rows is None
        if row.text.strip(f" \t\x1a{separator}") and not is_title:
            raise InputError(
                f"{path.name}, line {row.number}: {row.actual_columns} cells where the table has {width}, "
                f"split at {separator!r}. Mend or remove the line, or set `data.separator` or `data.skip_rows`."
            )
    return cells


def _decode(path: Path, encoding: str) -> str:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding=encoding) as file:
            return str(file.read()).removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding} text. Save it as UTF-8, or set `data.encoding`, such as cp1252 or utf-16."
        ) from None
    except LookupError:
        raise InputError(f"data.encoding: {encoding!r} is not an encoding. Try utf-8, cp1252 or utf-16.") from None
    except (EOFError, zlib.error):
        raise InputError(f"{path.name} is cut short or damaged. Copy it again.") from None


def _sniff(lines: list[str]) -> str:
    """The separator, by DuckDB's sniffer. Its other guesses go unused, since it skips uneven rows without a word."""
    with TemporaryDirectory() as folder, duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        sample = Path(folder, "sample.csv")
        sample.write_text("".join(line for line in lines if line.strip()), "utf-8")
        try:
            found = database.execute("SELECT Delimiter FROM sniff_csv(?, ignore_errors = true)", [str(sample)])
        except duckdb.Error:
            return ","
        return str(found.fetchall()[0][0])
