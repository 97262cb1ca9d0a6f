import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import twinloop
from twinloop import InputError
from twinloop.methods.mlprior import MLPrior, report
from twinloop.methods.mlprior.settings import METHODS

QUICK = {"name": "xgboost", "trees": 20}


def customers(count, seed):
    """A linear model is sure and wrong for the long-standing customers on the gold plan."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({"plan": rng.choice(["basic", "plus", "gold"], count), "months": rng.integers(1, 60, count)})
    x["calls"] = rng.normal(size=count)
    return x, ((x["calls"] > 0) ^ ((x["plan"] == "gold") & (x["months"] > 40))).astype(int)


def pipeline():
    columns = make_column_transformer((OneHotEncoder(), ["plan"]), (StandardScaler(), ["months", "calls"]))
    return make_pipeline(columns, LogisticRegression())


def run(report=False, **keys):
    return twinloop.run({"kind": "mlprior", "learner": QUICK, **keys}, "out", backend="inline", report=report)


@pytest.fixture
def files():
    x, y = customers(900, 1)
    x.assign(churned=y).to_csv("churn.csv", index=False)
    return {"path": "churn.csv", "label": "churned"}


def test_every_method_gets_a_row_and_the_report_its_sections(files):
    results = run(data=files, model="logistic", encoding="codes", report=True)
    runs = results.runs.set_index("method")
    assert tuple(runs.index) == METHODS
    assert runs.loc[["deepgini", "softmax", "margin", "entropy"], "apfd"].nunique() == 1
    for method in ("cross-fitted", "mlprior"):
        assert runs.loc["deepgini", "apfd"] + 0.1 < runs.loc[method, "apfd"] <= runs.loc[method, "perfect_apfd"]
    assert runs["gain_over_random"].tolist() == pytest.approx(runs["apfd"] / runs.loc["random", "apfd"] - 1)
    page = (results.folder / "report.html").read_text()
    assert all(text in page for text in ("Errors found", "authors, adult", "0.829", "18.6% to 67.7%"))


@pytest.mark.parametrize(
    ("methods", "drawn"),
    [
        (["mlprior"], 1),
        (["no-attributes", "no-model-mutants", "no-input-mutants", "softmax", "margin", "entropy"], 5),
    ],
)
def test_the_report_takes_any_subset_of_the_methods(files, methods, drawn):
    blocks = report.blocks(run(data=files, methods=methods, mutants={"models": 2, "inputs": 2}))
    assert [block.name for block in blocks] == ["discovery", "apfd"]
    blocks[0].draw(figure := Figure(layout="constrained"))
    assert len(figure.axes[0].lines) == drawn


def test_a_forest_with_no_training_errors_needs_cross_fitting():
    model, methods = {"name": "forest", "trees": 30}, ["cross-fitted", "mlprior"]
    results = run(data="digits", model=model, learner="logistic", methods=methods, folds=2, mutants={"inputs": 2})
    ours, published = results.runs["apfd"]
    assert ours > 0.93
    assert published < 0.7
    assert "next to nothing to learn" in " ".join(results.warnings())


def test_a_saved_pipeline_ranks_new_rows(files, tmp_path):
    model = pipeline().fit(*customers(400, 0))
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(model))
    (tmp_path / "my.py").write_text("import pickle\ndef load():\n    return pickle.load(open('model.pkl', 'rb'))\n")
    new, truth = customers(300, 2)
    new.assign(note=[f"={row}" for row in range(300)]).to_csv("new.csv", index=False)
    results = run(data=files, model={"name": "my.py:load", "fitted": True}, apply="new.csv", methods="cross-fitted")

    ranked = pd.read_csv(results.file(results.runs["run"][0], "ranked.csv"))
    rows = ranked["note"].str.removeprefix("'=").astype(int)
    assert list(ranked) == [*new, "note", "rank", "score", "prediction", "confidence"]
    assert ranked["rank"].tolist() == list(range(1, 301))
    assert ranked["score"].is_monotonic_decreasing
    assert np.array_equal(ranked["prediction"], model.predict(new)[rows])
    wrong = ranked["prediction"].to_numpy() != truth[rows].to_numpy()
    assert wrong[: wrong.sum()].mean() > 0.8
    assert ranked["score"].sum() == pytest.approx(wrong.sum(), rel=0.25)


def test_the_class_never_trains_a_fitted_model_even_when_cloned():
    x, y = customers(600, 1)
    names = np.array(["stays", "leaves"])
    model = pipeline().fit(x[:200], names[y[:200]])
    weights = model[-1].coef_.copy()
    ranker = clone(MLPrior(model, "mlprior", mutants={"inputs": 3})).fit(x[200:], names[y[200:]])
    assert ranker.estimator_ is model
    assert np.array_equal(model[-1].coef_, weights)
    new, truth = customers(200, 2)
    ranked = ranker.rank(new := new.set_axis(new.index + 1000))
    assert ranked["prediction"].tolist() == model.predict(new.loc[ranked.index]).tolist()
    assert ranker.score(new, names[truth]) > 0.85
    with pytest.raises(InputError, match="unfitted"):
        MLPrior(model, learner=model).fit(x, names[y])


def test_the_class_trains_an_unfitted_model_the_same_on_any_number_of_threads():
    x, y = customers(300, 1)
    x = pd.get_dummies(x).to_numpy(float)
    ranker = MLPrior(DecisionTreeClassifier(max_depth=1), learner=DecisionTreeClassifier(), folds=2)
    one, two = (clone(ranker).set_params(n_jobs=jobs).fit(x, y).score_samples(x) for jobs in (1, 2))
    assert np.array_equal(one, two)
    assert not hasattr(ranker.estimator, "classes_")
    assert cross_val_score(make_pipeline(StandardScaler(), ranker), x, y, cv=2).mean() > 0.8


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"methods": "deepgin"}, "Did you mean 'deepgini'"),
        ({"variant": {"name": "fairness", "column": "plans"}}, "Did you mean 'plan'"),
        ({"apply": "absent.csv"}, "absent.csv"),
        ({"mutants": {"thresholds": [0.8, 0.3]}}, "lower"),
        ({"model": {"name": LogisticRegression(), "fitted": True}}, "classes_"),
        (
            {"model": {"name": LogisticRegression().fit(pd.DataFrame({"age": [0, 1]}), [0, 1]), "fitted": True}},
            "cannot score",
        ),
    ],
)
def test_bad_input_is_refused_before_any_run(files, keys, message):
    with pytest.raises(InputError, match=message):
        run(data=files, **keys)
