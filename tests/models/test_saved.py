import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import permutation_importance
from sklearn.metrics import roc_auc_score

from twinloop import InputError
from twinloop.data.encoding import Encoder, encode
from twinloop.data.loading import load_dataset
from twinloop.data.spec import DataSpec
from twinloop.models import Lesson, Training
from twinloop.models.dense import Logistic
from twinloop.models.saved import load_model, save_model

NET = "from torch import nn\ndef make(features, classes, bias=True):\n    return nn.Linear(features, classes, bias)\n"


def trained(model, spec):
    """The file's bytes, and the scores that the run itself would give."""
    dataset = load_dataset(spec)
    rows = encode(dataset, np.arange(len(dataset.y)))
    start = model.initial(rows, 0)
    weights = start + model.train([Lesson(rows, start, 0)], Training(epochs=4))[0]
    return save_model(model, weights, rows.encoder, rows.classes), model.scores(weights, rows)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.normal(40, 9, 300), "job": rng.choice(["cook", "nurse", None], 300)})
    frame["left"] = ((frame.age > 40) | (frame.job == "cook")).astype(int)
    frame.loc[::17, "age"] = np.nan
    frame.to_csv("staff.csv", index=False)
    return pd.read_csv("staff.csv")


@pytest.mark.parametrize("name", ["logistic", "svm", "mlp", "sklearn.linear_model:SGDClassifier"])
def test_a_loaded_model_scores_raw_rows_as_the_run_did(name, table, model_of):
    content, scores = trained(model_of(name), DataSpec(path="staff.csv", label="left"))
    Path("model.npz").write_bytes(content)
    model = load_model("model.npz")
    expected = 1 / (1 + np.exp(scores[:, 0] - scores[:, 1]))
    np.testing.assert_allclose(model.predict_proba(table[["job", "left", "age"]])[:, 1], expected, atol=1e-5)
    assert model.classes_.tolist() == [0, 1]
    assert model.score(table, table.left) == np.mean(scores.argmax(1) == table.left) > 0.75
    assert roc_auc_score(table.left, model.predict_proba(table)[:, 1]) > 0.9
    assert model.predict(table[:0]).shape == (0,)


def test_cells_are_taken_as_the_runs_reader_takes_them(table, model_of):
    model = load_model(trained(model_of("logistic"), DataSpec(path="staff.csv", label="left"))[0])
    clean = pd.DataFrame({"age": [38, np.nan, 41], "job": ["cook", "nurse", None]})
    typed = pd.DataFrame({"age": ["38", "?", " 41"], "job": [" cook", "NURSE", "?"]})
    for given in (typed, typed.astype("category"), typed.to_numpy(), clean.to_numpy().tolist()):
        np.testing.assert_array_equal(model.predict_proba(given), model.predict_proba(clean))
    with pytest.raises(InputError, match=r"lack columns.*job"):
        model.predict(clean[["age"]])


def test_scikit_learn_can_inspect_it(table, model_of):
    model = load_model(trained(model_of("logistic"), DataSpec(path="staff.csv", label="left"))[0])
    importance = permutation_importance(model, table, table.left, n_repeats=2, random_state=0).importances_mean
    assert (importance > 0.05).tolist() == [True, True, False]


def test_images_are_taken_as_they_were_stored(model_of):
    content, scores = trained(model_of("cnn", channels=4, hidden=[]), DataSpec(name="digits"))
    assert np.array_equal(load_model(content).predict(load_dataset(DataSpec(name="digits")).x), scores.argmax(1))


@pytest.mark.parametrize(
    ("classes", "typed"),
    [(("10", "9"), [9, 10]), (("b", "a"), ["a", "b"]), (("TRUE", "FALSE"), [False, True]), (("1", "01"), ["01", "1"])],
)
def test_classes_are_typed_and_sorted_and_the_columns_follow(classes, typed):
    weights = np.array([0, 0, np.log(3), 0], np.float32)
    model = load_model(save_model(Logistic(), weights, Encoder.fit(np.eye(2, 1)), classes))
    assert model.classes_.tolist() == typed
    np.testing.assert_allclose(model.predict_proba([[5]]), [[0.25, 0.75]], rtol=1e-6)
    assert model.predict([[5]]).tolist() == typed[1:]


def test_the_users_code_runs_only_when_it_is_passed_again(table, model_of):
    Path("net.py").write_text(NET)
    content, scores = trained(model_of("net.py:make", bias=False), DataSpec(path="staff.csv", label="left"))
    assert np.array_equal(load_model(content, "net.py:make").predict(table), scores.argmax(1))
    Path("net.py").write_text(NET.replace("classes, bias)", "classes)"))
    with pytest.raises(InputError, match=r"has 8 weights, and net\.py:make has 10"):
        load_model(content, "net.py:make")

    Path("net.py").write_text("open('ran', 'w')")
    arrays = dict(np.load(io.BytesIO(content)))
    header = {**json.loads(str(arrays["header"])), "model": {"name": "net.py:make"}}
    np.savez("edited.npz", **{**arrays, "header": json.dumps(header)})
    for source in (content, "edited.npz"):
        with pytest.raises(InputError, match="Pass that again"):
            load_model(source)
    assert not Path("ran").exists()


def test_files_that_hold_no_model_are_named():
    encoder = Encoder.fit(np.eye(2, 1))
    content = save_model(Logistic(), np.zeros(4, np.float32), encoder, ("a", "b"))
    np.savez("data.npz", x=np.eye(2))
    np.save("data.npy", np.eye(2))
    for source in (b"", b"age,job\n", content[:-30], "data.npz", "data.npy"):
        with pytest.raises(InputError, match="not a whole model file"):
            load_model(source)
    with pytest.raises(InputError, match="No such file"):
        load_model("absent.npz")
    with pytest.raises(InputError, match="overflowed"):
        load_model(save_model(Logistic(), np.full(4, np.nan), encoder, ("a", "b")))
