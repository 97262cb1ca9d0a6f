"""Lengths of updates and distances between them: at the speed of float32, and right at any magnitude.

`updates` is (n, parameters) throughout. Every result is float64, unless it is an update itself.
"""

import numpy as np

from twinloop.arrays import Bools, Floats, Ints

COLUMNS = 8192
"""Products are summed over so many coordinates at a time, and those sums in float64."""
CANCELLATION = 1 / 64
"""A squared distance below this share of its two squared lengths has lost too many digits."""
SQUARES = 1e-24, 1e36
"""The squared lengths that float32 holds with room to spare."""


@np.errstate(all="ignore")
def finite(updates: Floats) -> Bools:
    """(n,) which updates hold neither NaN nor infinity."""
    good: Bools = np.isfinite(np.vecdot(updates, updates))
    good[~good] = np.isfinite(updates[~good]).all(axis=1)
    return good


def combine(weights: Floats, updates: Floats) -> Floats:
    """Σ wᵢ·xᵢ, for each row of `weights`. Weighting comes before summing, so a mean of huge updates stays finite."""
    combined: Floats = weights.astype(updates.dtype) @ updates
    return combined


def average(updates: Floats, chosen: Bools | None = None) -> Floats:
    """The mean of all updates, or of those that each row of `chosen` marks."""
    marks = np.ones(len(updates), bool) if chosen is None else chosen
    return combine(marks / marks.sum(axis=-1, keepdims=True), updates)


@np.errstate(all="ignore")
def lengths(updates: Floats) -> Floats:
    """(n,) ‖xᵢ‖."""
    squares: Floats = np.vecdot(updates, updates).astype(np.float64)
    wide = updates[redo := _extreme(squares)].astype(np.float64)
    squares[redo] = np.vecdot(wide, wide)
    return np.sqrt(squares)


def length(vector: Floats) -> float:
    return float(lengths(vector[None])[0])


@np.errstate(all="ignore")
def distances_to(point: Floats, updates: Floats, norms: Floats) -> Floats:
    """(n,) ‖xᵢ − point‖. `norms` is `lengths(updates)`, which a loop computes once."""
    if not point.any():
        return norms
    both = norms**2 + length(point) ** 2
    squares = both - 2 * (updates @ point).astype(np.float64)
    distances: Floats = np.sqrt(squares)
    for row in np.flatnonzero(_extreme(both) | ~(squares >= CANCELLATION * both)):
        distances[row] = length(np.subtract(updates[row], point, dtype=np.float64))
    return distances


@np.errstate(all="ignore")
def squared_distances(updates: Floats) -> Floats:
    """(n, n) ‖xᵢ − xⱼ‖², for finite updates.

    ‖xᵢ‖² + ‖xⱼ‖² − 2·xᵢ·xⱼ takes one matrix product, but it cancels where two updates are nearly equal. Such pairs
    are measured again from an origin that lies among them, and in float64 where float32 is out of range.
    """
    gram = _gram(updates)
    distances, unsure = _from_gram(gram)
    huge, tiny = ~(gram.diagonal() <= SQUARES[1]), gram.diagonal() < SQUARES[0]
    unsure |= huge | huge[:, None] | (tiny & tiny[:, None])
    np.fill_diagonal(unsure, False)
    while unsure.any():
        pivot = unsure.sum(axis=1).argmax()
        group = np.append(pivot, np.flatnonzero(unsure[pivot]))
        origin = updates[pivot].astype(np.float64 if (huge | tiny)[group].any() else updates.dtype)
        again, cancelled = _from_gram(_gram(updates, group, origin))
        pairs = np.ix_(group, group)
        distances[pairs] = np.where(unsure[pairs], again, distances[pairs])
        unsure[pairs] &= cancelled
        unsure[pivot] = unsure[:, pivot] = False
    distances[np.isnan(distances)] = np.inf
    np.fill_diagonal(distances, 0)
    return distances


def nearest_sums(distances: Floats, neighbors: int) -> Floats:
    """(n,) the sum of each update's distances to so many nearest others, and to one at least."""
    sums: Floats = np.sort(distances, axis=1)[:, 1 : max(neighbors, 1) + 1].sum(axis=1)
    return sums


def principal_offsets(updates: Floats) -> Floats:
    """(n,) in proportion to |(xᵢ − mean)·v|, where v is the direction in which the updates vary most."""
    distances = np.minimum(squared_distances(updates), 1e300)
    distances -= distances.mean(axis=0)
    # Centered on both axes, −distances / 2 is the Gram matrix of the centered updates.
    _, vectors = np.linalg.eigh(distances.mean(axis=1, keepdims=True) - distances)
    offsets: Floats = np.abs(vectors[:, -1])
    return offsets


def _gram(updates: Floats, rows: Ints | slice = slice(None), origin: Floats | None = None) -> Floats:
    blocks = (
        updates[rows, first : first + COLUMNS]
        if origin is None
        else updates[rows, first : first + COLUMNS] - origin[first : first + COLUMNS]
        for first in range(0, updates.shape[1], COLUMNS)
    )
    return np.asarray(sum((block @ block.T).astype(np.float64) for block in blocks))


def _from_gram(gram: Floats) -> tuple[Floats, Bools]:
    """Squared distances, and which of them have cancelled."""
    both = gram.diagonal() + gram.diagonal()[:, None]
    distances = both - 2 * gram
    return distances, ~(distances >= CANCELLATION * both)


def _extreme(squares: Floats) -> Bools:
    return ~((squares >= SQUARES[0]) & (squares <= SQUARES[1]))
