"""The methods of estimation. `published`, `linear` and `auto` need no training."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from twinloop.arrays import Floats
from twinloop.methods.intrinsic_dimension.charts import Charts, fit_charts, neighborhoods
from twinloop.methods.intrinsic_dimension.knees import Estimate, chord_knee, sharpest_knee
from twinloop.methods.intrinsic_dimension.sample import Sample
from twinloop.methods.intrinsic_dimension.settings import VARIANTS, Autoencoding
from twinloop.streams import stream

CHART_FEATURES = 64
"""Charts see so many of the strongest linear components."""
SHARP, BLUNT, FAINT = 8, 3, 1.3
"""How many times steeper than the flat twin's a local knee is: to settle the matter, to count, to get a second look."""


def pieces(method: str, settings: Autoencoding) -> list[Callable[[Sample], Estimate | Floats]]:
    """A method's independent pieces of work. Pass their results to `combined`."""
    if method not in VARIANTS:
        return [{"auto": auto, "linear": linear, "published": published}[method]]
    return [partial(_trained, variant=method, settings=settings, restart=n) for n in range(settings.restarts)]


def combined(results: Sequence[Estimate | Floats], features: int) -> Estimate:
    if isinstance(results[0], Estimate):
        return results[0]
    return sharpest_knee(np.min(np.array(results), axis=0), features)


def _trained(sample: Sample, variant: str, settings: Autoencoding, restart: int) -> Floats:
    from twinloop.methods.intrinsic_dimension.autoencoders import learned_errors

    return learned_errors(sample, variant, settings, restart)


def published(sample: Sample) -> Estimate:
    """The poster's rule: a vanilla autoencoder with linear activations, here at its optimum, and the usual knee."""
    return chord_knee(sample.linear_errors)


def linear(sample: Sample) -> Estimate:
    """The number of linear directions that stand out from the noise."""
    knee = sample.pca.knee()
    return Estimate(knee or sample.x.shape[1], "linear knee" if knee else "no knee", sample.linear_errors)


def auto(sample: Sample) -> Estimate:
    """The linear span, unless the rows lie on something thinner within it.

    Each test for that compares the rows with their flat twin, in which every linear component is shuffled by itself.
    The twin has the same spectrum and no curvature, so uneven axes and small samples affect both alike.
    """
    span = linear(sample)
    codes = sample.pca.codes(sample.x, min(span.dimension, sample.pca.rank))
    twin = stream(sample.seed, "twin").permuted(codes, axis=0)
    steepness, local = _local_knee(codes[:, :CHART_FEATURES], twin[:, :CHART_FEATURES])
    # The charts reconstruct nothing outside the components that they see, and all of those at full size.
    seen = min(codes.shape[1], CHART_FEATURES, len(span.errors) - 1)
    inside = np.r_[local.errors, [0] * (len(local.errors) == seen)]
    local = replace(local, errors=inside / sample.x.shape[1] + span.errors[seen])
    if steepness >= SHARP:
        return local
    candidates = [local] if steepness >= BLUNT or (steepness >= FAINT and _follows(codes, local.dimension)) else []
    growth = _neighbor_dimension(codes)
    # The second factor is three standard errors of the ratio.
    if growth < 0.82 * np.exp(-3 / np.sqrt(len(codes))) * _neighbor_dimension(twin):
        candidates.append(Estimate(max(round(growth), 1), "neighbors", span.errors))
    if not candidates and not span.has_knee and (ledge := sample.pca.ledge()):
        return Estimate(ledge, "linear knee", span.errors)
    # Folds make a blunt knee too late, and noise makes the neighbors' figure too high.
    return min([*candidates, span], key=lambda estimate: estimate.dimension)


def _local_knee(x: Floats, twin: Floats) -> tuple[float, Estimate]:
    """The knee in the smallest neighborhoods that have a sharp one, or else the steepest in any.

    Small ones see only noise, and large ones see a spiral as a cylinder. So they double from 5 rows up, and a knee
    is as steep as it is in two sizes in a row.
    """
    best = 0.0, Estimate(x.shape[1], "no knee", np.zeros(1))
    for (finer, _), (coarser, charts) in pairwise(_scales(x, twin)):
        falls = np.minimum(finer, coarser[: len(finer)])
        if falls.max() > best[0]:
            best = falls.max(), Estimate(int(falls.argmax()) + 1, "local knee", np.median(charts.errors, axis=1))
        if best[0] >= SHARP:
            break
    return best


def _scales(x: Floats, twin: Floats) -> Iterator[tuple[Floats, Charts]]:
    """Charts of ever larger neighborhoods, with their falls over the twin's."""
    near, twin_near = neighborhoods(x), neighborhoods(twin)
    extent = np.inf
    for rows in sorted({min(5 * 2**power, len(x)) for power in range(10)} if x.shape[1] > 1 else ()):
        charts = fit_charts(x, near, rows)
        extent, before = np.median(charts.leads[0]), extent
        # Twice the rows of a curve have four times the variance. More is a leap between clusters, which is no curve.
        if rows >= 40 and extent > 6 * before:
            return
        yield charts.falls() / np.maximum(fit_charts(twin, twin_near, rows).falls(), 1), charts


def _follows(codes: Floats, size: int) -> bool:
    """Whether the later components, if they are the majority, follow from the first so many by kernel regression.

    This is a second opinion on a faint knee: a quadratic decoder gains little on an S-shaped bend, such as tanh.
    """
    from sklearn.kernel_ridge import KernelRidge

    if 2 * size > codes.shape[1]:
        return False
    code, rest = codes[:2000, :size] / codes[:, :size].std(axis=0), codes[:2000, size:]
    held = len(code) // 5
    decoder = KernelRidge(3e-3, kernel="rbf", gamma=0.15 / size).fit(code[held:], rest[held:])
    left = rest[:held] - decoder.predict(code[:held])
    return bool(np.linalg.norm(rest[:held], 2) ** 2 >= BLUNT * np.linalg.norm(left, 2) ** 2)


def _neighbor_dimension(x: Floats) -> float:
    """In dimension d, log(r₂ / r₁) has the median log(2) / d, where rₖ is the distance to the k-th neighbor (TwoNN).

    Noise raises that figure and pairs of nearly equal rows lower it, so it is held near the one from log(r₄ / r₂),
    which has the same median.
    """
    from sklearn.neighbors import NearestNeighbors

    distances = NearestNeighbors(n_neighbors=5, algorithm="brute").fit(x).kneighbors(x[:3000])[0]
    logs = np.log(distances + 1e-12 * x.std())
    fine, coarse = np.log(2) / np.maximum(np.median(logs[:, [2, 4]] - logs[:, [1, 2]], axis=0), 1e-9)
    return float(np.clip(fine, 0.8 * coarse, coarse))
