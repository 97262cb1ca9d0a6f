"""Holding rows out."""

import numpy as np

from twinloop.arrays import Ints
from twinloop.data.dataset import Dataset
from twinloop.errors import InputError
from twinloop.streams import stream


def stratified(y: Ints, share: float, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Positions to keep and to hold out: `share` of each class, rounded, but never a class's last row.

    scikit-learn's splitter refuses a class of one row, and takes over a second to import.
    """
    held = np.zeros(len(y), bool)
    for label in np.unique(y):
        members = rng.permutation(np.flatnonzero(y == label))
        held[members[: min(round(share * len(members)), len(members) - 1)]] = True
    return np.flatnonzero(~held), np.flatnonzero(held)


def train_test(dataset: Dataset, share: float, seed: int) -> tuple[Ints, Ints]:
    """The set's own split if it has one, else a seeded, stratified one."""
    if dataset.test_rows:
        cut = len(dataset.y) - dataset.test_rows
        return np.arange(cut), np.arange(cut, len(dataset.y))
    train, test = stratified(dataset.y, share, stream(seed, "split"))
    if not len(test):
        raise InputError(f"data.test_share: {share:g} of {dataset.name} is no row at all. Raise it.")
    return train, test
