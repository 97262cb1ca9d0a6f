from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression, MultiTaskLasso
from sklearn.metrics import mutual_info_score
from sklearn.neural_network import MLPClassifier

from twinloop.backend import Inline, Local
from twinloop.methods.robusta import agent, scores
from twinloop.methods.robusta.concrete import concrete
from twinloop.methods.robusta.judge import FINALISTS, Mark, best_in_full
from twinloop.methods.robusta.lasso import Regression, lasso, stable
from twinloop.methods.robusta.learners import Logistic, Mlp
from twinloop.methods.robusta.network import Adam, Network
from twinloop.methods.robusta.report.figures import unbeaten
from twinloop.methods.robusta.trial import undo


def blobs(rows=300, features=6, classes=3, seed=0):
    """Only the first three features tell the classes apart."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    x = rng.normal(0.4, 0.15, (rows, features))
    x[np.arange(rows), y] += 0.25
    return x.clip(0, 1).astype(np.float32), y


def random_network(rng, hidden):
    last = (rng.normal(size=(8, 3)), rng.normal(size=3)) if hidden else None
    return Network(rng.normal(size=(5, 8 if hidden else 3)), rng.normal(size=8 if hidden else 3), last)


def cross_entropy(network, x, y):
    logits = x @ network.first + network.first_bias
    if network.last:
        logits = np.maximum(logits, 0) @ network.last[0] + network.last[1]
    return logsumexp(logits, axis=1) - logits[np.arange(len(y)), y]


@given(st.integers(0, 10_000), st.booleans())
def test_attributions_sum_to_the_change_in_loss(seed, hidden):
    rng = np.random.default_rng(seed)
    network, x, y = random_network(rng, hidden), rng.random((7, 5)), rng.integers(0, 3, 7)
    attacked = x + rng.choice([-0.2, 0.2], x.shape) * [1, 1, 1, 1, 0]
    parts = scores.integrated_gradients(network, x, attacked, y, points=200)
    change = cross_entropy(network, attacked, y) - cross_entropy(network, x, y)
    assert parts.sum(axis=1) == pytest.approx(change, abs=0.02 if hidden else 1e-5)
    assert not parts[:, 4].any()


@pytest.mark.parametrize("hidden", [False, True])
def test_the_attack_gets_the_direction_of_the_loss_gradient(hidden):
    rng = np.random.default_rng(1)
    network, x, y = random_network(rng, hidden), rng.random((20, 5)), rng.integers(0, 3, 20)
    slopes = np.stack(
        [cross_entropy(network, x + h, y) - cross_entropy(network, x - h, y) for h in 1e-5 * np.eye(5)], 1
    )
    assert np.array_equal(np.sign(network.loss_gradient(x, y)[1]), np.sign(slopes))


def test_adam_takes_the_textbook_steps():
    gradients = np.random.default_rng(0).normal(size=(20, 4))
    adam, expected, mean, square = Adam(weights := np.zeros(4, np.float32)), np.zeros(4), 0, 0
    for step, gradient in enumerate(gradients, 1):
        adam.step(gradient.astype(np.float32), 0.01)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected -= 0.01 * mean / (1 - 0.9**step) / np.sqrt(square / (1 - 0.999**step))
    assert weights == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_regression_matches_scikit_learn(classes):
    x, y = blobs(classes=classes)
    x[:, 1] *= 0.02
    network = Logistic(c=10).train(x, y, classes, 0)
    expected = LogisticRegression(alpha=1 / 10, tol=1e-8, max_iter=1000).fit(x.astype(float), y).predict_proba(x)
    logits = network.units(x)
    assert np.exp(logits - logsumexp(logits, axis=1, keepdims=True)) == pytest.approx(expected, abs=0.005)


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_the_network_learns_a_parity_as_well_as_scikit_learn_does():
    x = np.random.default_rng(0).random((1200, 2), np.float32)
    y = ((x[:, 0] > 0.5) ^ (x[:, 1] > 0.5)).astype(int)
    peer = MLPClassifier((128,), learning_rate_init=0.003, max_iter=100, random_state=0).fit(x[:800], y[:800])
    ours = np.mean(Mlp().train(x[:800], y[:800], 2, 0).predict(x[800:]) == y[800:])
    assert ours > max(peer.score(x[800:], y[800:]) - 0.02, 0.9)


def test_benign_scores_match_scikit_learn():
    x, y = blobs(3000)
    assert scores.f_score(x, y, 0) == pytest.approx(f_classif(x.astype(float), y)[0])
    levels = np.c_[x[:, :3] > 0.5, np.zeros(3000)].astype(np.float32)
    expected = [mutual_info_score(column.astype(int), y) for column in levels.T]
    assert scores.mutual_information(levels, y, 0) == pytest.approx(expected, abs=5e-4)
    assert set(np.argsort(scores.tree(x[:300], y[:300], 0))[-3:]) == {0, 1, 2}


def test_combined_scores_pass_over_both_idle_and_vulnerable_features():
    ranked = scores.rankings({"f": np.array([0.0, 10, 6])}, np.array([0.0, 9, 1]))
    assert {name: order[0] for name, order in ranked.items()} == {"f": 1, "low-ig": 0, "f/ig": 2}


def test_the_lasso_matches_scikit_learn():
    x, y = blobs()
    x[:, 3] = x[:, 0] + 0.1 * x[:, 3]
    expected = MultiTaskLasso(0.005, tol=1e-10, max_iter=10_000).fit(x.astype(float), np.eye(3)[y]).coef_
    assert Regression.of(x, y).solve(0.005) == pytest.approx(np.linalg.norm(expected, axis=0), abs=0.01)


@pytest.mark.parametrize("method", [lasso, stable])
def test_lassos_find_the_informative_features(method):
    x, y = blobs(features=20)
    x[:, 7] = 0
    assert sorted(method(x, y, 3, 0)) == [0, 1, 2]


def test_the_autoencoder_takes_one_feature_of_each_group():
    rng = np.random.default_rng(0)
    x = (np.repeat(rng.random((400, 4)), 5, axis=1) + rng.normal(0, 0.02, (400, 20))).astype(np.float32)
    assert sorted(concrete(x, None, 4, 0) // 5) == [0, 1, 2, 3]


@dataclass
class Additive:
    """A judge under which each feature adds a fixed amount to the value."""

    worth: np.ndarray

    def mark(self, chosen):
        return Mark(*[value := float(np.clip(0.1 + self.worth[list(chosen)].sum(), 0, 1)), value, value])


def episode(worth, rankings, seed=0, stride=1, patience=3, most=99):
    game = agent.Game(rankings, stride, patience, most, floor=0.1)
    gains = np.zeros((agent.CELLS**2, len(rankings)))
    return agent.play(game, Local(Additive(np.array(worth))), {}, gains, 1.0, np.random.default_rng(seed))


@given(st.integers(0, 10_000), st.integers(1, 3), st.integers(1, 12))
def test_the_shaped_return_is_twice_the_plain_one(seed, stride, most):
    rng = np.random.default_rng(seed)
    worth = rng.normal(0.02, 0.04, 12)
    played = episode(worth, [rng.permutation(12) for _ in range(3)], seed, stride, most=most)
    final = Additive(worth).mark(played.chosen).value
    assert sum(step.plain_reward for step in played.steps) == pytest.approx(final)
    assert sum(step.reward for step in played.steps) == pytest.approx(2 * final)
    assert 0 < len(played.chosen) <= most


def test_a_harmful_feature_is_deleted_and_a_run_of_them_ends_the_episode():
    played = episode([0.2, -0.1, 0.2, -0.1, 0, -0.1, 0.3], [np.arange(7)])
    assert played.chosen == (0, 2)
    assert [step.after.value for step in played.steps] == pytest.approx([0.3, 0.3, 0.5, 0.5, 0.5, 0.5])


def test_an_episode_does_not_open_with_a_feature_that_is_worse_than_guessing():
    assert episode([-0.05, 0.3], [np.arange(2)]).chosen == (1,)
    assert episode([-0.08, -0.04, -0.06], [np.arange(3)]).chosen == (1,)


def test_the_agent_learns_which_score_pays_and_the_random_one_does_not():
    worth = np.r_[np.full(10, 0.02), np.full(50, -0.02)]
    rankings = [np.roll(np.arange(60), -shift) for shift in (10, 20, 0, 30)]

    def last_values(learns):
        game, judge = agent.Game(rankings, 1, 3, 60), Local(Additive(worth))
        played = agent.run_agent(Inline(), game, judge, {}, 40, 0, learns=learns, progress=lambda share: None)
        assert [{step.action for step in one.steps} for one in played[:4]] == [{0}, {1}, {2}, {3}]
        return np.mean([one.steps[-1].after.value for one in played[-12:]])

    assert last_values(True) > 0.27
    assert last_values(False) < 0.17


def test_a_full_training_decides_among_the_best_distinct_episodes():
    class Undertrained:
        """The proxy likes high features, and a full training low ones."""

        def mark(self, chosen, fully=False):
            return Mark(0, 0, -chosen[0] if fully else chosen[0])

    episodes = [agent.Episode((feature,), [], {}) for feature in [19, 19, 19, *range(20)]]
    marks = {played.chosen: Undertrained().mark(played.chosen) for played in episodes}
    assert best_in_full(Inline(), Local(Undertrained()), agent.finalists(episodes, marks)) == (20 - FINALISTS,)


def test_undoing_the_highest_attribution_cures_a_row_first():
    network = Network(np.c_[np.zeros(10), [10.0] + [0.1] * 9], np.array([0.0, -1.0]))
    rows = undo(network, np.zeros((1, 10)), np.full((1, 10), 0.2), np.array([0]), 0)
    cured = {
        order: min(r["undone"] for r in rows if r["order"] == order and r["benign"])
        for order in ("highest IG", "lowest IG")
    }
    assert cured == {"highest IG": 0.1, "lowest IG": 1}
    assert all(row["benign"] + row["same"] + row["new"] == 1 for row in rows)


@given(st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1))
def test_the_front_is_what_no_point_beats(points):
    x, y = np.array(listed := list(points), float).T
    expected = {p for p in points if not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points)}
    assert {listed[position] for position in unbeaten(x, y)} == expected
