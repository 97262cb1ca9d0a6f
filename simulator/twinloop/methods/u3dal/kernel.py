"""The default second learner: kernel ridge regression, which sees an image by its edges."""

from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from twinloop.arrays import Floats, Ints
from twinloop.methods.u3dal.models import as_images
from twinloop.methods.u3dal.neighbors import Distances

MOST_ROWS = 5000
"""A fit costs rows³, so more are dealt into parts whose answers are averaged."""
DIRECTIONS = 9
EDGE_CELLS = 7
COLOR_CELLS = 8
COLOR_WEIGHT = 0.6


class KernelRidge:
    """Regresses one-hot labels with the kernel exp(−‖a − b‖² / total variance).

    Far from every labeled point, it supports each class by 1 / classes. Its answers sum to 1 but can leave [0, 1].
    """

    def __init__(self, penalty: float) -> None:
        self.penalty = penalty

    def fit(self, x: Floats, y: Ints) -> Self:
        views = _views(x)
        spreads = [float(np.sqrt(view.var(axis=0).sum())) or 1.0 for view, _ in views]
        total = float(np.linalg.norm([weight for _, weight in views]))
        self._scales = [weight / total / spread for (_, weight), spread in zip(views, spreads, strict=True)]
        features, classes = self._features(views), int(y.max()) + 1
        targets = np.eye(classes, dtype=np.float32)[y] - 1 / classes
        count = -(-len(y) // MOST_ROWS)
        self._parts = []
        for first in range(count):
            distances = Distances(rows := features[first::count])
            kernel = _kernel(distances, rows)
            np.fill_diagonal(kernel, 1 + self.penalty)
            factor = cho_factor(kernel.T, overwrite_a=True, check_finite=False)
            self._parts.append((distances, cho_solve(factor, targets[first::count], check_finite=False)))
        return self

    def predict_proba(self, x: Floats) -> Floats:
        features = self._features(_views(x))
        support: Floats = np.mean([_kernel(distances, features) @ weights for distances, weights in self._parts], 0)
        support += 1 / support.shape[1]
        return support

    def _features(self, views: list[tuple[Floats, float]]) -> Floats:
        return np.hstack([view * scale for (view, _), scale in zip(views, self._scales, strict=True)])


def _kernel(distances: Distances, x: Floats) -> Floats:
    kernel = distances(x)
    # Any smaller, and products would be subnormal numbers, which are very slow.
    np.minimum(kernel, 30, out=kernel)
    return np.exp(np.negative(kernel, out=kernel), out=kernel)


def _views(x: Floats) -> list[tuple[Floats, float]]:
    """Blocks of features, each with its weight."""
    if (images := as_images(x)) is None:
        return [(x.reshape(len(x), -1), 1.0)]
    parts = [images[first : first + 64] for first in range(0, len(x), 64)]
    return [(np.vstack([*map(edges, parts)]), 1.0), (np.vstack([*map(colors, parts)]), COLOR_WEIGHT)]


def edges(images: Floats) -> Floats:
    """Histograms of oriented gradients over a grid of cells, as square roots, scaled to length 1 for each image."""
    gray = images @ np.ones(images.shape[3], np.float32)
    down, right = np.gradient(gray, axis=(1, 2))
    direction = np.floor(np.arctan2(down, right) * (DIRECTIONS / np.pi)).astype(np.int32) % DIRECTIONS
    rows, columns = (_cells(side, min(EDGE_CELLS, side // 2)) for side in gray.shape[1:])
    width = (rows[-1] + 1) * (columns[-1] + 1) * DIRECTIONS
    slot = (rows[:, None] * (columns[-1] + 1) + columns) * DIRECTIONS + direction
    slot += np.arange(len(gray))[:, None, None] * width
    strength = np.sqrt(down * down + right * right)
    sums = np.bincount(slot.ravel(), strength.ravel(), len(gray) * width).reshape(len(gray), width)
    histograms: Floats = np.sqrt(sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-12), dtype=np.float32)
    return histograms


def colors(images: Floats) -> Floats:
    """The mean of each channel over a grid of cells."""
    count, height, width, channels = images.shape
    bands = _averaging(height, 1).T @ images.reshape(count, height, -1)
    cells: Floats = bands @ _averaging(width, channels)
    return cells.reshape(count, -1)


@cache
def _averaging(side: int, channels: int) -> Floats:
    """(side × channels, cells × channels)"""
    inside = _cells(side, count := min(COLOR_CELLS, side))[:, None] == np.arange(count)
    return np.kron(inside / inside.sum(axis=0), np.eye(channels)).astype(np.float32)


def _cells(side: int, count: int) -> NDArray[Any]:
    return np.arange(side) * count // side
