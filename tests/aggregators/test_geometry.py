import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from twinloop.geometry import distances_to, finite, lengths, squared_distances

CLUSTER = st.tuples(st.integers(1, 5), st.integers(-30, 36), st.sampled_from([1, 0.1, 1e-3, 1e-6, 0]))


@given(st.lists(CLUSTER, min_size=1, max_size=4), st.sampled_from([1, 50, 9000]))
def test_distances_hold_at_any_magnitude_and_closeness(clusters, width):
    rng = np.random.default_rng(0)
    parts = [
        10.0**power * (rng.normal(size=width) + spread * rng.normal(size=(count, width)))
        for count, power, spread in clusters
    ]
    updates = rng.permutation(np.vstack(parts)).astype(np.float32)
    exact = cdist(updates, updates)
    assert_allclose(squared_distances(updates), exact**2, rtol=1e-4)
    assert_allclose(lengths(updates), np.linalg.norm(updates.astype(float), axis=1), rtol=1e-5)
    assert_allclose(distances_to(updates[0], updates, lengths(updates)), exact[0], rtol=1e-4)
    assert finite(updates).all()


@pytest.mark.parametrize("offset", [0, 1e4])
@pytest.mark.parametrize("outlier", [10, 1e30])
def test_krum_picks_what_exact_distances_pick(aggregate, offset, outlier):
    updates = (offset + 0.01 * np.random.default_rng(1).normal(size=(20, 20_000))).astype(np.float32)
    updates[:4] = outlier
    scores = np.sort(cdist(updates, updates, "sqeuclidean"), axis=1)[:, 1:15].sum(axis=1)
    assert np.array_equal(aggregate("krum", updates, f=4), updates[scores.argmin()])
