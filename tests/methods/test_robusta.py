import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import twinloop
from twinloop.backend import Inline, Local
from twinloop.methods.robusta import RobustaSelector
from twinloop.methods.robusta.examples import Examples
from twinloop.methods.robusta.judge import Fold, Judge
from twinloop.methods.robusta.refinement import estimate_gains, refine
from twinloop.methods.robusta.report import paper
from twinloop.methods.robusta.settings import METHODS, Settings
from twinloop.methods.robusta.trial import score

ROBUST, BRITTLE = ["robust0", "robust1", "robust2"], ["brittle0", "brittle1", "brittle2"]
LINEAR = {"name": "logistic", "c": 10_000}
QUICK = {"episodes": 8, "trials": 30}


def planted(rows=900, seed=0):
    """Brittle columns are the best on benign rows, but their classes lie closer together than a budget of 0.05."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.4).astype(int)
    side = 2.0 * y[:, None] - 1
    brittle = 0.5 + 0.03 * side + rng.normal(0, 0.01, (rows, 3))
    robust = 0.5 + 0.2 * side + rng.normal(0, 0.2, (rows, 3))
    x = np.c_[brittle, rng.random((rows, 2)), robust].clip(0, 1)
    # One far value in each class stretches a brittle column over the whole range.
    x[y.argmin(), :3], x[y.argmax(), :3] = 0, 1
    return pd.DataFrame(x, columns=[*BRITTLE, "noise0", "noise1", *ROBUST]), y


def run(out="out", report=False, **keys):
    scenario = {"kind": "robusta", "epsilon": 0.05, "model": LINEAR, "search": QUICK, **keys}
    return twinloop.run(scenario, out, backend="inline", report=report)


@pytest.mark.parametrize(("method", "model"), [("robusta", LINEAR), ("refined", LINEAR), ("refined", "mlp")])
def test_robust_features_are_chosen_over_brittle_ones(method, model):
    names = set(RobustaSelector(0.05, method=method, model=model, search=QUICK).fit(*planted()).get_feature_names_out())
    assert names >= set(ROBUST)
    assert not names & set(BRITTLE)


def test_refined_is_not_taken_in_by_a_surrogate_that_leaves_brittle_features_alone():
    judge = planted_judge()
    (fold,) = judge.folds
    fold.attacked[:3] = fold.held[:3]

    def found(weight):
        shared = Local(replace(judge, white_box_weight=weight))
        return refine(Inline(), shared, (0,), trials=60, most=3, seed=0, progress=lambda share: None)

    assert set(found(0)) & {0, 1, 2}
    assert found(Settings().search.white_box_weight) == (5, 6, 7)


def test_without_an_attacker_the_brittle_features_win():
    selector = RobustaSelector(0, model=LINEAR, max_features=1, search=QUICK).fit(*planted())
    assert selector.get_feature_names_out().tolist() in [[name] for name in BRITTLE]


def test_a_pipeline_with_the_selector_survives_the_worst_shift():
    (x, y), (unseen, truth) = planted(), planted(seed=1)
    selector = RobustaSelector(5 / 100, model=LINEAR, search=QUICK)
    plain = make_pipeline(StandardScaler(), LogisticRegression(alpha=1 / 1000))
    chosen = make_pipeline(clone(selector), clone(plain)).set_output(transform="pandas")
    shifted = unseen - 0.05 * (2 * truth[:, None] - 1)
    # Its budget is a share of each column's range, so units do not matter.
    assert chosen.fit(x * 40 + 3, y).score(shifted * 40 + 3, truth) > 0.85
    assert plain.fit(x, y).score(shifted, truth) < 0.5


def test_the_selector_keeps_the_scikit_learn_contract(monkeypatch):
    monkeypatch.setattr("twinloop.methods.robusta.scores.TREES", 2)
    check_estimator(RobustaSelector(model=LINEAR, attack="fgsm", search={"episodes": 1, "trials": 2}), on_skip=None)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"method": "refine"}, "Did you mean 'refined'"),
        ({"epsilon": 8}, "epsilon: .*less than or equal to 1"),
        ({"search": {"episode": 2}}, "search.episode: .*'episodes'"),
        ({"model": LogisticRegression()}, "model.name: Choose mlp or logistic"),
        ({"bounds": (0, 0.5)}, "bounds: X runs from 0 to 1"),
    ],
)
def test_the_selector_names_a_bad_parameter(keys, message):
    with pytest.raises(twinloop.InputError, match=message):
        RobustaSelector(**keys).fit(*planted(50))


def planted_judge():
    (x, y), (held, truth) = planted(), planted(seed=1)
    x, held = (part.to_numpy(np.float32).T for part in (x, held))
    fold = Fold(x, y, held, held - np.float32(0.05) * (2 * truth - 1).astype(np.float32), truth)
    return Judge([fold], 2, Settings(epsilon=0.05, model=LINEAR), len(y), 0)


def test_the_local_search_reaches_the_best_of_all_subsets_from_a_brittle_start():
    judge = planted_judge()
    subsets = [chosen for size in range(1, 4) for chosen in itertools.combinations(range(8), size)]
    found = refine(Inline(), Local(judge), (0, 3), trials=60, most=3, seed=0, progress=lambda share: None)
    assert found == max(subsets, key=lambda chosen: judge.mark(chosen).value) == (5, 6, 7)


def test_the_estimate_adds_robust_features_and_drops_brittle_ones():
    gains = estimate_gains(Local(planted_judge()), (0, 5))
    assert gains[0] > 0 > gains[5]
    assert min(gains[6:]) > max(gains[1:5])


def test_a_white_box_search_is_judged_by_the_closed_form():
    judge = replace(planted_judge(), white_box_weight=1)
    fold, chosen = judge.folds[0], (3, 5)
    direction = np.sign(np.diff(judge.fit(fold, chosen).first, axis=1))[:, 0]
    worst = (fold.held[list(chosen)].T - 0.05 * np.outer(2 * fold.held_y - 1, direction)).clip(0, 1)
    assert judge.mark(chosen).adversarial == np.mean(judge.fit(fold, chosen).predict(worst) == fold.held_y)


def test_white_box_accuracy_sees_through_a_transfer_attack_that_does_nothing():
    x, y = planted()
    rows = Local(Examples(x.to_numpy(np.float32), y, 2))
    scored = score(rows, rows, Local(rows.get().x), (0,), Settings(epsilon=0.08, model=LINEAR), 0)
    assert scored["adversarial_accuracy"] == scored["benign_accuracy"] > 0.95
    assert scored["white_box_accuracy"] < 0.05


def test_a_table_of_the_users_gets_every_method_and_a_report():
    x, y = planted()
    x.rename(columns={"robust0": "=<b>"}).assign(kind=np.array(["a", "b"])[np.arange(900) % 2], y=y).to_csv(
        "t.csv", index=False
    )
    results = run(data={"path": "t.csv"}, report=True)
    runs = pd.read_csv("out/runs.csv").set_index("method")
    assert tuple(runs.index) == METHODS
    assert runs.loc["constant", "white_box_accuracy"] == pytest.approx(1 - y.mean(), abs=0.005)
    assert runs.loc[["all-features", "constant"], "features"].tolist() == [10, 0]
    assert set(runs.loc["lasso":"low-ig", "features"]) == {runs.loc["robusta", "features"]}
    assert (runs["white_box_accuracy"] <= runs[["benign_accuracy", "adversarial_accuracy"]].min(axis=1)).all()
    assert runs.loc["refined", "white_box_accuracy"] > 0.85 > 0.5 > runs.loc["all-features", "adversarial_accuracy"]
    page = Path("out/report.html").read_text()
    assert "=&lt;b&gt;" in page
    assert all(f'id="{name}"' in page for name in ("front", "learning", "ig", "table-1", "table-4", "features-1"))
    chosen = pd.read_csv(results.file(results.runs["run"][0], "features.csv")).query("refined == 1")
    assert {"'=<b>", "robust1", "robust2"} <= set(chosen["feature"])


def test_no_test_row_reaches_a_score_or_a_reward():
    x, y = planted(400)
    found = []
    for name, (unseen, truth) in {"a": planted(100, 1), "b": (9 * planted(150, 2)[0], np.arange(150) % 2)}.items():
        np.savez(f"{name}.npz", x_train=x, y_train=y, x_test=unseen, y_test=truth)
        (record,) = run(name, data={"path": f"{name}.npz"}, methods=["refined", "lasso"]).records.values()
        found.append(record)
    assert found[0].rows[0]["benign_accuracy"] > 0.85 > found[1].rows[0]["benign_accuracy"]
    assert all(found[0].tables[name] == found[1].tables[name] for name in ("features", "episodes"))


def test_color_images_get_a_pixel_map_and_a_hopeless_budget_a_warning():
    rng, y = np.random.default_rng(0), (np.arange(200) < 40).astype(int)
    x = rng.integers(0, 100, (200, 2, 4, 3)).astype(np.uint8)
    x[:, 1, 2, 0] = 255 * y
    np.savez("images.npz", x=x, y=y)
    results = run(data={"path": "images.npz"}, methods="refined", max_features=1, sweep={"epsilon": ["8/255", 1]})
    weak, strong = results.records.values()
    assert np.flatnonzero(weak.tables["features"]["refined"]).tolist() == [(1 * 4 + 2) * 3]
    assert not weak.warnings
    assert "no subset that beats" in strong.warnings[0]
    (pixels,) = [block for block in twinloop.kinds.config_of("robusta").report(results) if block.name == "pixels"]
    assert np.argwhere(pixels.draw.keywords["maps"][0][1]["refined"]).tolist() == [[1, 2]]


def test_the_published_means_follow_from_the_first_two_tables():
    for setting in paper.SETTINGS:
        # The paper's own figures for stability selection on ISOLET disagree by 0.007.
        for benign, adversarial, mean, ratio in list(zip(*setting[3:7], strict=True))[1:]:
            assert mean == pytest.approx((benign + adversarial) / 2, abs=1e-4)
            assert ratio == pytest.approx(benign / adversarial, abs=0.015)
