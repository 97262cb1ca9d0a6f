import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Perceptron, SGDClassifier, SGDRegressor
from sklearn.naive_bayes import GaussianNB

from twinloop.models import Lesson, Training
from twinloop.models.dense import Logistic, Svm

SGD = "sklearn.linear_model:SGDClassifier"


def test_hinge_loss_takes_the_steps_of_the_built_in_svm(model_of, random_rows):
    rows, training = random_rows(40, classes=4), Training(epochs=2, batch_size=1, learning_rate=0.02)
    lesson = Lesson(rows, np.random.default_rng(0).normal(size=28).astype(np.float32), 3)
    [update], [expected] = (model.train([lesson], training) for model in (model_of(SGD, penalty=None), Svm()))
    assert np.abs(expected).max() > 0.1
    np.testing.assert_allclose(update, expected, atol=1e-5)


def test_two_classes_take_the_steps_of_softmax_at_half_the_rate(model_of, random_rows):
    rows, half = random_rows(40, classes=2), np.random.default_rng(0).normal(size=7).astype(np.float32)
    lesson = Lesson(rows, np.r_[-half[:6], half[:6], -half[6], half[6]], 3)
    model = model_of(SGDClassifier(loss="log_loss", penalty=None))
    [update] = model.train([lesson], Training(batch_size=1, learning_rate=0.1))
    [expected] = Logistic().train([lesson], Training(batch_size=1, learning_rate=0.05))
    np.testing.assert_allclose(update, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("given", "keys", "step"),
    [
        (SGD, {}, 0.1 / 32),
        (SGD, {"eta0": 0.01}, 0.01),
        (SGDClassifier(eta0=0.5), {}, 0.5),
        (SGDClassifier(learning_rate="constant", eta0=0.25), {}, 0.25),
        (Perceptron, {}, 0.1 / 32),
    ],
)
def test_the_step_is_the_estimators_own_if_it_has_one(given, keys, step, model_of, random_rows):
    model, rows = model_of(given, **keys), random_rows(1)
    [update] = model.train([Lesson(rows, model.initial(rows, 0), 0)], Training(epochs=1))
    np.testing.assert_allclose(np.abs(update[-3:]), step, rtol=1e-6)


def test_a_start_that_overflowed_gives_a_result_that_is_not_finite(model_of, random_rows):
    [update] = model_of(SGD).train([Lesson(random_rows(9), np.full(21, np.inf, np.float32), 0)], Training())
    assert not np.isfinite(update).any()


def test_parameters_can_be_swept(simulate):
    keys = {"defense": "none", "workers": {"count": 2}, "training": {"epochs": 5, "batch_size": 8}}
    model = {"name": SGD, "penalty": "l1"}
    light, heavy = simulate(model=model, sweep={"model.alpha": [1e-4, 10]}, clean_reference=False, **keys).runs.accuracy
    assert heavy < 0.2 < 0.9 < light


@pytest.mark.parametrize(
    ("given", "keys", "message"),
    [
        (LogisticRegression, {}, "no partial_fit"),
        (GaussianNB, {}, "no coef_"),
        (SGDRegressor, {}, "cannot be trained as a classifier"),
        (SGD, {"loss": "logistic"}, "'loss' parameter"),
        (SGD, {"alfa": 1}, "Did you mean 'alpha'"),
        (SGD, {"average": True}, "average: false"),
    ],
)
def test_an_estimator_that_cannot_serve_is_named(given, keys, message, model_of, dataset_of, random_rows):
    with pytest.raises(ValueError, match=message):
        model_of(given, **keys).check(dataset_of(random_rows(9)))
