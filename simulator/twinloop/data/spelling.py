"""One category that was typed in several ways: `Oslo`, `OSLO`, `Oslo.`, or with another form of accent or space."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
from pyarrow import compute as pc


def essence(text: str) -> str:
    """What is left without those differences. Case tells short codes apart, such as the genotypes `Aa` and `AA`."""
    plain = " ".join(unicodedata.normalize("NFKC", text).split())
    folded = plain.casefold().removesuffix(".")
    return folded if (len(folded) > 2 and any(map(str.isalpha, folded))) or folded == "no" else plain


def respelled(cells: Any, known: Iterable[str] = ()) -> tuple[Any, dict[str, str]]:
    """The cells with each category in its `known` spelling, or else its most common one; and what was changed."""
    counted = pc.value_counts(cells.drop_null())
    found = sorted(zip(counted.field("values").to_pylist(), counted.field("counts").to_pylist(), strict=True))
    usual: dict[str, str] = {}
    for text in (*known, *(text for text, _ in sorted(found, key=lambda pair: -pair[1]))):
        usual.setdefault(essence(text), text)
    if not (changed := {text: to for text, _ in found if (to := usual[essence(text)]) != text}):
        return cells, changed
    replacements = pa.array(changed.values()).take(pc.index_in(cells, pa.array(list(changed))))
    return pc.coalesce(replacements, cells), changed
