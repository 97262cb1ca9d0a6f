import pytest

import twinloop
from twinloop.aggregators import AGGREGATORS

QUICK = {"defense": "none", "training": {"rounds": 2, "epochs": 3, "batch_size": 8}, "clean_reference": False}


def test_every_robust_rule_withstands_what_breaks_the_mean(simulate):
    sweep = {"aggregator": list(AGGREGATORS.members), "attacker.attack": ["gaussian", "non-finite"]}
    runs = simulate(**QUICK, attacker={"count": 4}, sweep=sweep).runs
    assert runs.query("aggregator == 'mean'")["accuracy"].max() < 0.3
    assert runs.query("aggregator != 'mean'")["accuracy"].min() > 0.5


def test_steps_and_their_keys_are_swept_and_shown(simulate):
    sweep = {"aggregator.pre": ["none", "nnm", "bucketing"], "aggregator.pre.size": [2, 3]}
    runs = simulate(**QUICK, aggregator="krum", sweep=sweep).runs
    assert runs["aggregator.pre"].tolist() == ["none", "nnm", "bucketing", "bucketing"]
    assert runs["aggregator.pre.size"].dropna().tolist() == [2, 3]
    assert runs["accuracy"].nunique() > 2


def test_a_rule_with_no_f_runs_once_in_a_sweep_of_tolerate(simulate):
    runs = simulate(**QUICK, sweep={"aggregator": ["median", "krum"], "aggregator.tolerate": [1, 2]}).runs
    assert runs["aggregator"].tolist() == ["median", "krum", "krum"]


@pytest.mark.parametrize(
    ("aggregator", "message"),
    [
        ({"name": "bulyan", "tolerate": 5}, "Lower aggregator.tolerate to 4"),
        ({"name": "median", "tolerate": 5}, "median takes no number of attackers"),
        ({"name": "median", "pre": "nmm"}, "Did you mean 'nnm'"),
        ({"name": "median", "pre": ["clipping", "nnm"]}, "nest them"),
    ],
)
def test_bad_settings_are_refused(simulate, aggregator, message):
    with pytest.raises(twinloop.InputError, match=message):
        simulate(**QUICK, aggregator=aggregator)


def test_a_users_rule_gets_a_users_step_and_no_nan(simulate):
    class FirstFive(twinloop.PreAggregator):
        def transform(self, updates, view):
            return updates[:5], view.sizes[:5]

    class Plain(twinloop.Aggregator):
        def aggregate(self, updates, view):
            assert (len(updates), view.attackers) == (5, 3)
            return updates.mean(axis=0)

    aggregator = {"name": Plain, "pre": FirstFive, "tolerate": 7}
    runs = simulate(**QUICK, aggregator=aggregator, attacker={"count": 4, "attack": "non-finite"}).runs
    assert runs["accuracy"][0] > 0.5
