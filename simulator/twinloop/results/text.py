"""Numbers and users' text, as they are shown in tables and LaTeX."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "–": "--",
    }
)


def show(value: Any) -> str:
    """A setting's value. A dash stands for 'does not apply'."""
    return "–" if pd.isna(value) else f"{value:.10g}" if isinstance(value, float) else str(value)


def describe(point: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={show(value)}" for key, value in point.items() if not pd.isna(value))


def mean_and_sd(values: pd.Series[Any], column: pd.Series[Any]) -> str:
    """`values` as 'mean ± SD', with the digits that suit the whole column."""
    if (values := values.dropna()).empty:
        return "–"
    if column.dtype.kind not in "biuf":
        return ", ".join(map(str, values.unique()))
    counts = column.dtype.kind in "iu"
    if counts and values.nunique() == 1:
        return f"{values.iloc[0]:,}"
    digits = 0 if column.abs().max() >= 1000 else 1 if counts else 3
    return f"{values.mean():,.{digits}f}" + (f" ± {values.std():,.{digits}f}" if len(values) > 1 else "")


def to_latex(table: pd.DataFrame, text_columns: int) -> str:
    """A booktabs table whose first columns are text and whose others are numbers."""
    lines = [
        " & ".join(str(cell).translate(_LATEX) for cell in row) + r" \\" for row in [table.columns, *table.to_numpy()]
    ]
    layout = "l" * text_columns + "r" * (table.shape[1] - text_columns)
    body = [r"\toprule", lines[0], r"\midrule", *lines[1:], r"\bottomrule"]
    return "\n".join([r"% Needs \usepackage{booktabs}", rf"\begin{{tabular}}{{{layout}}}", *body, "\\end{tabular}\n"])
