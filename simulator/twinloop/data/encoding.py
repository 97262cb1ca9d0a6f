"""Scaling and encoding. Everything is fitted on the training rows alone."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from twinloop.arrays import Floats, Ints
from twinloop.data.dataset import Dataset
from twinloop.data.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

MOST_CATEGORIES = 100
"""Per column. Rarer ones get no feature of their own."""


def encode(dataset: Dataset, train: Ints) -> Rows:
    """All of the set's rows, encoded as its `train` rows dictate.

    Images (arrays of three or more dimensions) are divided by their largest absolute value. Numbers are
    standardized, with the mean where one is missing. Categories are one-hot; a missing cell is a category.
    """
    x, scale = dataset.x, 1.0
    source: NDArray[Any]
    if not isinstance(x, np.ndarray):
        source = _table(x, train)
    elif x.ndim == 2:
        source = _standardized(x, train)
    else:
        source = x.reshape(len(x), -1)
        # Bytes stay bytes until the batch: a quarter of the memory, and quicker to gather.
        if source.dtype != np.uint8:
            source = source.astype(np.float32)
        extreme = max(source.max(axis=1)[train].max(), -float(source.min(axis=1)[train].min()))
        scale = 1 / (float(extreme) or 1)
    shape = x.shape[1:] if isinstance(x, np.ndarray) else source.shape[1:]
    return Rows(np.ascontiguousarray(source), scale, np.arange(len(source)), dataset.y, dataset.classes, shape)


def _standardized(x: NDArray[Any], train: Ints) -> Floats:
    seen = x[train].astype(np.float64)
    known = ~np.isnan(seen)
    counts = np.maximum(known.sum(axis=0), 1)
    mean = seen.sum(axis=0, where=known) / counts
    spread = np.sqrt(np.square(seen - mean).sum(axis=0, where=known) / counts)
    # A constant column can be left with a spread of rounding error.
    spread[spread <= 1e-12 * np.abs(mean)] = np.inf
    scaled: Floats = np.nan_to_num((x - mean) / spread).astype(np.float32)
    return scaled


def _table(table: "pd.DataFrame", train: Ints) -> Floats:
    blocks = []
    for _, column in table.items():
        if column.dtype.kind == "f":
            blocks.append(_standardized(column.to_numpy()[:, None], train))
        else:
            codes = column.factorize(sort=True)[0] + 1
            counts = np.bincount(codes[train])
            common = np.argsort(-counts, kind="stable")[: min(MOST_CATEGORIES, np.count_nonzero(counts))]
            blocks.append((codes[:, None] == np.sort(common)).astype(np.float32))
    return np.hstack(blocks)
