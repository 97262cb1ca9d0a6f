import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logit
from sklearn.tree import DecisionTreeClassifier

from twinloop.backend import Inline
from twinloop.data.dataset import Dataset
from twinloop.methods.classifiers import Knn, Tree
from twinloop.methods.decision import ensembles, minimum_prediction_deviation
from twinloop.methods.decision.policy import Belief, Policy
from twinloop.methods.decision.settings import Bootstrap, Rules
from twinloop.methods.decision.stakes import Problem
from twinloop.methods.decision.uncertainty import class_shares
from twinloop.methods.pool import Pool
from twinloop.methods.study import Study
from twinloop.methods.threads import Threads
from twinloop.methods.value_shares import ValueShares

CLASSES = ("benign", "malicious")
PAPER = {"allow": {"benign": 0, "malicious": 20}, "block": {"benign": 5, "malicious": 1}}


def both(p):
    return np.stack([1 - np.asarray(p, float), p], axis=-1)


def decide(malicious, method="expected-loss", table=None, deviation=0, classes=CLASSES, **keys):
    rules, table = Rules(**keys), np.zeros((len(malicious), 1)) if table is None else table
    problem = Problem.pose(rules, classes, np.array([0, 1]), table)
    probabilities = both(malicious)[:, [CLASSES.index(name) for name in classes]]
    belief = Belief(probabilities, np.broadcast_to(deviation, len(malicious)))
    return pd.DataFrame(Policy(method, None, problem, rules).explain(belief, problem.stakes(table), classes))


@pytest.mark.parametrize("classes", [CLASSES, CLASSES[::-1]])
def test_the_papers_matrix_blocks_above_five_in_twenty_four(classes):
    decided = decide([5 / 24 - 1e-9, 5 / 24 + 1e-9, 0.5], losses=PAPER, classes=classes)
    assert decided["action"].tolist() == ["allow", "block", "block"]
    assert decided.loc[2, ["loss_allow", "loss_block"]].tolist() == [10, 3]
    assert decide([0.49, 0.51], "traditional", losses=PAPER, classes=classes)["action"].tolist() == ["allow", "block"]


def test_the_papers_matrix_gives_its_class_weights_and_cost_ratio():
    problem = Problem.pose(Rules(losses=PAPER), CLASSES, np.array([0, 1]), table := np.zeros((2, 1)))
    stakes = problem.stakes(table)
    assert (problem.harmful, stakes.class_weights().tolist(), stakes.ratio(1)) == (1, [5, 19], 3.8)
    assert stakes.scaled(1, 2).losses.tolist() == [[[0, 39], [5, 1]]]
    assert stakes.losses.tolist() == [[[0, 20], [5, 1]]]


def test_review_is_chosen_for_its_loss_or_for_the_deviation():
    losses = {**PAPER, "review": 2}
    assert decide([0.09, 0.11, 0.74, 0.76], losses=losses)["action"].tolist() == ["allow", "review", "review", "block"]
    deferred = decide([0.99, 0.99], deviation=[0.3, 0.31], losses=losses, defer={"above": 0.3})
    assert deferred["action"].tolist() == ["block", "review"]


def test_a_loss_can_be_the_amount_at_stake():
    losses = {"pay": {"malicious": {"column": "amount", "times": 0.5, "plus": 10}, "*": 0}, "stop": 5}
    decided = decide([0.1, 0.1], table=pd.DataFrame({"amount": [20, 200]}), losses=losses)
    assert decided["loss_pay"].tolist() == pytest.approx([2, 11])
    assert decided["action"].tolist() == ["pay", "stop"]


def test_several_objectives_give_the_pareto_set_and_a_weighted_choice():
    def choose(weight):
        objectives = {
            "risk": {"losses": {"allow": {"benign": 0, "malicious": 10}, "block": 0, "ask": 1, "ban": 0}},
            "cost": {"losses": {"ban": 5, "allow": 0, "block": 4, "ask": 1}, "weight": weight},
        }
        return decide([0, 0.5], objectives=objectives)

    assert choose(1)["pareto"].tolist() == ["allow", "allow, block, ask"]
    assert [choose(weight)["action"][1] for weight in (0.1, 1, 10)] == ["block", "ask", "allow"]
    assert choose(10).loc[1, ["loss_allow_risk", "loss_ask_cost", "loss_ask"]].tolist() == [5, 1, 11]


def test_the_known_deviations():
    scores = np.array([[1, 1, 1, 1], [0, 0, 0, 0], [0.5] * 4, [0, 1, 0, 1]]).T
    assert minimum_prediction_deviation(scores) == pytest.approx([0, 0, 0.5, 0.707], abs=5e-4)
    assert minimum_prediction_deviation(np.eye(3)[:, None]) == pytest.approx([np.sqrt(2 / 3)])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_the_deviation_for_many_classes_extends_the_one_for_two(scores):
    p = np.array(scores)[:, None]
    expected = min(np.sqrt(np.mean((p - c) ** 2)) for c in (0, 1))
    with_a_third = np.pad(both(p), [(0, 0), (0, 0), (0, 1)])
    assert minimum_prediction_deviation(with_a_third) == pytest.approx([expected], abs=1e-7)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_empirical_share_counts_scores_beyond_the_threshold(classes):
    scores = np.pad(both([[0.1], [0.4], [0.5], [0.9], [0.2]]), [(0, 0), (0, 0), (0, classes - 2)])
    assert class_shares(scores, 1, 0.5, "empirical")[0, :2] == pytest.approx([0.7, 0.3])
    assert class_shares(scores, 1, 0.3, "empirical")[0, :2] == pytest.approx([0.4, 0.6])
    assert class_shares(scores, 0, 0.3, "empirical")[0, :2] == pytest.approx([0.8, 0.2])


def test_fitted_distributions_recover_the_true_tail():
    grid = (np.arange(400) + 0.5) / 400
    beta = stats.beta(2, 5).ppf(grid)
    assert class_shares(both(beta[:, None]), 1, 0.5, "beta")[0, 1] == pytest.approx(7 / 64, abs=2e-3)
    mixed = np.concatenate([stats.norm(0.2, 0.04).ppf(grid), np.repeat(stats.norm(0.7, 0.05).ppf(grid), 3)])
    tail = 0.75 * stats.norm.sf(1)
    assert class_shares(both(mixed[:, None]), 1, 0.75, "mixture")[0, 1] == pytest.approx(tail, abs=2e-3)


@pytest.mark.parametrize("distribution", ["empirical", "beta", "mixture"])
def test_scores_with_no_spread_or_all_spread_have_a_share(distribution):
    scores = both(np.array([[0] * 4, [1] * 4, [0.5] * 4, [0, 0, 0, 1]]).T)
    assert class_shares(scores, 1, 0.5, distribution)[:, 1] == pytest.approx([0, 1, 0.5, 0.25], abs=1e-4)


def study_of(backend, rows=400):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 30, (rows, 3)).astype(float)
    y = (x[:, 0] + x[:, 1] + rng.normal(0, 6, rows) > 30).astype(int)
    return Study(Dataset("made", x, y, CLASSES), np.arange(rows), CLASSES, 0, backend)


def test_a_binned_member_is_the_cart_tree_of_its_resample():
    study = study_of(Inline())
    scores = ensembles.bootstrap(study, Tree(min_leaf=25, depth=3), Bootstrap(members=3)).scores(study.inputs)
    for member, own in enumerate(scores):
        rows = np.repeat(np.arange(400), ensembles._resample(400, 0, member))
        x = study.inputs.encoded[rows]
        tree = DecisionTreeClassifier(min_samples_leaf=25, max_depth=3, random_state=0).fit(x, study.y[rows])
        # Two features can tie for a split, so the leaves are compared, and not which rows they hold.
        assert np.sort(own[rows, 1]) == pytest.approx(np.sort(tree.predict_proba(x)[:, 1]), abs=1e-6)


@pytest.mark.parametrize(("model", "exact"), [(Tree(), False), (Tree(), True), (Knn(), False)])
def test_members_differ_from_each_other_but_not_between_backends(model, exact):
    one, three = (
        ensembles.bootstrap(study, model, Bootstrap(members=5, exact=exact)).scores(study.inputs)
        for study in (study_of(Inline(), 100), study_of(Threads(3), 100))
    )
    assert np.array_equal(one, three)
    assert len(np.unique(one, axis=0)) == 5


def test_calibration_undoes_overconfidence_and_ignores_noise():
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.05, 0.95, 20_000)
    opinions = [both(expit(3 * logit(truth) + 1)), both(rng.random(20_000))]
    pool = Pool.fit(opinions, (rng.random(20_000) < truth).astype(int), [0.5, 0.5])
    assert np.abs(pool(opinions)[:, 1] - truth).max() < 0.04


def test_a_rows_value_share_never_holds_its_own_label():
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 20, (2000, 1)).astype(np.float32), rng.integers(0, 2, 2000)
    flipped = np.concatenate([1 - y[:1], y[1:]])
    first, second = (ValueShares.fit(x, z).cross_fitted(x, z, np.random.default_rng(1)) for z in (y, flipped))
    assert first[0] == second[0]
    assert (first != second).any()
    here = y[x[:, 0] == 3]
    expected = [(here.sum() + 5 * y.mean()) / (len(here) + 5), y.mean()]
    assert ValueShares.fit(x, y)(np.array([[3], [3.5]])).ravel() == pytest.approx(expected)
