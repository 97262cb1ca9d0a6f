"""CSV that is safe to open in a spreadsheet."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?![\d.]+(?:[eE][-+]?\d+)?$).|[\t\r]")


def to_csv(table: pd.DataFrame) -> str:
    """CSV in which no text cell is a formula to a spreadsheet: such a cell gets a leading apostrophe."""

    def defuse(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = table.apply(lambda column: column if column.dtype.kind in "biuf" else column.astype(object).map(defuse))
    return str(safe.rename(columns=defuse).to_csv(index=False, lineterminator="\n"))
