import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import twinloop
from twinloop import InputError
from twinloop.data.loading import load_dataset
from twinloop.data.spec import DataSpec
from twinloop.data.splits import train_test
from twinloop.methods.decision import Decider
from twinloop.methods.decision.settings import METHODS

LOSSES = {"allow": {"fair": 0, "fraud": 20}, "block": {"fair": 5, "fraud": 1}}
DATA = {"path": "payments.csv", "label": "status"}


def payments(count, seed):
    """The chance of fraud is expit(2 × risk), so the best decisions are known."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame({"risk": rng.normal(size=count), "amount": rng.uniform(1, 100, count).round(2)})
    return x, np.where(rng.random(count) < expit(2 * x["risk"]), "fraud", "fair")


def run(report=False, **keys):
    x, y = payments(1500, 0)
    x.assign(status=y).to_csv("payments.csv", index=False)
    return twinloop.run({"kind": "decision", "data": DATA, **keys}, "out", backend="inline", report=report)


def test_every_method_gets_a_row_and_the_report_its_sections():
    results = run(losses=LOSSES, learner="logistic", bootstrap={"members": 10}, report=True)
    runs = results.runs.set_index("method")
    assert tuple(runs.index) == METHODS
    assert (runs["mean_loss"] - runs["regret"]).tolist() == pytest.approx(runs["harmful_rows"] / 300)
    false_alarms = (1 - runs["accuracy"]) * 300 - runs["harmful_missed"]
    assert runs["regret"].tolist() == pytest.approx((19 * runs["harmful_missed"] + 5 * false_alarms) / 300)
    assert runs["mean_loss"].idxmax() == "traditional"
    ratios = results.table("ratios").set_index(["method", "ratio"])["regret"]
    assert ratios["traditional", 1] == pytest.approx(5 * (1 - runs.loc["traditional", "accuracy"]))
    assert ratios["cost-sensitive", 64] < ratios["traditional", 64] / 3
    page = (results.folder / "report.html").read_text()
    assert all(text in page for text in ("1,221", "perfect decisions cost 0.50", "A single decision", "cost ratio"))


def test_a_fitted_model_is_priced_as_it_is_and_calibrated_for_new_rows():
    x, y = payments(500, 1)
    model = LogisticRegression().fit(x, (y == "fair").astype(int))
    model.coef_ = model.coef_ * 5
    new = payments(200, 2)[0]
    new.to_csv("new.csv", index=False)
    losses = {"allow": {"fair": 0, "fraud": "amount"}, "block": 10}
    results = run(model={"name": model, "fitted": True, "classes": ["fraud", "fair"]}, losses=losses, apply="new.csv")

    runs = results.runs.set_index("method")
    assert list(runs.index) == ["calibrated", "expected-loss", "traditional"]
    dataset = load_dataset(DataSpec(**DATA))
    rows = dataset.raw.iloc[test := train_test(dataset, 0.2, 0)[1]]
    blocked = model.predict_proba(rows)[:, 0] * rows["amount"] > 10
    paid = np.where(blocked, 10, rows["amount"] * dataset.y[test])
    assert runs.loc["expected-loss", "mean_loss"] == pytest.approx(paid.mean())
    decided = pd.read_csv(results.file(runs["run"].iloc[0], "decisions.csv"))
    assert list(decided)[:6] == ["risk", "amount", "action", "loss_allow", "loss_block", "uncertainty"]
    assert np.abs(decided["probability_fraud"] - expit(2 * new["risk"])).mean() < 0.05
    assert decided["loss_allow"].tolist() == pytest.approx(decided["probability_fraud"] * new["amount"])
    assert ((decided["action"] == "block") == (decided["loss_allow"] > 10)).all()


def test_images_with_many_classes_and_deferral():
    losses = {**{digit: {digit: 0, "*": 10} for digit in range(10)}, "review": 1}
    keys = {"bootstrap": {"members": 5, "distribution": "beta"}, "defer": {"above": 0.6}, "folds": 2}
    runs = run(data="digits", losses=losses, methods=["calibrated", "uncertainty"], **keys).runs
    assert runs["class_accuracy"][0] > 0.96
    assert runs["mean_loss"][0] < 0.25
    assert 0 < runs["deferred"][1] <= runs["share_review"][1]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"losses": [[0, 20], [5, 1]]}, "never by position"),
        ({"losses": {"allow": [0, 20], "block": [5, 1]}}, "never by position"),
        ({"losses": {"allow": LOSSES["allow"]}}, "two actions"),
        ({"losses": {**LOSSES, "block": {"fair": 5}}}, r"losses\.block: no loss for 'fraud'"),
        ({"losses": {**LOSSES, "block": {"fair": 5, "frauds": 1}}}, "no class 'frauds'. Did you mean 'fraud'"),
        ({"losses": {**LOSSES, "block": "amont"}}, "Did you mean 'amount'"),
        ({"losses": {**LOSSES, "block": float("nan")}}, "finite"),
        ({"harmful": "evil"}, "no class 'evil'"),
        ({"defer": {"above": 0.4}}, "no action 'review'"),
        ({"objectives": {"a": {"losses": LOSSES}, "b": {"losses": {**LOSSES, "ask": 1}}}}, "same actions"),
        ({"objectives": {"a": {"losses": LOSSES}}, "losses": LOSSES}, "only one"),
    ],
)
def test_bad_losses_are_refused_before_any_run(keys, message):
    with pytest.raises(InputError, match=message):
        run(**keys)


def test_the_class_comes_close_to_the_best_decisions():
    decider = Decider(losses=LOSSES, folds=2).fit(*payments(1500, 0))
    x, y = payments(4000, 1)
    best = np.where(expit(2 * x["risk"]) > 5 / 24, np.where(y == "fraud", 1, 5), 20 * (y == "fraud")).mean()
    assert -pickle.loads(pickle.dumps(decider)).score(x, y) == pytest.approx(best, rel=0.1)
    assert decider.decide(x[50:60])["action"].to_dict() == dict(enumerate(decider.predict(x[50:60]), 50))


def test_the_class_works_in_a_pipeline_and_a_search():
    x, y = payments(600, 0)
    steps = make_pipeline(StandardScaler(), Decider(KNeighborsClassifier(15), LOSSES))
    search = GridSearchCV(steps, {"decider__method": ["traditional", "cost-sensitive"]}, cv=2).fit(x, y)
    assert search.best_params_ == {"decider__method": "cost-sensitive"}


def test_the_class_passes_texts_to_a_pipeline():
    texts, y = ["win cash now", "lunch at noon"] * 30, ["fraud", "fair"] * 30
    decider = Decider(make_pipeline(CountVectorizer(), LogisticRegression()), LOSSES, folds=2)
    assert decider.fit(texts, y).predict(["at lunch", "cash"]).tolist() == ["allow", "block"]
    with pytest.raises(InputError, match=r"losses: .* never by position"):
        decider.set_params(losses=np.eye(2)).fit(texts, y)


def test_with_no_losses_the_class_is_a_classifier_and_keeps_a_fitted_model():
    x, y = payments(300, 0)
    model = LogisticRegression().fit(x[:50], y[:50] == "fraud")
    decider = clone(Decider(model, method="expected-loss")).fit(x, y == "fraud")
    assert np.array_equal(decider.predict(x), model.predict(x))
    with pytest.raises(InputError, match="unfitted"):
        Decider(model, method="uncertainty").fit(x, y == "fraud")
    with pytest.raises(InputError, match="matched by name"):
        decider.fit(x, y)
