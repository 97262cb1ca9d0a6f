"""One column of a file: whether it holds numbers, and how the file writes them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from twinloop.arrays import Bools, Floats, Ints
from twinloop.errors import InputError

MISSING = ("", "?", "NA", "N/A", "NaN", "Null", "None", "#N/A", "<NA>", "-", "--", "–", "—", ".", "\\N")
"""In a column of numbers. Among categories, only the first two mean that a cell is missing."""
SAMPLE = 2000

_SPELLINGS = pa.array(sorted({form for word in MISSING for form in (word, word.lower(), word.upper(), word.title())}))
_GROUPING = " \u00a0\u2009\u202f'’"


def _pattern(decimal: str) -> str:
    other = "," if decimal == "." else "."
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+)"
    return rf"[-+−]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}
NUMBER = f"(?:{PATTERNS['.']}|{PATTERNS[',']})"
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF)"
NUMBERLIKE = (
    rf"['<>]?[-+−(]?{_CURRENCY}?\pZ?(?:{NUMBER}|\d+(?:,\d+)+(?:\.\d+)?)\pZ?(?:{_CURRENCY}|%)?[-)]?"
    r"|[-+]?(?i:inf|infinity)"
)
"""Also with a currency, a percent sign or an accountant's brackets."""


@dataclass(frozen=True, eq=False)
class Column:
    file: str
    name: str
    cells: Any
    """An Arrow array of trimmed text without nulls, or of numbers where the file has types."""
    lines: Ints
    missing: tuple[str, ...] = ()
    """The user's further spellings of a missing value."""

    @cached_property
    def text(self) -> Any:
        return self.cells if self._is_text else pc.fill_null(self.cells.cast(pa.string()), "")

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most cells look like numbers, or all but a few words do."""
        if (plain := self.plain) is not None:
            return not np.isnan(plain).all()
        for cells in (self.sample, self._blanked.drop_null()):
            if not (like := matches(cells, NUMBERLIKE)).any() and len(like) > SAMPLE // 2:
                return False
            if like.sum() > len(like) / 2 and (len(like) > SAMPLE // 2 or cells is not self.sample):
                return True
        return bool(len(cells.filter(~like).unique()) <= 3 and len(cells.filter(like).unique()) > 20)

    @cached_property
    def sample(self) -> Any:
        """Text cells that are not missing, from all over the column."""
        return self._blank(self.text.take(np.arange(0, len(self.lines), len(self.lines) // SAMPLE + 1))).drop_null()

    @property
    def absent(self) -> Bools:
        """Which cells are missing."""
        cells = self._blanked if self.is_numeric else self.categories()
        return np.asarray(cells.is_null())

    def categories(self, missing: Iterable[str] = MISSING[:2]) -> Any:
        return pc.if_else(pc.is_in(self.text, pa.array([*missing, *self.missing])), None, self.text)

    def numbers(self, decimal: str) -> Floats:
        """float64, with NaN where a cell is missing."""
        found = self.plain if decimal == "." or not self._is_text else None
        if found is None and decimal == "," and not contains(self._blanked, "."):
            found = _cast(pc.replace_substring(self._blanked, ",", "."))
        if found is None:
            if (bad := ~matches(self._blanked, PATTERNS[decimal])).any():
                raise self._not_a_number(bad, decimal)
            digits = pc.replace_substring_regex(self._blanked, f"[{',' if decimal == '.' else '.'}{_GROUPING}+]", "")
            found = np.asarray(pc.replace_substring(pc.replace_substring(digits, ",", "."), "−", "-").cast("double"))
        if (bad := np.isinf(found)).any():
            raise self._not_a_number(bad, decimal)
        return found

    def error(self, where: Bools, message: str) -> InputError:
        """An error at the first of these cells, which `{cell}` in the message stands for."""
        first = int(where.argmax())
        cell = repr(self.text[first].as_py()[:60])
        return InputError(f"{self.file}, line {self.lines[first]}: {message.replace('{cell}', cell)}")

    def _not_a_number(self, where: Bools, decimal: str) -> InputError:
        return self.error(
            where,
            f"the column {self.name!r} holds numbers, but {{cell}} is not a plain one with {decimal!r} for decimals. "
            "Mend it, list it in `data.missing`, set `data.decimal`, or list the column in `data.categorical` or "
            "`data.ignore`.",
        )

    @property
    def _is_text(self) -> bool:
        return bool(pa.types.is_string(self.cells.type) or pa.types.is_large_string(self.cells.type))

    @cached_property
    def _blanked(self) -> Any:
        return self._blank(self.text)

    def _blank(self, text: Any) -> Any:
        absent = pc.is_in(text, pa.concat_arrays([_SPELLINGS, pa.array(self.missing)]) if self.missing else _SPELLINGS)
        return pc.if_else(absent, None, text) if pc.any(absent).as_py() else text

    @cached_property
    def plain(self) -> Floats | None:
        """The numbers, if all are written as a program writes them."""
        if not self._is_text and not self.missing:
            return np.asarray(self.cells.cast(pa.float64(), safe=False))
        quick = None if self.missing else _cast(self.cells)
        return _cast(self._blanked) if quick is None else quick


def decimal_mark(columns: list[Column]) -> str:
    """The mark that some value proves. `1.234` alone is a decimal; `1,234` alone could be either."""
    written = [column for column in columns if column._is_text]
    if not (with_commas := [column for column in written if column.plain is None and contains(column.text, ",")]):
        return "."
    for parts in ([column.sample for column in written], [column._blanked.drop_null() for column in written]):
        point, comma = (matches(pa.concat_arrays(parts), PATTERNS[mark]) for mark in ".,")
        if (point ^ comma).any():
            return "." if (point & ~comma).sum() >= (comma & ~point).sum() else ","
    for column in with_commas:
        if (unclear := matches(column.text, r"[-+−]?\d+,\d+")).any():
            raise column.error(
                unclear, "in {cell} the comma could mark decimals or thousands. Set `data.decimal` to ',' or '.'."
            )
    return "."


def matches(cells: Any, pattern: str) -> Bools:
    """Which cells match as a whole. A null does."""
    return np.asarray(pc.fill_null(pc.match_substring_regex(cells, f"^(?:{pattern})$"), True))


def contains(cells: Any, character: str) -> bool:
    return bool(pc.any(pc.match_substring(cells, character)).as_py())


def _cast(cells: Any) -> Floats | None:
    try:
        # Arrow goes on to the end after a failure, and slowly.
        cells[:200].cast(pa.float64())
        return np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
