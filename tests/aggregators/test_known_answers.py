import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

LINE = [[0], [1], [3], [7], [100]]
CLOUD = np.random.default_rng(0).normal(size=(15, 40)).astype(np.float32)


def test_mean_weighs_by_rows(aggregate):
    assert_allclose(aggregate("mean", [[0, 4], [4, 8]], sizes=np.array([3, 1])), [1, 5])


def test_median(aggregate):
    assert_array_equal(aggregate("median", [[1, 9], [5, 0], [2, 7]]), [2, 7])
    assert_array_equal(aggregate("median", [[1], [2], [4], [100]]), [3])


def test_ranks_across_blocks(aggregate):
    updates = np.random.default_rng(0).normal(size=(10, 25_000)).astype(np.float32)
    assert_array_equal(aggregate("median", updates), np.median(updates, axis=0))


def test_trimmed_mean(aggregate):
    assert_allclose(aggregate("trimmed-mean", LINE, f=1), [11 / 3], rtol=1e-6)


def test_krum_counts_n_minus_f_minus_2_neighbors(aggregate):
    # Two neighbors give scores of 10, 5, 13, 52. Three would give 59, 41, 29, 101, and pick the 3.
    assert aggregate("krum", LINE, f=1) == [1]


def test_krum_squares_its_distances(aggregate):
    # The 1 has neighbors at 1 and 6 (sum 7, squares 37), the 7 at 4 and 4 (sum 8, squares 32).
    updates = [[0, 0], [1, 0], [7, 0], [7, 4], [11, 0]]
    assert_array_equal(aggregate("krum", updates, f=1), [7, 0])


def test_multi_krum(aggregate):
    assert aggregate("multi-krum", LINE, f=1) == [11 / 4]
    assert aggregate({"name": "multi-krum", "keep": 2}, LINE, f=1) == [0.5]


def test_bulyan_by_hand(aggregate):
    # Krum picks 3, 1, 8, 0 and 20. Their median is 3, and the three closest to it are 3, 1 and 0.
    assert_allclose(aggregate("bulyan", [[0], [1], [3], [8], [20], [50], [-90]], f=1), [4 / 3], rtol=1e-6)


@pytest.mark.parametrize("f", [0, 2, 3])
def test_bulyan_by_brute_force(aggregate, f):
    left, picked = list(CLOUD.astype(float)), []
    for _ in range(15 - 2 * f):
        near = max(len(left) - f - 2, 1)
        scores = [sum(sorted(((a - b) ** 2).sum() for b in left)[1 : near + 1]) for a in left]
        picked.append(left.pop(np.argmin(scores)))
    closest = np.abs(picked - np.median(picked, axis=0)).argsort(axis=0)[: 15 - 4 * f]
    expected = np.take_along_axis(np.array(picked), closest, axis=0).mean(axis=0)
    assert_allclose(aggregate("bulyan", CLOUD, f=f), expected, atol=1e-6)


def test_geometric_median_is_the_fermat_point(aggregate):
    assert_allclose(aggregate("geometric-median", [[-1, 0], [1, 0], [0, 5]]), [0, 3**-0.5], atol=1e-4)


def test_geometric_median_leaves_an_update_that_it_starts_on(aggregate):
    updates = np.vstack([CLOUD[:, :4] + 3, np.zeros((5, 4), np.float32)])
    best = minimize(lambda z: np.linalg.norm(updates - z, axis=1).sum(), np.ones(4)).x
    assert_allclose(aggregate("geometric-median", updates), best, atol=1e-3)


def test_centered_clipping_starts_from_the_last_round(aggregate):
    rule, memory = {"name": "centered-clipping", "radius": 2}, {}
    assert_allclose(aggregate(rule, LINE, memory=memory), [(0 + 1 + 2 + 2 + 2) / 5])
    second = [1.4 + (-1.4 - 0.4 + 1.6 + 2 + 2) / 5]
    assert_allclose(aggregate(rule, LINE, memory=memory), second, rtol=1e-6)
    assert_allclose(aggregate({**rule, "iterations": 2}, LINE), second, rtol=1e-6)
    assert_allclose(aggregate("centered-clipping", LINE), [(0 + 1 + 3 + 3 + 3) / 5], rtol=1e-6)


def test_fltrust(aggregate):
    # Trust is 1, 0.6, 0 and 0. At the reference's length, the first two are (2, 0) and (1.2, 1.6).
    result = aggregate("fltrust", [[9, 0], [3, 4], [-1, 1], [0, 0]], reference=lambda: np.array([2, 0], np.float32))
    assert_allclose(result, [(2 + 0.6 * 1.2) / 1.6, 0.6 * 1.6 / 1.6], rtol=1e-6)


@pytest.mark.parametrize("reference", [-1, 0, np.nan])
def test_fltrust_with_no_trust(aggregate, reference):
    warnings = []
    assert aggregate("fltrust", LINE, reference=lambda: np.full(1, reference, np.float32), warnings=warnings) == [0]
    assert "trusted no result" in warnings[0]


def test_dnc(aggregate):
    assert aggregate("dnc", LINE, f=1) == [11 / 4]
    centered = CLOUD - CLOUD.mean(axis=0)
    kept = np.argsort((centered @ np.linalg.svd(centered)[2][0]) ** 2)[:9]
    assert_allclose(aggregate({"name": "dnc", "filtering": 2}, CLOUD, f=3), CLOUD[kept].mean(axis=0), atol=1e-6)


def test_dnc_keeps_what_no_iteration_marks(aggregate):
    updates = [[9, 0], [0, 9], [1, 1], [2, 2], [3, 3]]
    assert_allclose(aggregate({"name": "dnc", "coordinates": 1, "iterations": 20}, updates, f=1), [2, 2])


def test_nnm(aggregate):
    # Four updates become the mean of 0, 1, 3 and 7, and the last that of 1, 3, 7 and 100.
    assert_allclose(aggregate({"pre": "nnm"}, LINE, f=1), [(4 * 11 / 4 + 111 / 4) / 5], rtol=1e-6)


def test_clipping(aggregate):
    assert_allclose(aggregate({"pre": {"name": "clipping", "radius": 5}}, [[30, 40], [1, 0]]), [2, 2])
    assert_allclose(aggregate({"pre": "clipping"}, LINE), [2], rtol=1e-6)


def test_bucketing(aggregate):
    a, b, c, d, e = np.ravel(LINE)[np.random.default_rng(0).permutation(5)]
    assert aggregate({"name": "median", "pre": "bucketing"}, LINE) == np.median([(a + b) / 2, (c + d) / 2, e])
    assert_allclose(aggregate({"name": "mean", "pre": "bucketing"}, LINE), [111 / 5], rtol=1e-6)


def test_a_nested_step_runs_first(aggregate):
    # Clipped, the line is 0, 1, 3, 3, 3. Mixed, it is 7/4 twice and 10/4 three times.
    assert_allclose(aggregate({"pre": {"name": "nnm", "pre": "clipping"}}, LINE, f=1), [11 / 5], rtol=1e-6)
