import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import twinloop
from twinloop.backend import Local
from twinloop.data.loading import load_dataset
from twinloop.methods.u3dal import report, trial
from twinloop.methods.u3dal.casting import cast, gather
from twinloop.methods.u3dal.config import Config
from twinloop.methods.u3dal.policy import METHODS

QUICK = {"kind": "u3dal", "data": {"name": "digits", "test_share": 0.6}, "stream": {"checkpoints": 2}}


@pytest.fixture
def run(tmp_path):
    folders = (tmp_path / f"out{number}" for number in itertools.count())
    return lambda **keys: twinloop.run(QUICK | keys, next(folders), backend="inline", report=False)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    scenario = QUICK | {"sweep": {"acquisition": ["random", "both"]}}
    return twinloop.run(scenario, tmp_path_factory.mktemp("full"), backend="inline")


def listing(results, name="test-stream.csv"):
    return pd.read_csv(results.file(results.runs["run"].iloc[-1], name))


def prepared(**keys):
    config = Config.model_validate(QUICK | keys)
    world = gather(config, dataset := load_dataset(config.data))
    return config, world, cast(config, dataset, world)


def test_the_counts_follow_from_the_listed_points(full):
    points, runs = listing(full), full.runs.query("acquisition == 'both'").set_index("method")
    assert (points["label"] == load_digits().target[points["row"]]).all()
    wrong = points["label"] != points["prediction"]
    errors = wrong & (points["uncertainty"] < 0.5)
    assert list(runs.index) == list(METHODS)
    for method, row in runs.iterrows():
        flagged = points.get(f"flagged_by_{method}", points["flagged"])
        assert row["flags"] == flagged.sum() == round(0.03 * len(points))
        assert row["anomalies_found"] == (flagged & points["anomaly"]).sum()
        assert row["confident_errors_found"] == (flagged & errors).sum()
        assert row["recall"] == pytest.approx((flagged & errors).sum() / errors.sum())
        assert row["validation_accuracy"] == pytest.approx(1 - wrong.mean())
    assert runs["confident_errors_found"].idxmax() == "second-opinion"
    assert 1 - runs["anomaly_accuracy"].iloc[0] == pytest.approx(wrong[points["anomaly"]].mean())
    assert wrong[points["anomaly"]].mean() > 3 * wrong.mean()
    for _, cell in full.table("grid").query("acquisition == 'both'").iterrows():
        inside = (points["uncertainty"] < cell["U"]) & (points["diversity"] > cell["D"])
        assert (cell["flags"], cell["anomalies_found"]) == (inside.sum(), points["anomaly"][inside].sum())
    quadrants = full.table("quadrants").query("acquisition == 'both' and points > 0").set_index("quadrant")
    assert quadrants["errors"].to_dict() == wrong.groupby(points["quadrant"]).sum().to_dict()


def test_every_acquisition_spends_the_budget_and_faces_the_same_anomalies(full):
    assert full.rounds.groupby("round")["labels"].agg(set).tolist() == [{72}, {180}, {288}]
    assert full.runs["anomalies"].nunique() == full.runs["live_flags"].nunique() == 1


def test_the_report_has_the_papers_tables_and_the_figures(full):
    page = (full.folder / "report.html").read_text()
    for title in ("Table 1", "Table 2", "Table 5", "Quadrants", "The u-d plane", "Flagged by second-opinion"):
        assert f"<h2>{title}" in page
    assert (full.folder / "figures" / "precision-recall.png").exists()


@pytest.mark.parametrize(("found", "verdict"), [(10_000, "held"), (0, "did not hold")])
def test_the_verdict_follows_the_records(full, found, verdict):
    def changed(record):
        rows = [row | {"anomalies_found": found} if row["method"] == "u3dal" else row for row in record.rounds]
        return record.model_copy(update={"rounds": rows})

    (block,) = report.paper.ranking(replace(full, records={key: changed(one) for key, one in full.records.items()}))
    assert f"and {verdict} with this run's flags" in block.text


def test_a_run_uses_no_test_label_no_unqueried_label_and_no_later_test_point():
    config, world, parts = prepared(model="logistic", thresholds={"uncertainty": 0.9}, methods=METHODS[:3])

    def decisions(world):
        outcome = trial.trial(config, Local(world), parts, parts.foreign, None)[0]
        return [line.split(",")[3:] for line in outcome.files["test-stream.csv"].decode().splitlines()]

    readings = trial.start(config, world, parts).observe(
        world.points.take(parts.stream), lambda asked: world.y[parts.stream[asked]]
    )
    known = np.r_[parts.initial, parts.stream[np.concatenate([reading["queried"] for reading in readings])]]
    y, x = (world.y + 1) % 10, world.points.x.copy()
    y[known], x[parts.test[600:]] = world.y[known], x[parts.test[600:], ::-1]
    before, after = decisions(world), decisions(replace(world, y=y, points=replace(world.points, x=x)))
    assert before[:601] == after[:601]
    assert before[601:] != after[601:]


def test_no_row_plays_two_parts_and_a_held_out_class_is_never_trained_on():
    parts = prepared()[2]
    assert sorted(np.r_[parts.independent, parts.initial, parts.stream, parts.test]) == list(range(1797))
    _, world, parts = prepared(anomalies={"name": "held-out-class", "classes": [3, 8]})
    assert set(world.y[parts.initial]) == set(world.y[parts.stream]) == set(range(10)) - {3, 8}
    assert (parts.foreign == np.isin(world.y[parts.test], [3, 8])).all()


def test_with_fixed_thresholds_the_others_flag_as_many_as_the_published_rule(run):
    results = run(thresholds={"adaptive": False, "diversity": 0.8}, methods=["u3dal", "lof"])
    points = listing(results)
    assert (points["flagged"] == ((points["uncertainty"] < 0.5) & (points["diversity"] > 0.8))).all()
    assert set(results.runs["flags"]) == {points["flagged"].sum()}
    assert "queried less than the budget" in " ".join(results.warnings())


def test_two_image_folders(run, tmp_path):
    digits = load_digits()
    for number, (image, label) in enumerate(zip(digits.images[:400], digits.target, strict=False)):
        hard = number >= 360
        if label in ((1, 2, 7) if hard else (0, 1, 2)):
            (folder := tmp_path / ("hard" if hard else "easy") / f"n{label}").mkdir(parents=True, exist_ok=True)
            picture = Image.fromarray((15 * image).astype(np.uint8))
            picture.resize((16, 16) if hard else (8, 8)).save(folder / f"{number}.png")
    keys = {"data": {"path": "easy"}, "methods": "second-opinion", "model": "logistic"}
    for shared, classes in ((False, {"n1", "n2", "n7"}), (True, {"n1", "n2"})):
        results = run(**keys, anomalies={"name": "own", "path": "hard", "shared_classes": shared})
        points = listing(results)
        assert set(points["label"][points["anomaly"]]) == classes
        assert results.runs["anomalies"].item() == np.isin(digits.target[360:400], [1, 2, 7][: len(classes)]).sum()
        assert ("n0" in set(points["label"])) != shared
        assert ("lacks: n7" in " ".join(results.warnings())) != shared


def test_a_table_in_time_order_with_a_fitted_model_and_new_rows(run):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=900), "b": rng.normal(size=900), "shop": rng.choice(["x", "y"], 900)})
    # The model does not look at the shop, in one of which its rule is reversed for large b.
    table["paid"] = np.where((table["a"] > 0) != ((table["shop"] == "y") & (table["b"] > 0.5)), "yes", "no")
    table[:700].to_csv("sales.csv", index=False)
    table[700:].drop(columns="paid").to_csv("new.csv", index=False)
    model = make_pipeline(FunctionTransformer(lambda rows: rows[["a"]]), LogisticRegression(alpha=1 / 100))
    model.fit(table, np.where(table["a"] > 0, "yes", "no"))
    results = run(
        data={"path": "sales.csv", "split": "time"},
        model={"name": model, "fitted": True},
        methods="second-opinion",
        flag_rate=0.05,
        apply="new.csv",
    )
    assert listing(results)["row"].tolist() == list(range(560, 700))
    applied = listing(results, "applied.csv")
    assert list(applied.columns[:3]) == ["a", "b", "shop"]
    assert (applied["prediction"] == model.predict(table[700:])).all()
    assert applied["flagged"].sum() == 10
    assert (applied["prediction"] != table["paid"][700:].to_numpy())[applied["flagged"]].sum() >= 9
    names = " ".join(block.name for block in report.blocks(results))
    assert "applied" in names
    assert "gallery" not in names


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"stream": {"initial": 5000}}, "Lower stream.initial"),
        ({"stream": {"budget": 5000}}, "cannot come from a stream"),
        ({"anomalies": {"name": "held-out-class", "classes": "ten"}}, "no class 'ten'"),
        ({"data": "breast-cancer", "anomalies": "held-out-class"}, "fewer than two classes"),
        ({"data": "breast-cancer", "model": "cnn"}, "needs images"),
        ({"anomalies": {"name": "own", "path": "absent"}}, "absent"),
    ],
)
def test_bad_settings_are_refused_before_any_run(run, keys, message):
    with pytest.raises(twinloop.InputError, match=message):
        run(**keys)
