import pickle
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from twinloop import InputError
from twinloop.methods.choice import choice
from twinloop.methods.classifiers import Classifier, Tree
from twinloop.methods.own import Classifiers
from twinloop.scenario.schema import DEFAULTS, Section

MODELS = Classifiers(default=Tree)
X = np.repeat([[-3.0, 0], [3, 0], [0, 5]], 12, axis=0) + np.random.default_rng(0).normal(0, 0.1, (36, 2))
Y = np.repeat([0, 1, 2], 12)


class Settings(Section):
    model: Annotated[Classifier, MODELS.validator] = DEFAULTS
    methods: Annotated[tuple[str, ...], choice(["margin", "entropy"])] = ("margin", "entropy")


def model(given, folder=Path()):
    return Settings.model_validate({"model": given}, context={"folder": folder}).model


def fitted(labels, estimator=None, **keys):
    estimator = LogisticRegression() if estimator is None else estimator
    return model({"name": estimator.fit(X, np.array(labels)[Y]), "fitted": True, **keys})


def test_methods_are_a_name_or_a_list_in_a_fixed_order():
    assert Settings(methods="entropy").methods == ("entropy",)
    assert Settings(methods=["entropy", "margin"]).methods == Settings(methods="all").methods == ("margin", "entropy")
    with pytest.raises(ValidationError, match="Did you mean 'entropy'"):
        Settings(methods=["entrpy"])
    with pytest.raises(ValidationError, match="at least one"):
        Settings(methods=[])


@pytest.mark.parametrize("name", MODELS.members)
def test_a_class_that_training_lacks_keeps_its_column(name):
    rows = Y != 1
    trained = model(name).fit(X[rows], Y[rows], "abc", seed=2**62)
    assert (trained.predict(X[rows]) == Y[rows]).all()
    assert (trained.probabilities(X[rows]).argmax(axis=1) == Y[rows]).all()
    assert not trained.probabilities(X)[:, 1].any()


@pytest.mark.parametrize("estimator", [LogisticRegression(), LinearSVC()])
@pytest.mark.parametrize("labels", [[10, 2, 1], [10.0, 2.0, 1.0], ["10", "2", "1"]])
def test_classes_are_matched_by_name(labels, estimator):
    trained = fitted(labels, estimator).load(("10", "2", "1"))
    assert (trained.predict(X) == Y).all()
    assert (trained.probabilities(X).argmax(axis=1) == Y).all()


def test_other_names_are_never_matched_by_position():
    with pytest.raises(InputError, match=r"model\.classes"):
        fitted([0, 1, 2]).load(("a", "b", "c"))
    assert (fitted([0, 1, 2], classes=["c", "b", "a"]).load(("a", "b", "c")).predict(X) == 2 - Y).all()


def test_a_class_that_only_the_model_knows_is_kept():
    trained = fitted(["a", "b", "c"]).load(("c", "b"))
    assert [trained.classes[position] for position in trained.predict(X[::12])] == ["a", "b", "c"]


def test_a_saved_model_is_read_beside_the_scenario_and_counts_in_the_id(tmp_path):
    (folder := tmp_path / "study").mkdir()
    (folder / "my.py").write_text("import pickle\ndef load(file):\n    return pickle.load(open(file, 'rb'))\n")
    dumps = []
    for depth in (1, 1, 2):
        (folder / "m.pkl").write_bytes(pickle.dumps(LogisticRegression(alpha=depth).fit(X, Y)))
        dumps.append(model({"name": "my.py:load", "fitted": True, "file": "m.pkl"}, folder).model_dump())
    assert dumps[0] == dumps[1] != dumps[2]


def test_a_fitted_model_takes_arrays_of_any_shape_and_is_never_trained():
    class Brightest:
        classes_ = ("top", "bottom")

        def predict_proba(self, images):
            return images.sum(axis=2) / images.sum(axis=(1, 2))[:, None]

    own, images = model({"name": Brightest, "fitted": True}), np.array([[[3, 3], [1, 1]], [[0, 0], [1, 1]]])
    own.check(images, ("bottom", "top"))
    assert own.load(("bottom", "top")).probabilities(images).tolist() == [[0.25, 0.75], [1, 0]]
    with pytest.raises(InputError, match="cannot score"):
        own.check(images[:, 0], ("bottom", "top"))
    with pytest.raises(TypeError, match="never trained"):
        own.build(0)


def test_a_trained_model_is_not_trained_again_unless_that_is_asked_for():
    trained = LogisticRegression().fit(X, Y)
    with pytest.raises(ValidationError, match="trained already"):
        model({"name": trained})
    assert not hasattr(model({"name": trained, "fitted": False}).build(0), "classes_")


def test_an_unfitted_estimator_takes_parameters_and_the_seed():
    for name in ("sklearn.tree:DecisionTreeClassifier", DecisionTreeClassifier()):
        built = model({"name": name, "max_depth": 2}).build(7)
        assert (built.max_depth, built.random_state) == (2, 7)
    with pytest.raises(ValidationError, match="max_dept"):
        model({"name": "sklearn.tree:DecisionTreeClassifier", "max_dept": 2})
