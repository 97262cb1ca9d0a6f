"""One column of a file: whether it holds numbers, and how the file writes them."""

from collections.abc import Callable, Iterable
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
MANY = 20
"""More distinct numbers than this are no categories."""

_SPELLINGS = pa.array(sorted({form for word in MISSING for form in (word, word.lower(), word.upper(), word.title())}))
_GROUPING = " \u00a0\u2009\u202f'’"


def _pattern(decimal: str) -> str:
    other = "," if decimal == "." else "."
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+)"
    return rf"[-+−]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}
NUMBER = f"(?:{PATTERNS['.']}|{PATTERNS[',']})"
_THOUSANDS = r"[-+−]?[1-9]\d{0,2}[.,]\d{3}"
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
    def plain(self) -> Floats | None:
        """The numbers, if all are written as a program writes them."""
        if not self._is_text and not self.missing:
            return np.asarray(self.cells.cast(pa.float64(), safe=False))
        return self._quickly(_cast)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most cells look like numbers, or all but a few words do, or many are amounts of one unit."""
        if (plain := self.plain) is not None:
            return not np.isnan(plain).all()
        cells = self.sample if len(self.sample) > SAMPLE // 4 else self._blanked.drop_null()
        if (like := matches(cells, NUMBERLIKE)).sum() > len(like) / 2:
            return True
        words = cells.filter(~like).unique()
        if len(words) > MANY and matches(words, rf"{NUMBER}\pZ?[\pL°/²³]{{1,8}}").all():
            return len(pc.replace_substring_regex(words, f"^{NUMBER}", "").unique()) == 1
        return len(words) <= 3 and len(cells.filter(like).unique()) > MANY

    @cached_property
    def sample(self) -> Any:
        """Text cells that are not missing, from all over the column."""
        # Even steps could keep time with a pattern in the rows.
        rows = np.random.default_rng(0).choice(len(self.lines), min(SAMPLE, len(self.lines)), replace=False)
        return self._blank(self.text.take(rows)).drop_null()

    @property
    def absent(self) -> Bools:
        """Which cells are missing."""
        if self.plain is not None:
            return np.isnan(self.plain)
        cells = self._blanked if self.is_numeric else self.categories()
        return np.asarray(cells.is_null())

    def categories(self, missing: Iterable[str] = MISSING[:2]) -> Any:
        return _nulled(self.text, pa.array([*missing, *self.missing]))

    def has(self, character: str) -> bool:
        """Whether any cell holds this ASCII character. Arrow keeps all cells' text in one buffer."""
        _, offsets, content = self.text.buffers()
        start, stop = np.frombuffer(offsets, np.int32)[[self.text.offset, self.text.offset + len(self.text)]]
        return bool(stop > start and (np.frombuffer(content, np.uint8)[start:stop] == ord(character)).any())

    def numbers(self, decimal: str) -> Floats:
        """float64, with NaN where a cell is missing."""
        found = self.plain if decimal == "." or not self._is_text else self._plain_with_commas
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
        return bool(pa.types.is_string(self.cells.type))

    @cached_property
    def _blanked(self) -> Any:
        return self._blank(self.text)

    @cached_property
    def _plain_with_commas(self) -> Floats | None:
        if self.has("."):
            return None
        return self._quickly(lambda cells: _cast(_with_points(cells))) if self.has(",") else self.plain

    def _quickly(self, cast: Callable[[Any], Floats | None]) -> Floats | None:
        """Looking for missing cells takes as long as the cast itself, so it is tried without."""
        if cast(head := self._blank(pa.concat_arrays([self.text[:200]]))) is None:
            return None
        found = None if head.null_count or self.missing else cast(self.text)
        return cast(self._blanked) if found is None else found

    def _blank(self, text: Any) -> Any:
        return _nulled(text, pa.concat_arrays([_SPELLINGS, pa.array(self.missing)]) if self.missing else _SPELLINGS)


def decimal_mark(columns: list[Column]) -> str:
    """The mark that some value proves. With no proof, `1.234` is a decimal unless it stands among whole numbers."""
    written = [column for column in columns if column._is_text]
    marked = [column for column in written if column.has(".") or column.has(",")]
    if all(column.plain is not None for column in marked) and not all(map(_could_be_thousands, marked)):
        return "."
    for parts in ([column.sample for column in marked], [column._blanked.drop_null() for column in marked]):
        point, comma = (matches(pa.chunked_array(parts, pa.string()), PATTERNS[mark]) for mark in ".,")
        if (point ^ comma).any():
            return "." if (point & ~comma).sum() >= (comma & ~point).sum() else ","
    for column in marked:
        is_mixed = matches(column.sample, r"-?[1-9]\d*").any() and matches(column.sample, _THOUSANDS).sum() >= 5
        if (unclear := matches(column.text, _THOUSANDS)).any() and (is_mixed or column.has(",")):
            raise column.error(
                unclear,
                f"in {{cell}} the {'comma' if column.has(',') else 'point'} could mark decimals or thousands. "
                "Set `data.decimal` to ',' or '.'.",
            )
    return "."


def _could_be_thousands(column: Column) -> bool:
    return bool(matches(column.sample, PATTERNS[","]).all())


def matches(cells: Any, pattern: str) -> Bools:
    """Which cells match as a whole. A null does."""
    return np.asarray(pc.fill_null(pc.match_substring_regex(cells, f"^(?:{pattern})$"), True))


def is_whole(numbers: Floats) -> bool:
    return bool(float(numbers[0]).is_integer() and (np.isfinite(numbers) & (numbers == np.rint(numbers))).all())


def _nulled(cells: Any, missing: Any) -> Any:
    absent = pc.is_in(cells, missing)
    return pc.if_else(absent, None, cells) if absent.true_count else cells


def _with_points(cells: Any) -> Any:
    valid, offsets, content = cells.buffers()
    swapped = pa.py_buffer(content.to_pybytes().replace(b",", b"."))
    return pa.Array.from_buffers(cells.type, len(cells), [valid, offsets, swapped], offset=cells.offset)


def _cast(cells: Any) -> Floats | None:
    try:
        return np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
