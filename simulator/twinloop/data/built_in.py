"""The sets that need no download."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from twinloop.arrays import Floats
from twinloop.data import manifolds
from twinloop.data.dataset import Dataset
from twinloop.data.limits import check_size
from twinloop.data.spec import DataSpec
from twinloop.errors import InputError
from twinloop.streams import stream

BUILT_IN = {
    "digits": "1,797 handwritten digits, 8 × 8",
    "breast-cancer": "569 tumors, 30 features, 2 classes",
    "synthetic": "Gaussian classes; set `rows`, `features` and `classes`",
    **manifolds.SETS,
}
MEASURES = (
    *("radius", "texture", "perimeter", "area", "smoothness"),
    *("compactness", "concavity", "concave points", "symmetry", "fractal dimension"),
)
WRONG_LABELS = 0.01


def built_in(spec: DataSpec) -> Dataset:
    if spec.name in manifolds.SETS:
        return manifolds.generate(str(spec.name), spec.seed)
    if spec.name == "digits":
        cells = _from_sklearn("digits.csv.gz", 0)
        images, y = cells[:, :-1].reshape(-1, 8, 8).astype(np.uint8), cells[:, -1].astype(int)
        return Dataset("digits", images, y, tuple("0123456789"), credit="Alpaydin, Kaynak; CC BY 4.0")
    if spec.name == "breast-cancer":
        import pandas as pd

        cells = _from_sklearn("breast_cancer.csv", 1)
        names = [form.format(measure) for form in ("mean {}", "{} error", "worst {}") for measure in MEASURES]
        x, y = pd.DataFrame(cells[:, :-1], columns=names), cells[:, -1].astype(int)
        credit = "Wolberg, Mangasarian, Street; CC BY 4.0"
        return Dataset("breast-cancer", x, y, ("malignant", "benign"), "diagnosis", credit=credit)
    return _synthetic(spec)


def _from_sklearn(file: str, header_lines: int) -> Floats:
    """A table that scikit-learn installs. Importing scikit-learn would take longer than all the rest of `check`."""
    package = find_spec("sklearn")
    assert package
    assert package.origin
    return np.loadtxt(Path(package.origin).parent / "datasets" / "data" / file, delimiter=",", skiprows=header_lines)


def _synthetic(spec: DataSpec) -> Dataset:
    """In half of the features, each class is a Gaussian with a covariance of its own at a corner of a cube.

    The other features are noise, and 1% of the labels are drawn at random.
    """
    bits = (spec.classes - 1).bit_length()
    if (informative := max(spec.features // 2, bits)) > spec.features:
        raise InputError(f"data.features: {spec.classes} synthetic classes need at least {informative} features.")
    if spec.rows < 3 * spec.classes:
        raise InputError(f"data.rows: {spec.classes} synthetic classes need at least {3 * spec.classes} rows.")
    check_size(8 * max(spec.rows * spec.features, informative**2), "The synthetic set", "Lower `rows` or `features`.")
    shapes, rng = stream(spec.seed, "synthetic classes"), stream(spec.seed, "synthetic rows")
    corners = shapes.integers(2, size=(spec.classes, informative))
    corners[:, :bits] = np.arange(spec.classes)[:, None] >> np.arange(bits) & 1
    y = rng.permutation(spec.rows) % spec.classes
    x = rng.standard_normal((spec.rows, spec.features))
    for label, corner in enumerate(2 * corners - 1):
        mixing = shapes.uniform(-1, 1, (informative, informative))
        # Unlike a matrix product, einsum gives the same bits with any number of threads.
        x[y == label, :informative] = corner + np.einsum("ij,jk->ik", x[y == label, :informative], mixing)
    wrong = rng.random(spec.rows) < WRONG_LABELS
    y[wrong] = rng.integers(spec.classes, size=wrong.sum())
    return Dataset("synthetic", x.take(shapes.permutation(spec.features), 1), y, tuple(map(str, range(spec.classes))))
