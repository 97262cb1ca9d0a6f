"""Which rows play which part: the initial set, the stream, the independent model's rows and the test stream."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from twinloop.arrays import Bools, Ints
from twinloop.data.dataset import Dataset
from twinloop.data.splits import train_test
from twinloop.errors import InputError, brief
from twinloop.methods.u3dal.anomalies import HeldOutClass, Independent, Listed
from twinloop.methods.u3dal.points import Points, joined
from twinloop.streams import stream

if TYPE_CHECKING:
    from twinloop.methods.u3dal.config import Config

PAPER_INITIAL = 1000
PAPER_LENGTH = 8000
MOST_INDEPENDENT_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class World:
    """The data set's rows, and then the user's anomalies."""

    points: Points
    y: Ints
    classes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Cast:
    """Positions in the world, in their order of arrival."""

    independent: Ints
    initial: Ints
    stream: Ints
    test: Ints
    foreign: Bools
    """For each test row, whether it comes from outside the problem: a held-out class, or the user's anomalies."""
    budget: int


def points_of(config: Config, rows: Any) -> Points:
    """`rows` is a Dataset or an Unlabeled."""
    needs_raw = (config.model.takes_raw or config.second_model.takes_raw) and rows.raw is not rows.x
    return Points(rows.x, rows.raw if needs_raw else None)


def gather(config: Config, dataset: Dataset) -> World:
    if not isinstance(config.anomalies, Listed):
        return World(points_of(config, dataset), dataset.y, dataset.classes)
    rows, names = config.anomalies.read(dataset, config.data)
    positions = {name: position for position, name in enumerate(dict.fromkeys([*dataset.classes, *names]))}
    y = np.concatenate([dataset.y, [positions[name] for name in names]])
    return World(joined([points_of(config, dataset), points_of(config, rows)]), y, tuple(positions))


def cast(config: Config, dataset: Dataset, world: World) -> Cast:
    rng, anomalies, y = stream(config.seed, "cast"), config.anomalies, world.y
    train, test = train_test(dataset, config.data.test_share, config.seed)
    added: Ints = np.arange(len(dataset.y), len(y))
    if dataset.split != "time":
        train, test = rng.permutation(train), rng.permutation(test)
    held = anomalies.positions(dataset) if isinstance(anomalies, HeldOutClass) else []
    train = train[~np.isin(y[train], held)]
    if isinstance(anomalies, Listed) and anomalies.shared_classes:
        shared = np.intersect1d(dataset.y, y[added])
        train, test, added = (rows[np.isin(y[rows], shared)] for rows in (train, test, added))
    if len(left := np.unique(y[train])) < 2:
        names = brief(world.classes[position] for position in left) or "none"
        raise InputError(f"anomalies: this leaves fewer than two classes to learn ({names}). Use `independent`.")
    test = np.insert(test, rng.integers(len(test) + 1, size=len(added)), rng.permutation(added))

    initial, length, budget = _sizes(config, len(train) - len(train) // 5 * isinstance(anomalies, Independent))
    start = len(train) - initial - length
    if dataset.split != "time":
        # A rare class could be absent from the initial set by chance.
        firsts = np.unique(y[train], return_index=True)[1][:initial]
        train = np.insert(np.delete(train, firsts), min(start, len(train) - len(firsts)), train[firsts])
    if len(np.unique(y[train[start : start + initial]])) < 2:
        raise InputError(f"stream.initial: the first {initial:,} rows have one class only. Raise it.")
    return Cast(
        train[:start][-MOST_INDEPENDENT_ROWS:],
        train[start : start + initial],
        train[start + initial :],
        test,
        np.isin(y[test], held) | (test >= len(dataset.y)),
        budget,
    )


def _sizes(config: Config, rows: int) -> tuple[int, int, int]:
    """The initial set, the stream and the budget, out of so many training rows."""
    given = config.stream
    initial = given.initial or min(PAPER_INITIAL, max(rows // 8, 10))
    length = given.length or min(PAPER_LENGTH, max(rows - initial, 1))
    if initial + length > rows:
        aside = " (a fifth is kept for the independent model)" * isinstance(config.anomalies, Independent)
        raise InputError(
            f"stream: {initial:,} initial rows and a stream of {length:,} need more than the {rows:,} training rows"
            f"{aside}. Lower stream.initial or stream.length."
        )
    budget = min(3 * initial, length // 2) if given.budget is None else given.budget
    if budget > length:
        raise InputError(f"stream.budget: {budget:,} labels cannot come from a stream of {length:,}. Lower it.")
    return initial, length, budget
