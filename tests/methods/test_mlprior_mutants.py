from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from twinloop import InputError
from twinloop.data.dataset import Dataset
from twinloop.data.encoding import Encoder
from twinloop.methods.mlprior import apfd, model_mutants
from twinloop.methods.mlprior.codes import coded
from twinloop.methods.mlprior.input_mutants import Blanks
from twinloop.methods.mlprior.metrics import found
from twinloop.methods.mlprior.probe import Probe
from twinloop.methods.mlprior.ranking import confidence
from twinloop.methods.mlprior.settings import Mutants
from twinloop.methods.mlprior.variants import Fairness, Noisy
from twinloop.methods.study import Inputs
from twinloop.methods.trained import fit
from twinloop.streams import stream

TABLE = pd.DataFrame({"age": [30.0, 0, 50], "job": ["nurse", "cook", "pilot"]})


def test_apfd_by_hand():
    scores, wrong = np.array([0.9, 0.1, 0.8, 0.2, 0.5]), np.array([True, False, False, False, True])
    assert apfd(scores, wrong) == pytest.approx(1 - (1 + 3) / (5 * 2) + 1 / 10)
    assert found(scores, wrong, np.array([0, 20, 40, 60])).tolist() == [0, 0.5, 0.5, 1]
    assert np.isnan(apfd(scores, [False] * 5))


@given(st.lists(st.booleans(), min_size=2, max_size=40).filter(lambda wrong: 0 < sum(wrong) < len(wrong)))
def test_apfd_is_a_rescaled_area_under_the_roc_curve(wrong):
    scores, rate = np.random.default_rng(len(wrong)).random(len(wrong)), np.mean(wrong)
    assert apfd(scores, wrong) == pytest.approx((1 - rate) * roc_auc_score(wrong, scores) + rate / 2)


def test_ties_fall_at_random_whatever_the_order_of_the_file():
    assert apfd(np.zeros(4000), np.arange(4000) < 1000) == pytest.approx(0.5, abs=0.03)


def test_confidence_by_hand():
    scores = {name: score[0] for name, score in confidence(np.array([[0.25, 0.5, 0.25, 0]])).items()}
    assert scores == pytest.approx({"deepgini": 0.625, "softmax": 0.5, "margin": 0.75, "entropy": 1.5 * np.log(2)})


@pytest.mark.parametrize(("classes", "features"), [(2, 4), (3, 4), (3, 18)])
@pytest.mark.parametrize(
    ("model", "count"),
    [(DecisionTreeClassifier(min_samples_leaf=3), 100), (KNeighborsClassifier(), 5), (LogisticRegression(), 20)],
)
def test_mutants_give_the_bits_of_the_plain_loop(model, count, classes, features):
    rng = np.random.default_rng(0)
    # Few values, so that many neighbors are equally distant.
    x = rng.integers(0, 4, (500, features)).astype(float)
    y = (x[:, 0] + x[:, 1] + rng.integers(0, 3, 500)).astype(int) * classes // 9
    trained, inputs = fit(deepcopy(model), x[:300], y[:300], "abc"[:classes]), Inputs(x := x[300:], x)
    model, blanks = trained.estimator, Blanks.of(inputs, "raw", Encoder.fit(x))
    original, probabilities = model.predict(x), model.predict_proba(x)
    seen = Probe(trained, "raw", blanks, Mutants(), 7)(inputs)

    assert seen.models.shape == (200, count)
    assert seen.models.any()
    assert np.array_equal(seen.probabilities, probabilities)
    assert np.array_equal(seen.predictions, original)
    assert np.array_equal(model.predict(x), original)
    for bits, value in zip(seen.models.T, model_mutants.draw(model, Mutants(), stream(7, "models")), strict=True):
        mutant = deepcopy(model)
        if hasattr(model, "tree_"):
            assert 0 < (value != model.tree_.threshold).sum() <= len(value) // 10
            mutant.tree_.threshold[:] = value
        elif hasattr(model, "coef_"):
            assert set(np.round(value / model.coef_, 9).ravel()) <= set(range(2, 11))
            mutant.coef_ = value
        else:
            assert 10 <= value <= 20
            mutant.n_neighbors = value
        assert np.array_equal(bits, mutant.predict(x) != original)
    for bits, mask in zip(seen.inputs.T, blanks.draw(seen.inputs.shape[1], 4, stream(7, "inputs")), strict=True):
        assert 1 <= mask.sum() <= 4
        assert np.array_equal(bits, model.predict(np.where(mask, 0, x)) != original)


def test_threshold_mutants_decide_between_the_two_likeliest_classes():
    thresholds = np.array([0.3, 0.5, 0.8])
    assert model_mutants.threshold(np.array([[0.6, 0.4]]), thresholds).ravel().tolist() == [1, 0, 0]
    assert model_mutants.threshold(np.array([[0.3, 0.1, 0.6]]), thresholds).ravel().tolist() == [2, 2, 0]
    drawn = model_mutants.draw(GaussianNB(), Mutants(), stream(0, "models"))
    assert (len(drawn), drawn.min().round(1), drawn.max().round(1)) == (100, 0.3, 0.8)


def test_zero_is_the_same_row_in_every_form():
    encoder, zero = Encoder.fit(TABLE), pd.DataFrame({"age": [0.0], "job": ["cook"]})
    inputs = Inputs(TABLE, encoder.transform(TABLE), coded(TABLE, encoder))
    assert inputs.coded.tolist() == [[30, 1], [0, 0], [50, 2]]
    for form, expected in (("raw", zero), ("encoded", encoder.transform(zero)), ("coded", [[0, 0]])):
        blanks = Blanks.of(inputs, form, encoder)
        rows, mutant = blanks.mutate(inputs.form(form), np.ones(len(blanks.columns), bool))
        assert rows.tolist() == [0, 2]
        assert np.asarray(mutant).tolist() == np.asarray(expected).tolist() * 2
    assert TABLE["age"].tolist() == [30, 0, 50]


def test_an_image_loses_a_tile_in_every_channel():
    images = np.ones((1, 8, 8, 3), np.uint8)
    blanks = Blanks.of(Inputs(images, images.reshape(1, -1)), "raw", Encoder.fit(images))
    mutant = blanks.mutate(images, blanks.draw(1, 1, stream(0, "inputs"))[0])[1]
    assert [len(set(axis)) for axis in np.nonzero(mutant[0] == 0)] == [2, 2, 3]


@pytest.fixture
def people():
    raw = pd.DataFrame({"age": np.tile([20, 40, 70, 25], 50), "pay": np.arange(200) + 100.5, "sex": ["f", "m"] * 100})
    return Dataset("people", raw.astype({"age": float}), np.arange(200) % 2, ("a", "b"), table=raw)


def test_noise_grows_three_cells_for_every_ten_rows(people):
    noisy = Noisy().apply(people, stream(0, "variant"))
    growth = (noisy.x[["age", "pay"]] / people.x[["age", "pay"]]).to_numpy()
    assert (growth != 1).sum() == 60
    assert 1.45 < growth[growth != 1].min() < growth.max() <= 2
    assert noisy.raw["age"].tolist() == noisy.x["age"].tolist()
    assert noisy.raw.dtypes.equals(people.raw.dtypes)


def test_fairness_moves_rows_between_the_groups_and_keeps_the_labels(people):
    swapped = Fairness(column="sex").apply(people, stream(0, "variant"))
    assert pd.crosstab(people.x["sex"], swapped.raw["sex"]).to_numpy().tolist() == [[50, 50], [50, 50]]
    assert np.array_equal(swapped.y, people.y)
    aged = Fairness(column="age", groups=[[18, 29], [30, 59]], share=1).apply(people, stream(0, "variant"))
    assert aged.x["age"].groupby(people.x["age"]).agg(set).to_dict() == {20: {40}, 25: {40}, 40: {20, 25}, 70: {70}}
    with pytest.raises(InputError, match="two separate groups"):
        Fairness(column="sex", groups=["f", "x"]).apply(people, stream(0, "variant"))
