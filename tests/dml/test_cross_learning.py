"""The protocol, against workers whose results are scripted."""

import numpy as np
import pytest

from twinloop.dml.defenses.cross_learning import CrossLearning
from twinloop.dml.jobs import SERVER


@pytest.fixture
def play(scripted):
    def one_round(result_of, workers=8, **settings):
        weight, (minutes,) = scripted(CrossLearning(**{"threshold": 1, **settings}), result_of, workers)
        return weight, minutes

    return one_round


def relearned(minutes):
    return {entry.sub_dataset for entry in minutes.ledger if entry.purpose == "relearn"}


def test_epsilon_is_the_margin_times_the_mean_distance(play):
    trainings = iter([0, 1, 4])
    _, minutes = play(
        lambda job: next(trainings) if job.worker == SERVER else 0, threshold=None, calibration_trainings=3, margin=1.5
    )
    assert minutes.verdict.metrics["threshold"] == pytest.approx(1.5 * (1 + 4 + 3) / 3)


@pytest.mark.parametrize(("lie", "flagged"), [(1, []), (1.01, [2, 3]), (np.nan, [2, 3]), (np.inf, [2, 3])])
def test_a_distance_over_epsilon_flags_both_of_a_workers_sub_datasets(play, lie, flagged):
    assert play(lambda job: lie if job.worker == 3 else 0)[1].verdict.flagged == flagged


def test_a_colluding_pair_passes(play):
    weight, minutes = play(lambda job: 8 if job.worker in (3, 4) else 0, relearn_cap=0)
    assert (minutes.verdict.flagged, sorted(minutes.accepted)) == ([2, 4], [0, 1, 3, 5, 6, 7])
    assert weight == pytest.approx(8 / 6)


def test_relearning_goes_to_another_pair_with_new_seeds_until_the_cap(play):
    jobs = []
    _, minutes = play(lambda job: jobs.append(job) or 5 * job.ticket * (job.sub_dataset == 6), relearn_cap=4)
    tries = [job for job in jobs if job.sub_dataset == 6]
    assert len({job.seed for job in tries}) == len(tries) == 10
    assert all(len({job.worker for job in tries[first : first + 4]}) == 4 for first in range(0, 8, 2))
    assert set(minutes.accepted) == set(range(8)) - {6}


def test_relearn_loop_sends_back_the_alarmed_loop_alone(play):
    def liar(job):
        return 9 * (job.worker == 5 and job.purpose != "relearn")

    assert relearned(play(liar, loops=2)[1]) == {4, 5}
    assert relearned(play(liar, loops=2, relearn="loop")[1]) == {4, 5, 6, 7}


def test_with_nothing_accepted_the_model_stays(play):
    weight, minutes = play(lambda job: np.nan, workers=2)
    assert weight == 0
    assert "stayed as it was" in minutes.verdict.warnings[0]


def test_an_absent_twin_raises_no_flag_and_its_work_is_done_again(play):
    _, minutes = play(lambda job: None if job.worker == 3 else 0, relearn_cap=9)
    assert (minutes.verdict.flagged, relearned(minutes), len(minutes.accepted)) == ([], {2, 3}, 8)
