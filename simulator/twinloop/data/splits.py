"""Holding rows out: at random, by time or by group, as `data.split` says. All positions are the data set's."""

import numpy as np

from twinloop.arrays import Floats, Ints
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
    """The set's own split if it has one, else a seeded one."""
    rows = np.arange(len(dataset.y))
    if dataset.test_rows:
        return _ordered(dataset, rows[: -dataset.test_rows]), _ordered(dataset, rows[-dataset.test_rows :])
    train, test = hold_out(dataset, rows, share, stream(seed, "split"))
    if not len(test):
        raise InputError(f"data.test_share: {share:g} of {dataset.name} is no row at all. Raise it.")
    if len(np.unique(dataset.y[train])) < min(2, len(dataset.classes)):
        raise InputError(
            f"data.split: by {dataset.split}, the training rows of {dataset.name} have one class only. "
            "Choose another `data.split_by`, or split at random."
        )
    return train, test


def hold_out(dataset: Dataset, rows: Ints, share: float, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """`rows`, cut into those to keep and about `share` to hold out: the latest, whole groups, or some of each class.

    Rows of one time, like those of one group, stay together. A split by time comes in time order.
    """
    rows = _ordered(dataset, rows)
    if dataset.split == "random" or not share:
        kept, held = stratified(dataset.y[rows], share, rng)
        return rows[kept], rows[held]
    is_held = _parts(dataset, rows, np.array([1 - share, share]), rng) == 1
    return rows[~is_held], rows[is_held]


def folds(dataset: Dataset, rows: Ints, count: int, rng: np.random.Generator) -> list[tuple[Ints, Ints]]:
    """`count` pairs of rows to fit on and rows to score.

    Each of `rows` is scored once, except by time: there a fold is fitted on all that came before it, so the
    earliest of count + 1 stretches is never scored.
    """
    rows = _ordered(dataset, rows)
    if dataset.split == "time":
        part = _parts(dataset, rows, np.full(count + 1, 1 / (count + 1)), rng)
        return [(rows[part < fold], rows[part == fold]) for fold in range(1, count + 1)]
    if dataset.split == "group":
        part = _parts(dataset, rows, np.full(count, 1 / count), rng)
    elif len(rows) < count:
        raise InputError(f"{len(rows)} rows of {dataset.name} cannot fill {count} folds.")
    else:
        part = np.empty(len(rows), int)
        part[np.lexsort((rng.permutation(len(rows)), dataset.y[rows]))] = np.arange(len(rows)) % count
    return [(rows[part != fold], rows[part == fold]) for fold in range(count)]


def _ordered(dataset: Dataset, rows: Ints) -> Ints:
    return rows[np.argsort(_keys(dataset, rows), kind="stable")] if dataset.split == "time" else rows


def _keys(dataset: Dataset, rows: Ints) -> Ints:
    return rows if dataset.split_keys is None else dataset.split_keys[rows]


def _parts(dataset: Dataset, rows: Ints, shares: Floats, rng: np.random.Generator) -> Ints:
    """Each row's part. No part is empty, and no time or group is in two."""
    _, unit, sizes = np.unique(_keys(dataset, rows), return_inverse=True, return_counts=True)
    if len(sizes) < len(shares):
        raise InputError(
            f"data.split: {len(rows):,} rows of {dataset.name} must be cut in {len(shares)} by {dataset.split}, but "
            f"they have only {len(sizes)} {dataset.split}{'s' * (len(sizes) > 1)}. Choose a finer `data.split_by`."
        )
    if dataset.split == "time":
        return _stretches(sizes, shares)[unit]
    order: Ints = rng.permutation(len(sizes))
    # Groups that have one class each would otherwise leave a class out of a part by chance.
    label = np.zeros(len(sizes), int)
    label[unit] = dataset.y[rows]
    if (label[unit] == dataset.y[rows]).all():
        order = _interleaved(order, label[order])
    part = np.empty(len(sizes), int)
    part[order] = _stretches(sizes[order], shares)
    return part[unit]


def _interleaved(items: Ints, labels: Ints) -> Ints:
    """`items`, with those of each label spread evenly from the first to the last."""
    place = np.empty(len(items))
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        place[members] = (np.arange(len(members)) + 0.5) / len(members)
    return items[np.argsort(place, kind="stable")]


def _stretches(sizes: Ints, shares: Floats) -> Ints:
    """Each unit's part, where parts are runs of units, cut as near to `shares` of all rows as the units allow."""
    middles = np.cumsum(sizes) - sizes / 2
    cuts = np.searchsorted(middles, np.cumsum(shares)[:-1] * sizes.sum(), side="right")
    steps = np.arange(1, len(shares))
    cuts = np.maximum.accumulate(np.clip(cuts - steps, 0, len(sizes) - len(shares))) + steps
    return np.searchsorted(cuts, np.arange(len(sizes)), side="right")
