"""Rows as Robusta sees them: scaled to [0, 1], shuffled, and cut into halves that validate each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.data.dataset import Dataset
from twinloop.data.splits import folds
from twinloop.streams import stream

type Limit = Floats | np.floating | float

LEAST_ROWS = 4


@dataclass(frozen=True)
class Examples:
    x: Floats
    """(rows, features) float32 in [0, 1]."""
    y: Ints
    classes: int
    cuts: Sequence[tuple[Ints, Ints]] = ()
    """For training rows, which are in random order: pairs of positions to train on and positions to validate on."""


def shuffled(dataset: Dataset, train: Ints, seed: int) -> tuple[Ints, list[tuple[Ints, Ints]]]:
    """The `train` rows in random order, and the cuts of that order, made as the data set says: by time, for one."""
    order = stream(seed, "order").permutation(train)
    place = np.empty(len(dataset.y), np.intp)
    place[order] = np.arange(len(order))
    return order, [(place[fit], place[held]) for fit, held in folds(dataset, train, 2, stream(seed, "validation"))]


def rescaled(x: Floats, low: Limit, high: Limit) -> Floats:
    """As float32, with `low` at 0 and `high` at 1. Values beyond them are clipped, and a constant feature is 0."""
    scaled = x - low
    scaled /= np.where(high > low, high - low, np.inf).astype(x.dtype)
    clipped: Floats = np.clip(scaled, 0, 1, out=scaled).astype(np.float32, copy=False)
    return clipped
