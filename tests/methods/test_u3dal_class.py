import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from twinloop import InputError
from twinloop.methods.u3dal import U3DAL
from twinloop.methods.u3dal.policy import METHODS

NAMES = np.array(["cat", "dog", "eel"])


def blobs(count, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=count)
    return rng.normal(size=(count, 4)) + 2 * np.eye(4)[y], NAMES[y]


def started(model=None, **settings):
    settings = {"budget": 60, "retrain_every": 20, "flag_rate": 0.1, "window": 100, **settings}
    return U3DAL(GaussianNB() if model is None else model, **settings).fit(*blobs(40, seed=1))


@pytest.mark.parametrize(
    ("method", "acquisition"), list(zip(METHODS, ["both", "random", "uncertainty", "diversity"] * 2, strict=False))
)
def test_no_decision_uses_a_later_point_or_an_unqueried_label(method, acquisition):
    x, y = blobs(600)

    def watch(x, y):
        return started(method=method, acquisition=acquisition).observe(x, lambda asked: y[asked])

    seen = watch(x, y)
    queried, wrong = seen["queried"].to_numpy(), np.full(600, "eel")
    assert queried[:350].sum() > 20, "a retraining must precede the cut"
    assert seen["flagged"][:350].any()
    other_future = watch(np.r_[x[:350], 3 * blobs(250, seed=2)[0]], np.r_[y[:350], wrong[350:]])
    pd.testing.assert_frame_equal(other_future[:350], seen[:350], check_exact=True)
    pd.testing.assert_frame_equal(watch(x, np.where(queried, y, wrong)), seen, check_exact=True)
    assert not watch(x, np.where(queried, wrong, y)).equals(seen)


def test_rows_one_by_one_get_the_decisions_of_one_batch():
    x, y = blobs(300)
    batch, learner, rows = started().observe(x, lambda asked: y[asked]), started(), []
    for row, label in zip(x, y, strict=True):
        rows.append(learner.observe(row))
        if rows[-1]["queried"].item():
            learner.teach(row, label)
    assert len(learner.learner_.judge.y) == 60
    pd.testing.assert_frame_equal(pd.concat(rows, ignore_index=True), batch, atol=1e-3)


def test_memory_does_not_grow_with_the_stream_and_the_budget_holds():
    learner, sizes, queries = started(), [], 0
    for seed in range(10):
        x, y = blobs(2000, seed)
        queries += learner.observe(x, y.__getitem__)["queried"].sum()
        sizes.append(len(pickle.dumps(learner)))
    assert queries == 60
    assert max(sizes) - min(sizes) < 50


def test_no_part_of_a_batch_is_kept_by_reference():
    (x, y), learner = blobs(100), started()
    learner.observe(x, lambda asked: y[asked])
    learner.teach(x[:3], y[:3])
    before = pickle.dumps(learner)
    x[:] = 0
    assert pickle.dumps(learner) == before


def test_adaptive_thresholds_hold_their_rates_under_drift_and_fixed_ones_do_not():
    x = blobs(6000)[0]
    x[:, 3] += np.linspace(0, 6, 6000)

    def rates(**settings):
        seen = started(method="u3dal", acquisition="diversity", budget=6000, **settings).observe(x)
        return seen[["flagged", "queried"]].groupby(np.arange(6000) // 2000).mean().to_numpy()

    assert rates() == pytest.approx(0.1, abs=0.015)
    assert (rates(adaptive=False)[-1] > 0.5).all()


@pytest.mark.parametrize("acquisition", ["uncertainty", "diversity", "both"])
def test_the_published_rules_and_the_acquisitions(acquisition):
    x = blobs(400)[0]
    seen = started(method="u3dal", acquisition=acquisition, adaptive=False, budget=400, diversity=0.6).observe(x)
    u = entropy(GaussianNB().fit(*blobs(40, seed=1)).predict_proba(x), base=3, axis=1)
    unsure, far = u >= 0.5, seen["diversity"] > 0.6
    assert seen["uncertainty"].to_numpy() == pytest.approx(u)
    assert (seen["flagged"] == (~unsure & far)).all()
    assert (seen["flagged"] == (seen["quadrant"] == "unknown unknown")).all()
    assert (seen["queried"] == {"uncertainty": unsure, "diversity": far, "both": unsure & far}[acquisition]).all()
    paced = started(acquisition=acquisition).observe(x)
    for axis in {"uncertainty", "diversity"} if acquisition == "both" else {acquisition}:
        assert paced[axis].rank(pct=True)[paced["queried"]].mean() > 0.7
    assert (paced["uncertainty"][paced["flagged"]] < 0.5).all()


def test_a_second_opinion_finds_more_mistakes_than_the_detectors():
    images, y = (digits := load_digits()).images, digits.target
    order = np.random.default_rng(0).permutation(len(y))
    found = {}
    for method in ("second-opinion", "lof", "isolation-forest"):
        seen = U3DAL(method=method).fit(images[order[:100]], y[order[:100]]).observe(images[order[100:]])
        assert 45 <= seen["flagged"].sum() <= 57
        found[method] = (seen["flagged"] & (seen["prediction"] != y[order[100:]])).sum()
    assert found["second-opinion"] > 1.5 * max(found["lof"], found["isolation-forest"])


def test_the_convolutional_model_learns_and_embeds():
    images, y = (digits := load_digits()).images, digits.target
    learner = U3DAL("cnn").fit(images[:600:2], y[:600:2])
    assert learner.score(images[1:600:2], y[1:600:2]) > 0.9
    assert learner.learner_.judge.model.estimator.embed(images[:5].astype("f")).shape == (5, 64)


@pytest.mark.parametrize("wrap", [FrozenEstimator, lambda model: model])
def test_a_fitted_model_and_its_precomputed_answers_agree_and_it_is_never_refitted(wrap):
    (x, y), model = blobs(300), LogisticRegression().fit(*blobs(50, seed=5))
    weights = model.coef_.copy()
    frozen = clone(started(wrap(model), embed=lambda model, rows: model.decision_function(rows)))
    first_x, first_y = blobs(40, seed=1)
    frozen.set_params(method="lof").fit(first_x, first_y)
    outside = clone(frozen).set_params(model="precomputed", embed=None).fit(model.decision_function(first_x), first_y)
    peer = LocalOutlierFactor(novelty=True).fit(model.decision_function(first_x))
    assert frozen.score_samples(x) == pytest.approx(peer.score_samples(model.decision_function(x)), abs=1e-4)
    seen = frozen.observe(x, lambda asked: y[asked])
    given = outside.observe(model.decision_function(x), lambda asked: y[asked], probabilities=model.predict_proba(x))
    pd.testing.assert_frame_equal(seen, given)
    assert (seen["prediction"] == model.predict(x)).all()
    assert (model.coef_ == weights).all()


def test_dataframes_pipelines_and_new_classes():
    x, y = blobs(200)
    table = pd.DataFrame(x, np.arange(200) + 1000, list("abcd")).assign(city=np.where(x[:, 0] > 1, "Oslo", "Rome"))
    encoding = make_column_transformer((OneHotEncoder(), ["city"]), remainder="passthrough")
    learner = U3DAL(make_pipeline(encoding, LogisticRegression()), retrain_every=5).fit(table[:60], y[:60])
    assert learner.observe(table[60:], lambda asked: y[60:][asked]).index.equals(table.index[60:])
    forms = (table.iloc[0], table.iloc[0].to_dict(), table.iloc[:1, ::-1].assign(more=1))
    assert len({learner.observe(row)["score"].item() for row in forms}) == 1
    assert learner.observe(table[:0]).columns.equals(learner.observe(table[:1]).columns)
    learner.teach(far := table[:5].assign(d=30.0), ["anteater"] * 5)
    assert list(learner.predict(far)) == ["anteater"] * 5
    assert list(learner.classes_[learner.predict_proba(far).argmax(axis=1)]) == ["anteater"] * 5
    assert make_pipeline(StandardScaler(), U3DAL()).fit(x[:100], y[:100]).score(x[100:], y[100:]) > 0.7


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: started(method="lofs"), "Did you mean 'lof'"),
        (lambda: started(flag_rate=3), "flag_rate is a share"),
        (lambda: started(acquisition="entropy"), "acquisition: "),
        (lambda: started(StandardScaler()), "no classifier"),
        (lambda: started("cnn"), "needs images"),
        (lambda: started().observe(np.zeros((2, 5))), "a row of the initial set had"),
        (lambda: started().teach(np.zeros((2, 4)), ["cat"]), "one label for each"),
        (lambda: started().teach(np.zeros(4), 1), "same type"),
        (lambda: started("precomputed").observe(np.zeros(4)), "probabilities"),
        (lambda: started("precomputed").observe(np.zeros(4), probabilities=[3, -1, 2]), "softmax"),
        (lambda: U3DAL().fit(np.eye(3), [1, 1, 1]), "one class"),
    ],
)
def test_bad_input_is_named(act, message):
    with pytest.raises(InputError, match=message):
        act()


def test_missing_and_infinite_values_get_finite_scores():
    seen = started("mlp").observe([[np.inf, 0, 0, 0], [np.nan, 0, 0, 0], [0, 0, 0, -1e30]])
    assert np.isfinite(seen["score"]).all()
    assert (seen["diversity"] > 0.99).tolist() == [True, False, True]
