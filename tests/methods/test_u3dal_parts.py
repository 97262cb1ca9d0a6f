from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import kernel_ridge

from twinloop.methods.u3dal import kernel
from twinloop.methods.u3dal.models import as_images
from twinloop.methods.u3dal.neighbors import Neighborhood
from twinloop.methods.u3dal.pacing import Pacer, Quota, Window


def picked_by(pacer, scores):
    return np.array([pacer.picks(score) for score in np.asarray(scores).tolist()])


@given(st.lists(st.integers(0, 5), min_size=1, max_size=40), st.integers(1, 8))
def test_a_rank_lies_among_its_ties_in_the_latest_scores(scores, size):
    window = Window(size, 0)
    for end, score in enumerate(scores, 1):
        latest = np.array(scores[:end][-size:])
        assert (latest < score).mean() <= window.rank(score) < (latest <= score).mean()


@given(st.lists(st.sampled_from([-inf, 0.0, 1.0, 2.5]), min_size=1, max_size=60), st.floats(0, 1))
def test_a_quota_is_met_exactly(scores, share):
    count = round(share * len(scores))
    assert picked_by(Quota(count, len(scores), 10, 0), scores).sum() == count


@pytest.mark.parametrize("make", [lambda: Pacer(0.05, 1000, 0), lambda: Quota(500, 10_000, 1000, 0)])
def test_picks_are_nearly_the_best_that_hindsight_would_choose(make):
    scores = np.random.default_rng(0).random(10_000)
    assert (scores[picked_by(make(), scores)] > 0.95).mean() > 0.88


DRIFTS = {
    "jump up": lambda time: 5.0 * (time > 0.5),
    "jump down": lambda time: -5.0 * (time > 0.5),
    "rising": lambda time: 20 * time,
    "falling": lambda time: -20 * time,
}


@pytest.mark.parametrize("drift", DRIFTS)
def test_the_rate_holds_in_each_part_of_a_drifting_stream(drift):
    scores = np.random.default_rng(1).normal(size=20_000) + DRIFTS[drift](np.linspace(0, 1, 20_000))
    assert picked_by(Pacer(0.05, 500, 0), scores).reshape(4, -1).mean(axis=1) == pytest.approx(0.05, abs=0.013)


def test_a_stretch_without_candidates_gets_no_picks_and_earns_no_flood():
    picked = picked_by(Pacer(0.05, 200, 0), np.r_[np.full(10_000, -inf), np.random.default_rng(0).random(400)])
    assert not picked[:10_000].any()
    assert picked[10_000:].sum() < 0.05 * 400 + 2 * 0.05 * 200


def test_diversity_is_the_share_of_initial_points_that_have_closer_neighbors():
    rng = np.random.default_rng(0)
    labeled, new = rng.normal(1000, size=(300, 5)).astype("f"), rng.normal(1000, size=(100, 5)).astype("f")
    diversity, nearest = Neighborhood(labeled, 4, 200)(new)
    reference = np.sort(cdist(labeled[:200], labeled))[:, 1:5].mean(axis=1)
    distances = cdist(new, labeled)
    assert (np.sort(nearest) == np.sort(distances.argsort()[:, :4])).all()
    expected = (reference < np.sort(distances)[:, :4].mean(axis=1)[:, None]).mean(axis=1)
    assert diversity == pytest.approx(expected, abs=0.011)


@pytest.mark.parametrize("spread", [1, 0])
def test_outliers_keep_their_order_below_one(spread):
    labeled = spread * np.random.default_rng(0).normal(size=(50, 2))
    diversity = Neighborhood(labeled, 3, 50)(np.array([[0.0, 0], [10, 0], [20, 0], [1000, 0]]))[0]
    assert diversity[0] < 0.6 < diversity[1]
    assert (np.diff(diversity) > 0).all() and diversity.max() < 1 if spread else diversity.max() == 1


def test_the_second_learner_is_kernel_ridge_regression(monkeypatch):
    rng = np.random.default_rng(0)
    x, y, new = rng.normal(size=(120, 4)).astype("f"), rng.integers(3, size=120), rng.normal(size=(30, 4)).astype("f")

    def peer(rows):
        model = kernel_ridge.KernelRidge(alpha=0.1, kernel="rbf", gamma=1 / float(x.var(axis=0).sum()))
        return model.fit(x[rows], np.eye(3)[y[rows]] - 1 / 3).predict(new) + 1 / 3

    assert kernel.KernelRidge(0.1).fit(x, y).predict_proba(new) == pytest.approx(peer(np.s_[:]), abs=1e-3)
    monkeypatch.setattr(kernel, "MOST_ROWS", 60)
    halves = (peer(np.s_[::2]) + peer(np.s_[1::2])) / 2
    assert kernel.KernelRidge(0.1).fit(x, y).predict_proba(new) == pytest.approx(halves, abs=1e-3)


@pytest.mark.parametrize(("down", "right", "direction"), [(0, 1, 0), (1, 1, 2), (1, 0, 4), (-1, 0, 4), (1, -1, 6)])
def test_a_ramp_has_all_its_edges_in_one_direction(down, right, direction):
    rows, columns = np.mgrid[:14, :14].astype("f")
    histograms = kernel.edges((down * rows + right * columns)[None, ..., None]).reshape(49, 9)
    assert histograms == pytest.approx(np.tile(np.eye(9)[direction] / 7, (49, 1)))


@pytest.mark.parametrize(
    ("shape", "seen"),
    [((8, 9), (8, 9, 1)), ((8, 9, 3), (8, 9, 3)), ((3, 8, 9), (8, 9, 3)), ((64,), None), ((100, 3), None)],
)
def test_images_are_known_by_their_shape(shape, seen):
    images = as_images(np.zeros((2, *shape)))
    assert (None if images is None else images.shape[1:]) == seen


def test_colors_are_means_over_cells():
    images = np.random.default_rng(0).random((2, 16, 24, 3), "f")
    means = images.reshape(2, 8, 2, 8, 3, 3).mean(axis=(2, 4))
    assert kernel.colors(images) == pytest.approx(means.reshape(2, -1), abs=1e-6)
