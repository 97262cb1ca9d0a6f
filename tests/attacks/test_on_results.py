import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from twinloop.attacks import ATTACKS
from twinloop.attacks.alie import paper_z

HONEST, OWN = [[1, -2], [2, -4], [3, -6]], [[5, 1], [7, 3]]
CLOUD = np.random.default_rng(0).normal(0.2, 1, size=(20, 200)).astype(np.float32)
MEAN = CLOUD[:16].mean(axis=0)
EVERY = [
    *(name for name, member in ATTACKS.members.items() if member().poisons_results and name != "non-finite"),
    {"name": "alie", "z": "paper"},
    {"name": "alie", "z": "tuned"},
    {"name": "ipm", "epsilon": "tuned"},
    {"name": "fang", "against": "krum"},
    {"name": "fang", "against": "trimmed-mean"},
    {"name": "free-rider", "disguise": 1},
    {"name": "mimic", "position": 7},
]


def krum(updates):
    return updates[np.sort(cdist(updates, updates, "sqeuclidean"))[:, 1:15].sum(axis=1).argmin()]


def median(updates):
    return np.median(updates, axis=0)


@pytest.mark.parametrize(
    ("attack", "expected"),
    [
        ({"name": "sign-flip", "scale": 2}, [[-10, -2], [-14, -6]]),
        ("scaling", [[12.5, 2.5], [17.5, 7.5]]),
        ({"name": "scaling", "factor": 10}, [[50, 10], [70, 30]]),
        ("alie", [[3.5, -1]] * 2),
        ({"name": "ipm", "epsilon": 0.5}, [[-1, 2]] * 2),
        ({"name": "mimic", "position": 1}, [[2, -4]] * 2),
        ("free-rider", [[0, 0]] * 2),
        ({"name": "non-finite", "value": "-inf"}, [[-np.inf] * 2] * 2),
    ],
)
def test_known_answers(send, attack, expected):
    assert_allclose(send(attack, HONEST, OWN), expected)


def test_noise(send):
    noise = send("gaussian", [], np.zeros((2, 10_000)))
    assert_allclose(noise.std(axis=1), 200, rtol=0.03)
    assert abs(np.corrcoef(noise)[0, 1]) < 0.04
    disguise = send({"name": "free-rider", "disguise": 2}, HONEST, np.zeros((2000, 2)))
    assert_allclose(disguise.std(axis=0), [2, 4], rtol=0.05)


def test_non_finite_spoils_one_coordinate_at_least(send):
    sent = send({"name": "non-finite", "fraction": 1e-9}, [], CLOUD)
    assert_array_equal(np.isnan(sent).sum(axis=1), 1)
    assert_array_equal((sent == CLOUD).sum(axis=1), 199)


def test_the_papers_z():
    assert paper_z(10, 2) == 0
    assert paper_z(50, 24) == pytest.approx(1.426, abs=1e-3)  # Φ⁻¹(24/26)
    assert paper_z(50, 40) == pytest.approx(1.751, abs=1e-3)  # Φ⁻¹(24/25)


@pytest.mark.parametrize(("name", "total"), [("min-max", np.max), ("min-sum", np.sum)])
@pytest.mark.parametrize("direction", ["std", "unit", "sign"])
def test_min_max_and_min_sum_go_right_up_to_their_bound(send, name, total, direction):
    honest = CLOUD[:16]
    sent = send({"name": name, "direction": direction}, honest, CLOUD[16:])[0]
    bound = total(cdist(honest, honest, "sqeuclidean"), axis=1).max()
    assert total(cdist([sent], honest, "sqeuclidean")) == pytest.approx(bound, rel=1e-5)
    away = {"std": honest.std(axis=0), "unit": -MEAN, "sign": -np.sign(MEAN)}[direction]
    assert_allclose((sent - MEAN) / np.linalg.norm(sent - MEAN), away / np.linalg.norm(away), atol=1e-6)


def test_fang_sends_the_last_halving_that_krum_picks(send):
    sent = send({"name": "fang", "against": "krum"}, CLOUD[:16], CLOUD[16:])
    assert_allclose(sent[0], -np.abs(sent).max() * np.sign(MEAN))
    assert_array_equal(krum(np.vstack([CLOUD[:16], sent])), sent[0])
    assert not np.array_equal(krum(np.vstack([CLOUD[:16], 2 * sent])), 2 * sent[0])


def test_fang_draws_from_beyond_the_honest_extremes(send):
    honest = [[2, -2, -1, 1], [4, -4, 9, -9]]
    sent = send({"name": "fang", "against": "trimmed-mean"}, honest, np.zeros((300, 4)))
    assert_allclose(sent.min(axis=0), [1, -2, -2, 1], atol=0.03)
    assert_allclose(sent.max(axis=0), [2, -1, -1, 2], atol=0.03)


@pytest.mark.parametrize(("rule", "against"), [(krum, "krum"), (median, "trimmed-mean")])
def test_fang_fits_the_aggregator(send, rule, against):
    expected = send({"name": "fang", "against": against}, CLOUD[:16], CLOUD[16:])
    assert_array_equal(send("fang", CLOUD[:16], CLOUD[16:], rule), expected)


def test_mimic_copies_the_extreme_of_the_main_direction(send):
    honest = [[-5, 0], [-5, 0], [-5, 0], [0, 7], [7, 0], [8, 0], [6, 0], [-6, 0]]
    assert_array_equal(send("mimic", honest, OWN), [[8, 0]] * 2)


@pytest.mark.parametrize(("name", "key"), [("alie", "z"), ("ipm", "epsilon")])
def test_tuning_finds_the_edge_of_what_krum_picks(send, name, key):
    def harm(strength):
        sent = send({"name": name, key: strength}, CLOUD[:16], CLOUD[16:], krum)
        return np.linalg.norm(krum(np.vstack([CLOUD[:16], sent])) - MEAN)

    assert harm("tuned") > 0.92 * max(map(harm, np.linspace(0.1, 10, 100)))
    assert harm("tuned") > 1.05 * harm(100)


@pytest.mark.parametrize("attack", EVERY, ids=str)
def test_any_split_of_the_updates_gives_finite_results(send, attack):
    for honest, own in [(0, 1), (0, 5), (1, 1), (1, 9), (2, 1), (3, 12), (16, 4)]:
        for updates in (CLOUD.copy(), np.zeros_like(CLOUD), np.ones_like(CLOUD)):
            sent = send(attack, updates[:honest], updates[-own:])
            assert sent.dtype == np.float32
            assert np.isfinite(sent).all()
            assert_array_equal(sent, send(attack, updates[:honest], updates[-own:]))


@pytest.mark.parametrize("attack", EVERY, ids=str)
def test_a_diverged_model_is_no_error(send, attack):
    for value in (np.nan, np.inf, 3e38):
        assert send(attack, np.sign(CLOUD[:6]) * value, np.sign(CLOUD[6:8]) * value).shape == (2, 200)
    spoiled = np.vstack([CLOUD[:6], np.full(200, np.nan)])
    assert np.isfinite(send(attack, spoiled, CLOUD[6:8])).all()


def test_with_no_honest_update_the_attacker_uses_its_own(send):
    assert_allclose(send("ipm", [], OWN), [[-12, -4]] * 2)
    assert_allclose(send("alie", [], HONEST), [[3.5, -1]] * 3)
