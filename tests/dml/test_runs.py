"""Whole runs with real training."""

import numpy as np
import pytest

from twinloop.attacks.label_flip import LabelFlip
from twinloop.dml.attacker import Attacker


@pytest.mark.parametrize("model", ["logistic", "svm", "mlp"])
@pytest.mark.parametrize("data", ["digits", "breast-cancer"])
def test_models_learn_and_the_attack_harms_them(simulate, model, data):
    runs = simulate(
        model=model, data=data, defense="none", training={"rounds": 30}, sweep={"attacker.count": [0, 20]}
    ).runs
    assert runs.accuracy[0] > 0.88
    assert runs.accuracy[1] < 0.12
    assert list(runs.clean_accuracy) == [runs.accuracy[0]] * 2


def test_counts_follow_from_the_placement(simulate):
    results = simulate(repeats=4, attacker={"count": 8}, defense={"name": "cross-learning", "relearn_cap": 0})
    for run in results.runs.itertuples():
        bad = np.isin(np.arange(20), results.records[run.run].details["compromised"])
        holders = bad.astype(int) + np.roll(bad, -1)
        assert run.flagged - run.false_alarms == (holders == 1).sum()
        assert run.poisoned_accepted == (holders == 2).sum() > 0
        assert run.dropped == run.flagged


def test_costs_are_the_ledgers_sums(simulate):
    results = simulate(attacker={"count": 3}, training={"rounds": 2}, sweep={"defense": ["none", "cross-learning"]})
    none, published = results.runs.itertuples()
    assert (none.worker_rows, none.wasted_rows, none.calibration_rows) == (2 * 1438, 0, 0)
    rows = results.table("ledger").query("defense != 'none'").groupby("purpose").rows.sum()
    assert rows["first"] == rows["twin"] == 2 * 1438
    assert (published.worker_rows, published.wasted_rows) == (4 * 1438 + rows["relearn"], rows["relearn"])
    assert (published.server_rows, published.calibration_rows) == (0, 2 * 5 * 72)


def test_false_alarms_are_rare_as_the_model_trains(simulate):
    runs = simulate(repeats=3, training={"rounds": 10}, defense="cross-learning").runs
    assert runs.false_alarm_rate.mean() < 0.05


def test_a_single_batch_raises_no_alarm_from_rounding(simulate):
    assert simulate(training={"batch_size": 500, "rounds": 3}, defense="cross-learning").runs.flagged[0] == 0


def test_placement_is_nested_and_has_the_asked_rate():
    assert set(Attacker(count=3).compromised(20, 5)) < set(Attacker(count=4).compromised(20, 5))
    assert len(Attacker(probability=0.3).compromised(10_000, 0)) == pytest.approx(3000, abs=150)


def test_label_flip(random_rows):
    rows, rng = random_rows(200, classes=4), np.random.default_rng(0)
    assert np.array_equal(LabelFlip().poison_data(rows, rng).y, 3 - rows.y)
    assert (LabelFlip(fraction=0.25).poison_data(rows, rng).y != rows.y).sum() == 50
    assert np.array_equal(LabelFlip(source="b", target="d").poison_data(rows, rng).y, np.where(rows.y == 1, 3, rows.y))
    assert LabelFlip(fraction=0).poison_data(rows, rng) is rows
