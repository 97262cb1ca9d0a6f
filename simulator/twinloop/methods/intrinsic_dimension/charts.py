"""Local autoencoders in closed form: in each neighborhood, a linear encoder and a quadratic decoder.

One global network cannot flatten a sphere or a loop, and seldom unrolls a roll. A small patch of any of them is a
bent disc, which such a chart reconstructs once its code is as long as the dimension.
"""

from dataclasses import dataclass

import numpy as np

from twinloop.arrays import Floats, Ints

LARGEST_CODE = 32
HELD_OUT = 5
"""Every fifth row of a neighborhood is held out, the one at its center first."""
ROWS_PER_SCALE = 4000
MOST_CHARTS = 200


@dataclass(frozen=True)
class Charts:
    """What held-out rows have left at latent sizes 0, 1, 2 and so on: (sizes, charts)."""

    errors: Floats
    """The squared error."""
    leads: Floats
    """The part of it along the direction that the code would take in next."""

    def falls(self) -> Floats:
        """For sizes 1, 2 and so on: what that size's direction held, over what the next one holds.

        The figures are high quantiles, so that a knee must hold in most charts, not in the thinnest half.
        """
        typical: Floats = np.quantile(self.leads, 0.8, axis=1)
        typical = np.maximum(typical, 1e-12 * typical.max() + 1e-300)
        falls: Floats = typical[:-1] / typical[1:]
        return falls


def neighborhoods(x: Floats) -> Ints:
    """Around each of the first rows, all rows from the nearest to the furthest: (charts, rows)."""
    centers = x[:MOST_CHARTS]
    return np.argsort(np.square(x).sum(axis=1) - 2 * centers @ x.T, axis=1)


def fit_charts(x: Floats, nearest: Ints, rows: int) -> Charts:
    """Fit charts to neighborhoods of so many rows, all at once.

    The code grows by the strongest direction that is not yet reconstructed. The decoder then regresses on the new
    coordinate and its products with the earlier ones, made orthonormal over the training rows so that no earlier
    coefficient changes.
    """
    held = -(-rows // HELD_OUT)
    order = np.argsort(np.arange(rows) % HELD_OUT > 0, kind="stable")
    points = x[nearest[: max(ROWS_PER_SCALE // rows, 4), order]]
    points = points - points[:, held:].mean(axis=1, keepdims=True)
    # A quadratic in k coordinates has (k + 1)(k + 2) / 2 coefficients, which must not use up the training rows.
    sizes = [k for k in range(min(x.shape[1], LARGEST_CODE + 1)) if (k + 1) * (k + 2) <= 1.5 * (rows - held)]
    left, code = points.copy(), points[..., :0]
    basis = np.full((len(points), rows, 1), (rows - held) ** -0.5)
    errors, leads = [], []
    for size in sizes:
        direction = _strongest(left[:, held:])
        errors.append(np.square(left[:, :held]).sum(axis=2).mean(axis=1))
        leads.append(np.square(left[:, :held] @ direction).mean(axis=(1, 2)))
        if size < sizes[-1]:
            coordinate = _unit(points @ direction, held)
            code = np.concatenate([code, coordinate], axis=2)
            terms = _unit(np.concatenate([coordinate, coordinate * code], axis=2), held)
            terms -= basis @ (basis[:, held:].mT @ terms[:, held:])
            gram = terms[:, held:].mT @ terms[:, held:] + 1e-9 * np.eye(size + 2)
            terms = terms @ np.linalg.inv(np.linalg.cholesky(gram)).mT
            left -= terms @ (terms[:, held:].mT @ left[:, held:])
            basis = np.concatenate([basis, terms], axis=2)
    return Charts(np.array(errors), np.array(leads))


def _unit(columns: Floats, held: int) -> Floats:
    scaled: Floats = columns / np.maximum(np.linalg.norm(columns[:, held:], axis=1, keepdims=True), 1e-150)
    return scaled


def _strongest(points: Floats) -> Floats:
    """Each chart's first principal direction, (charts, features, 1), by power iteration from its longest row."""
    direction = points[np.arange(len(points)), np.square(points).sum(axis=2).argmax(axis=1), :, None]
    for _ in range(12):
        direction = points.mT @ (points @ _unit(direction, 0))
    return _unit(direction, 0)
