"""Whole runs with real training."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from twinloop.attacks.label_flip import LabelFlip
from twinloop.backend import Inline
from twinloop.dml.attacker import Attacker
from twinloop.dml.defenses.undefended import Undefended
from twinloop.dml.shelf import Shelf
from twinloop.dml.state import Progress, State
from twinloop.dml.worker import Trained
from twinloop.kinds import Context
from twinloop.models.dense import Logistic
from twinloop.plan import make_plan
from twinloop.results.merging import gather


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


def test_placements():
    assert Attacker(placement=[7, 2, 5]).compromised(20, 0) == [2, 5, 7]
    assert Attacker(placement=[7, 2, 5], count=2).compromised(20, 0) == [2, 7]
    loops = [[0, 4, 2], [5, 1], [3, 6, 7]]
    assert Attacker(placement="adjacent", count=4).compromised(8, 0, lambda: loops) == [0, 1, 4, 5]


@pytest.mark.parametrize("defense", ["cross-learning", "traced"])
def test_a_wholly_captured_loop_raises_no_alarm(simulate, defense):
    run = simulate(defense={"name": defense, "loops": 5}, attacker={"count": 4, "placement": "adjacent"}).runs.iloc[0]
    assert (run.flagged, run.poisoned_accepted) == (0, 4)


def test_timings(simulate):
    def attacked(defense="none", **attacker):
        keys = {"training": {"rounds": 12, "epochs": 1}, "attacker": {"placement": [3, 4, 5, 9], **attacker}}
        return simulate(defense=defense, **keys).rounds.attacked

    assert list(attacked(timing="sleeper", wakes=11)) == [0] * 10 + [4, 4]
    assert 6 < attacked(timing="intermittent").sum() < 24
    assert set(attacked("cross-learning", timing="stealth")) == {2}


def test_poison_inside_the_threshold_passes_cross_learning(simulate):
    attacker = {"placement": [1, 5, 9]}
    runs = simulate(
        defense="cross-learning", attacker=attacker, sweep={"attacker.inside_threshold": [False, True]}
    ).runs
    assert (list(runs.flagged), runs.poisoned_accepted[1]) == ([6, 0], 6)


def test_dropouts_are_dropped_without_a_defense_and_redone_under_traced(simulate):
    keys = {"workers": {"dropout": 0.25}, "training": {"rounds": 10, "epochs": 1}}
    none, traced = simulate(sweep={"defense": ["none", "traced"]}, **keys).runs.itertuples()
    assert 30 < none.dropped < 70
    assert (traced.dropped, traced.flagged, traced.suspected) == (0, 0, 0)


def test_sampling_and_validation(simulate):
    results = simulate(defense="none", training={"rounds": 8, "sample": 0.25, "validation_share": 0.1})
    ledger, run = results.table("ledger"), results.runs.iloc[0]
    assert set(ledger.groupby("round").size()) == {5}
    assert ledger.sub_dataset.nunique() > 12
    assert set(ledger.rows) == {64, 65}
    assert run.validation_accuracy == pytest.approx(run.accuracy, abs=0.1)
    assert run.validation_accuracy != run.accuracy


def test_momentum_is_an_average_of_each_sub_datasets_updates(simulate):
    class Constant(Logistic):
        def train(self, lessons, training):
            return [np.ones_like(lesson.start) for lesson in lessons]

    class Watching(Undefended):
        def decide(self, round_):
            verdict = Undefended().decide(round_)
            verdict.metrics = {"sent": verdict.accepted[3][0].vector[0], "accuracy": -1}
            return verdict

    rounds = simulate(model=Constant, defense=Watching, training={"rounds": 3, "momentum": 0.5}).rounds
    assert list(rounds.sent) == [0.5, 0.75, 0.875]
    assert (rounds.accuracy >= 0).all()


class Interrupted:
    """A checkpoint that stops the run each time that it is written."""

    content = None

    def load(self):
        return self.content

    def save(self, make):
        self.content = make()
        raise InterruptedError


def outcome(run, backend, **context):
    found = run.config.run(Context(run.dataset, backend, **context))
    del found.rows[0]["seconds"]
    return found


def test_a_run_resumes_from_any_round_with_the_same_results(monkeypatch):
    keys = {"training": {"rounds": 6, "momentum": 0.5}, "attacker": {"count": 9, "timing": "stealth"}}
    run = make_plan({"kind": "dml", "data": "digits", "server": {"budget": 0.2}, **keys}).runs[0]
    whole, checkpoint, stops = outcome(run, Inline()), Interrupted(), 0
    assert whole.rows[0]["undone_rounds"] > 0
    monkeypatch.setattr("twinloop.dml.simulation.STRETCH_SECONDS", 0)
    while True:
        try:
            resumed = outcome(run, Inline(), checkpoint=checkpoint)
            break
        except InterruptedError:
            stops += 1
    assert (resumed, stops) == (whole, 5 + whole.rows[0]["undone_rounds"])


def test_shared_trainings_save_work_and_change_nothing_and_twins_never_share(monkeypatch):
    trained, train = [], Logistic.train
    monkeypatch.setattr(
        Logistic, "train", lambda self, lessons, how: trained.extend(lessons) or train(self, lessons, how)
    )
    sweep = {"attacker.count": [0, 5], "attacker.collude": [True, False], "defense": ["traced", "cross-learning"]}
    scenario = {"kind": "dml", "data": "digits", "training": {"rounds": 2}, "clean_reference": False, "sweep": sweep}
    runs, backend = make_plan(scenario).runs, Inline()
    shared = [outcome(runs[0], backend)]
    assert len(trained) == 2 * 40
    shared += [outcome(run, backend) for run in runs[1:]]
    with_sharing = len(trained)
    assert shared == [outcome(run, backend, share_trainings=False) for run in runs]
    assert with_sharing < 0.7 * (len(trained) - with_sharing)


def test_snapshots_are_thinned_evenly(monkeypatch):
    monkeypatch.setattr("twinloop.dml.state.SNAPSHOT_BYTES", 8 * 8)
    state = State(Progress(np.zeros(1)))
    for number in range(1, 101):
        state = state.moved_to(Progress(np.zeros(1), number), keep=True)
    assert len(state.snapshots) == 8
    assert all(0 <= wanted - state.rolled_back(wanted).progress.round <= 25 for wanted in range(101))


def test_a_short_last_batch_does_not_decide_the_model(simulate):
    # 44 sub-datasets have 32 or 33 rows.
    runs = simulate(defense="none", training={}, repeats=2, sweep={"workers.count": [44, 45]}).runs
    assert runs.accuracy.min() > 0.83


@pytest.mark.parametrize("attack", ["ipm", "free-rider"])
def test_attackers_that_do_not_collude_never_match(simulate, attack):
    attacker = {"count": 8, "placement": "adjacent", "attack": attack}
    assert list(simulate(attacker=attacker, sweep={"attacker.collude": [True, False]}).runs.flagged) == [2, 9]


def test_settings_that_do_nothing_are_pointed_out(simulate):
    notes = simulate(attacker={"attack": "sign-flip"}, server={"budget": 0.04}).warnings()
    assert ["server.budget" in notes[0], "attacker.count" in notes[1]] == [True, True]


def test_merged_folders_keep_what_tells_them_apart(simulate):
    first = simulate(defense="none", sweep={"attacker.count": [0, 1]})
    second = simulate(defense="traced", model="svm", sweep={"attacker.count": [3, 4]})
    with gather([first.folder, second.folder], None) as merged:
        assert len(merged.runs.groupby([key for key in merged.keys if key != "attacker.count"], dropna=False)) == 2


def test_runs_side_by_side_train_a_shared_job_once_and_survive_each_others_failures():
    shelf, done = Shelf(), []

    def run(number):
        keys = range(number, number + 5)

        def train(missing):
            time.sleep(0.02)
            if number == 0:
                raise OSError
            done.extend(keys[at] for at in missing)
            return [Trained(np.float32([keys[at]]), False, "") for at in missing]

        return [result.vector[0] for result in shelf.fetch(keys, train)] == list(keys)

    with ThreadPoolExecutor(4) as threads:
        failed, *others = [threads.submit(run, number) for number in range(4)]
    assert (type(failed.exception()), [other.result() for other in others]) == (OSError, [True] * 3)
    assert sorted(done) == list(range(1, 8))
