"""New rows for a method to be applied to, and the file of results that goes back to the user."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twinloop.data import archives
from twinloop.data.dataset import Dataset, Table
from twinloop.data.loading import reading
from twinloop.data.npz import ARRAYS, read_features
from twinloop.data.spec import DataSpec
from twinloop.errors import InputError


@dataclass(frozen=True, eq=False)
class Unlabeled:
    x: Table
    """Like the data set's `x`."""
    raw: Table
    """Like the data set's `raw`."""
    given: pd.DataFrame
    """A table's own columns, as they were written; `file` for images; `row` for arrays."""

    def __len__(self) -> int:
        return len(self.given)

    def table(self, results: Mapping[str, Any] | pd.DataFrame) -> pd.DataFrame:
        """The given columns, then a value per row of each result. A name that is taken gets a number: `score_2`."""
        added: dict[str, Any] = {}
        taken = {str(name).casefold() for name in self.given.columns}
        for wanted, values in results.items():
            name, number = str(wanted), 1
            while name.casefold() in taken or (number > 1 and name in results):
                name = f"{wanted}_{(number := number + 1)}"
            taken.add(name.casefold())
            added[name] = values.array if isinstance(values, pd.Series) else values
        return pd.concat([self.given, pd.DataFrame(added, self.given.index)], axis=1)

    def to_csv(self, results: Mapping[str, Any] | pd.DataFrame) -> str:
        """`table`, as CSV in which no cell is a formula to a spreadsheet."""
        from twinloop.data.formulas import to_csv

        return to_csv(self.table(results))


def read_unlabeled(path: Path, dataset: Dataset, spec: DataSpec) -> Unlabeled:
    """Rows like those of `dataset`, which was read by `spec`. They may have a label or further columns."""
    with reading([path]):
        if archives.is_collection(path):
            return _images(path, dataset)
        if path.suffix.lower() in ARRAYS:
            return _array(path, dataset)
        return _table(path, dataset, spec)


def _images(path: Path, dataset: Dataset) -> Unlabeled:
    from twinloop.data.images import image_files
    from twinloop.data.pixels import decode

    like = dataset.x
    if not isinstance(like, np.ndarray) or like.ndim < 3 or like.shape[3:] not in ((), (1,), (3,)):
        raise InputError(f"{path.name} is a folder or an archive, but {dataset.name} holds no images. Name a file.")
    if like.dtype != np.uint8 or like.max() < 128:
        raise InputError(f"The pixels of {dataset.name} are not 0 to 255, as an image's are. Give an .npz file.")
    files = [("/".join(parts), content) for parts, content in image_files(path, []).items()]
    x = decode(files, like.shape[1:3], color=like.shape[3:] == (3,))[0].reshape(-1, *like.shape[1:])
    return Unlabeled(x, x, pd.DataFrame({"file": [name for name, _ in files]}))


def _array(path: Path, dataset: Dataset) -> Unlabeled:
    x, like = read_features(path), dataset.x
    if not isinstance(like, np.ndarray):
        raise InputError(f"{dataset.name} is a table, so {path.name} must be a table with the same columns.")
    if x.shape[1:] not in (like.shape[1:], (like[0].size,)):
        raise InputError(f"{path.name} has rows of shape {x.shape[1:]}, but {dataset.name} has {like.shape[1:]}.")
    x = x.reshape(-1, *like.shape[1:])
    return Unlabeled(x, x, pd.DataFrame({"row": np.arange(len(x))}))


def _table(path: Path, dataset: Dataset, spec: DataSpec) -> Unlabeled:
    from twinloop.data.table import read_like

    like = dataset.x
    if not isinstance(like, np.ndarray):
        return Unlabeled(*read_like(path, like, pd.DataFrame(dataset.raw), dataset.label, spec))
    numbers, _, given = read_like(path, None, pd.DataFrame(), dataset.label, spec)
    if numbers.shape[1] != like[0].size:
        raise InputError(
            f"{path.name} has {numbers.shape[1]} columns of numbers, but a row of {dataset.name} has {like[0].size}."
        )
    x = numbers.to_numpy().reshape(-1, *like.shape[1:])
    return Unlabeled(x, x, given)
