"""The label column of a table, as classes."""

import numpy as np
import pandas as pd
import pyarrow as pa

from twinloop.arrays import Ints
from twinloop.data.column import Column, matches
from twinloop.data.spelling import essence
from twinloop.errors import InputError, brief

WHOLE = r"[-+]?\d+([.,]0*)?"


def read_labels(columns: list[Column], notes: list[str]) -> tuple[Ints, tuple[str, ...]]:
    """Each row's class and the classes' names, from the training file's column and any test file's."""
    for column in columns:
        if (absent := column.absent).any():
            raise column.error(
                absent,
                f"no label in {column.name!r} ({absent.sum():,} such rows). "
                "Label or remove them, or name another column in `data.label`.",
            )
    coded = pa.concat_arrays([column.text for column in columns]).dictionary_encode()
    written, rows = pd.Index(coded.dictionary.to_pandas()), np.asarray(coded.indices)
    if matches(coded.dictionary, WHOLE).all():
        # 1 and 1.0 are one class, and 10 comes after 9.
        positions, values = written.str.replace(",", ".").astype(float).factorize(sort=True)
        return positions[rows], tuple(f"{value:.0f}" for value in values)
    # Classes are numbered as they first appear, so the training file's come first.
    trained = written[: rows[: len(columns[0].lines)].max() + 1]
    # The test file of UCI's Adult ends each row with a full stop.
    if (stopped := ~written.isin(trained) & written.str.removesuffix(".").isin(trained)).any():
        notes.append(
            f"{columns[-1].file}: took the classes {brief(map(repr, written[stopped]))} without the full stop."
        )
        written = written.where(~stopped, written.str.removesuffix("."))
    positions, names = written.str.normalize("NFC").factorize(sort=True)
    if len(twice := names[names.map(essence).duplicated(keep=False)]):
        raise InputError(
            f"{columns[0].file}: the classes {brief(map(repr, twice))} differ only in case or form. Spell them alike."
        )
    return positions[rows], tuple(names)
