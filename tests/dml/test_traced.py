"""The protocol against scripted workers, for whom 0 is the honest result, and then with real training."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from twinloop.dml.allocators import ALLOCATORS
from twinloop.dml.defenses.traced import Traced
from twinloop.dml.jobs import REFERENCE, SERVER
from twinloop.errors import RunError
from twinloop.models.dense import Logistic
from twinloop.streams import derive


def worker_jobs(minutes):
    return sum(entry.worker != SERVER for entry in minutes.ledger)


@settings(max_examples=300)
@given(st.integers(2, 14), st.data())
def test_no_honest_worker_is_convicted_and_work_is_bounded_whatever_the_others_do(scripted, count, data):
    subset = st.sets(st.integers(0, count - 1))
    bad, other_kernel, away = data.draw(subset), data.draw(subset), data.draw(st.just(set()) | subset)
    seed, gangs = data.draw(st.integers(0, 99)), data.draw(st.integers(1, 4))
    lies = data.draw(st.lists(st.sampled_from([0, 0, 0.01, 1, 2, np.nan, np.inf, None]), min_size=1, max_size=5))
    drift = data.draw(st.sampled_from([0, 1e-6, 5]))

    def result(job):
        if job.sub_dataset == REFERENCE:
            return job.seed % 3
        if job.worker in bad:
            return lies[derive(seed, "lie", job.worker % gangs, job.seed) % len(lies)]
        return None if job.worker in away else drift * (job.worker in other_kernel)

    _, rounds = scripted(
        Traced(loops=data.draw(st.integers(1, count // 2) | st.sampled_from(["random", "auto"]))),
        result,
        count,
        rounds=3,
        fingerprint=lambda worker: str(worker in other_kernel),
        seed=seed,
        sizes=np.array(data.draw(st.lists(st.integers(1, 20), min_size=count, max_size=count))),
        budget=data.draw(st.sampled_from([0, 0.1, 0.3, 1])),
        sample=data.draw(st.sampled_from([1, 0.5])),
        allocator=data.draw(st.sampled_from(list(ALLOCATORS.members.values())))(),
    )
    for minutes in rounds:
        assert set(minutes.verdict.convicted) <= bad
        assert worker_jobs(minutes) <= 30 * count
        assert minutes.idle_rows >= 0
        for tickets in minutes.accepted.values():
            holders = {minutes.ledger[ticket].worker for ticket in tickets}
            assert holders == {SERVER} or len(holders - {*minutes.verdict.convicted, *minutes.verdict.suspected}) == 2


@given(st.sets(st.integers(0, 19), min_size=1, max_size=18), st.sampled_from([1, 2, 20]), st.integers(0, 99))
def test_steady_liars_are_all_found_in_one_round(scripted, bad, gangs, seed):
    for budget in [0.1, 0] if len(bad) < 10 else [0.1]:
        weight, (minutes,) = scripted(
            Traced(), lambda job: (job.worker in bad) * (1 + job.worker % gangs), 20, budget=budget, seed=seed
        )
        assert (weight, len(minutes.accepted)) == (0, 20)
        verdict = minutes.verdict
        assert (set(verdict.convicted), set(verdict.suspected)) == ((bad, set()) if budget else (set(), bad))
        assert ("larger camp" in "".join(verdict.warnings)) == (not budget)


def test_one_check_uncovers_the_colluders_inside_a_segment_without_asking_the_honest_ones(scripted):
    order = []
    scripted(Traced(), lambda job: order.append(job.worker) or 0, 20)
    bad = set(order[:10:2])
    _, (minutes,) = scripted(Traced(), lambda job: job.worker in bad, 20, budget=0.05)
    assert (len(minutes.verdict.flagged), set(minutes.verdict.convicted)) == (2, bad)
    # The first pass; the segment's other four are heard; four inner sub-datasets twice, and the other border once.
    assert worker_jobs(minutes) == 40 + 4 + 2 * 4 + 1


def test_a_conviction_rolls_back_to_the_first_result_that_only_the_convicted_held(scripted):
    seen = []

    def result(job):
        seen.append(job)
        return 1 + 8 * (job.worker in (0, 1) and sum(j.worker == SERVER for j in seen) >= 6)

    weight, rounds = scripted(Traced(), result, 8, rounds=9, budget=1 / 8, seed=1)
    (caught,) = [minutes for minutes in rounds if minutes.verdict.rollback is not None]
    first = next(m.round for m in rounds for t in m.accepted.values() if {m.ledger[i].worker for i in t} == {0, 1})
    assert (caught.verdict.rollback, rounds[rounds.index(caught) + 1].round, weight) == (first, first, 9)
    assert rounds[-1].verdict.convicted == [0, 1]


def test_a_suspect_is_cleared_by_matching_the_server(scripted):
    checks = []

    def result(job):
        checks.extend([job] * (job.worker == SERVER))
        return job.worker == 2 and len(checks) < 2

    # On another kernel, it cannot be convicted.
    _, rounds = scripted(
        Traced(tolerance=0),
        lambda job: 0 if job.sub_dataset == REFERENCE else result(job),
        rounds=2,
        budget=1 / 8,
        fingerprint=lambda worker: str(worker == 2),
    )
    assert [(m.verdict.convicted, m.verdict.suspected) for m in rounds] == [([], [2]), ([], [])]


@pytest.mark.parametrize(("bad", "budget", "accepted"), [(8, 0.25, 2), (7, 0.25, 2), (4, 0, 0)])
def test_without_two_in_good_standing_only_the_server_counts_and_it_says_so(scripted, bad, budget, accepted):
    weight, rounds = scripted(Traced(), lambda job: 0 <= job.worker < bad, rounds=2, budget=budget)
    assert (weight, len(rounds[-1].accepted)) == (0, accepted)
    assert "cannot be trusted" in rounds[-1].verdict.warnings[0]


def test_matching_non_finite_results_are_divergence(scripted):
    _, (minutes,) = scripted(Traced(), lambda job: np.nan, budget=0.25)
    assert (minutes.verdict.flagged, minutes.verdict.convicted, len(minutes.accepted)) == ([], [], 8)


def test_like_is_paired_with_like(scripted):
    _, (minutes,) = scripted(Traced(), lambda job: 0, 20, fingerprint=lambda worker: str(worker % 2))
    pairs = [[minutes.ledger[ticket].worker % 2 for ticket in tickets] for tickets in minutes.accepted.values()]
    assert sum(first != second for first, second in pairs) == 2


@pytest.mark.parametrize("model", ["logistic", "mlp"])
def test_honest_runs_equal_undefended_ones_however_unusual_the_data(simulate, model):
    keys = {"workers": {"partition": {"name": "dirichlet", "alpha": 0.05}}, "training": {"rounds": 4, "momentum": 0.5}}
    runs = simulate(model=model, sweep={"server.budget": [0, 0.3]}, **keys).runs
    assert list(runs.accuracy) == list(runs.clean_accuracy)
    assert not runs[["flagged", "convicted", "suspected", "dropped"]].to_numpy().any()


def test_one_flipped_label_shows(simulate):
    run = simulate(model="mlp", attacker={"count": 3, "attack": {"fraction": 0.014}}).runs.iloc[0]
    assert (run.suspected, run.poisoned_accepted, run.accuracy) == (3, 0, run.clean_accuracy)


@pytest.mark.parametrize(
    "attacker",
    [
        {"timing": "stealth"},
        {"timing": "intermittent"},
        {"timing": "sleeper", "wakes": 4},
        {"collude": False},
        {"inside_threshold": True},
        {"placement": "adjacent"},
    ],
    ids=str,
)
def test_attackers_that_fight_back_are_undone(simulate, attacker):
    keys = {"training": {"rounds": 15, "epochs": 1}, "server": {"budget": 0.2}}
    results = simulate(attacker={"count": 14, **attacker}, **keys)
    run, ledger = results.runs.iloc[0], results.table("ledger")
    assert run.attacked > 0
    assert (run.honest_convicted, run.dropped) == (0, 0)
    assert run.convicted >= 12
    assert run.poisoned_share < 0.02
    assert run.total_rows == ledger.rows.sum() == results.rounds.total_rows.sum()
    assert list(results.rounds["round"]) == list(range(1, 16))


def test_a_model_that_ignores_its_seed_is_refused_before_anyone_is_blamed(simulate):
    class Unseeded(Logistic):
        def train(self, lessons, training):
            return [np.random.default_rng().random(len(lesson.start), np.float32) for lesson in lessons]

    with pytest.raises(RunError, match="two results for one seed"):
        simulate(model=Unseeded)
