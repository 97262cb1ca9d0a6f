"""Generated sets of known intrinsic dimension: seven of vectors, and one of images whose classes differ in it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from twinloop.arrays import Floats
from twinloop.data.dataset import Dataset
from twinloop.streams import stream

ROWS = 3000
IMAGES = "manifold-images"
IMAGES_PER_CLASS = 1500
IMAGE_DIMENSIONS = {"a": 1, "b": 2, "c": 3, "d": 5, "e": 7, "f": 9}
SIDE = 20


def _flat(rng: np.random.Generator, dimension: int, narrowest: float = 1) -> Floats:
    return rng.normal(size=(ROWS, dimension)) * np.geomspace(1, narrowest, dimension)


def _roll(rng: np.random.Generator, dimension: int) -> Floats:
    angle = rng.uniform(1.5 * np.pi, 4.5 * np.pi, ROWS)
    return np.column_stack([angle * np.cos(angle), angle * np.sin(angle), rng.uniform(0, 21, (ROWS, dimension - 1))])


def _sphere(rng: np.random.Generator, dimension: int) -> Floats:
    points = rng.normal(size=(ROWS, dimension + 1))
    on_sphere: Floats = points / np.linalg.norm(points, axis=1, keepdims=True)
    return on_sphere


def _waves(rng: np.random.Generator, dimension: int, frequency: float) -> Floats:
    """A cube, bent by the sine and the cosine of 3 × dimension random projections."""
    directions = rng.normal(size=(dimension, 3 * dimension))
    phases = rng.uniform(-1, 1, (ROWS, dimension)) @ (frequency * directions / np.linalg.norm(directions, axis=0))
    return np.hstack([np.sin(phases), np.cos(phases)])


@dataclass(frozen=True)
class Vectors:
    shape: str
    points: Callable[[np.random.Generator, int], Floats]
    dimension: int
    features: int
    noise: float
    """The noise's standard deviation, as a share of that of an average feature."""


VECTORS = {
    "manifold-1": Vectors("Flat", _flat, 3, 20, 0.01),
    "manifold-2": Vectors("Flat", _flat, 12, 50, 0.5),
    "manifold-3": Vectors("Flat with uneven axes", partial(_flat, narrowest=0.03), 8, 40, 0.02),
    "manifold-4": Vectors("Swiss roll", _roll, 2, 16, 0.03),
    "manifold-5": Vectors("Sphere", _sphere, 4, 24, 0.05),
    "manifold-6": Vectors("Gently curved", partial(_waves, frequency=1), 10, 80, 0.1),
    "manifold-7": Vectors("Strongly curved", partial(_waves, frequency=2.5), 5, 64, 0.05),
}
SETS = {
    **{
        name: f"{item.shape}: dimension {item.dimension} in {item.features} features, noise {item.noise:g}"
        for name, item in VECTORS.items()
    },
    IMAGES: f"Six classes of {SIDE} × {SIDE} images, of dimension {', '.join(map(str, IMAGE_DIMENSIONS.values()))}",
}


def known_dimension(name: str | None, label: str | None = None) -> int | None:
    """The dimension of a generated set, or of one of its classes."""
    if name == IMAGES:
        return IMAGE_DIMENSIONS.get(label or "")
    return VECTORS[name].dimension if name in VECTORS else None


def generate(name: str, seed: int) -> Dataset:
    rng = stream(seed, name)
    if name == IMAGES:
        images = np.concatenate([_spots(rng, dimension) for dimension in IMAGE_DIMENSIONS.values()])
        y = np.arange(len(images)) // IMAGES_PER_CLASS
        return Dataset(name, images, y, tuple(IMAGE_DIMENSIONS))
    item = VECTORS[name]
    points = item.points(rng, item.dimension)
    x = points @ np.linalg.qr(rng.normal(size=(item.features, points.shape[1])))[0].T
    x = x / np.sqrt(x.var(axis=0).mean()) + item.noise * rng.normal(size=x.shape)
    return Dataset(name, x, np.zeros(ROWS, int), ("all",))


def _spots(rng: np.random.Generator, dimension: int) -> Floats:
    """Three bright spots on gray. Of their nine numbers (row, column and brightness), the first so many vary."""
    factors = np.zeros((IMAGES_PER_CLASS, 9))
    factors[:, :dimension] = rng.uniform(-1, 1, (IMAGES_PER_CLASS, dimension))
    spots = np.array([[5.5, 5.5, 0.45], [5.5, 13.5, 0.45], [13.5, 9.5, 0.45]])
    row, column, brightness = (spots + factors.reshape(-1, 3, 3) * [2, 2, 0.25]).transpose(2, 0, 1)[..., None, None]
    down, across = np.indices((SIDE, SIDE))
    glow = brightness * np.exp(-((down - row) ** 2 + (across - column) ** 2) / (2 * 2.2**2))
    noise = 0.01 * rng.normal(size=(IMAGES_PER_CLASS, SIDE, SIDE))
    images: Floats = np.clip(0.15 + glow.sum(axis=1) + noise, 0, 1).astype(np.float32)
    return images
