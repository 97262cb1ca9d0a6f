"""A Parquet file, whose columns have names and types of their own."""

from json import JSONDecodeError
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc
from pyarrow import parquet

from twinloop.data.column import Column
from twinloop.data.grid import Sheet
from twinloop.data.limits import check_size
from twinloop.data.spec import DataSpec
from twinloop.errors import InputError


def read_parquet(path: Path, spec: DataSpec) -> Sheet:
    try:
        with parquet.ParquetFile(path) as file:
            layout = file.metadata
            stored_size = sum(layout.row_group(group).total_byte_size for group in range(layout.num_row_groups))
            check_size(max(stored_size, layout.num_rows * layout.num_columns * 8), f"Unpacked, {path.name}")
            table = file.read()
        table.validate(full=True)
        from_pandas = table.schema.pandas_metadata or {}
    except (pa.ArrowException, UnicodeError, JSONDecodeError) as error:
        raise InputError(f"{path.name} cannot be read as Parquet ({error}). Copy it again.") from None
    if not table.num_rows:
        raise InputError(f"{path.name} holds no rows.")
    if len(set(table.column_names)) < table.num_columns:
        raise InputError(f"{path.name} has two columns of one name. Rename one.")
    index = [name for name in from_pandas.get("index_columns", ()) if isinstance(name, str)]
    # pandas stores its index last, where the label is looked for.
    named = [name for name in index if not name.startswith("__index_level_")]
    table = table.select([*named, *(name for name in table.column_names if name not in index)])
    lines = np.arange(table.num_rows) + 1
    columns = {
        name: Column(path.name, name, _cells(table[name].combine_chunks()), lines, spec.missing)
        for name in table.column_names
    }
    stored = table.to_pandas(ignore_metadata=bool(index), split_blocks=True).rename(columns=str)
    return Sheet(path.name, columns, [], stored)


def _cells(column: Any) -> Any:
    """Numbers as they are, and the rest as the text that a CSV file would hold. Lists and bytes count as missing."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return column
    if pa.types.is_boolean(kind):
        column = pc.if_else(column, "True", "False")
    try:
        column = column.cast(pa.string())
    except pa.ArrowException:
        column = pa.nulls(len(column), pa.string())
    return pc.utf8_trim_whitespace(pc.fill_null(column, ""))
