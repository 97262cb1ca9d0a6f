"""Each attack, in a whole run, harms what its paper says it harms."""

import numpy as np
import pandas as pd
import pytest

from twinloop import InputError
from twinloop.aggregators import AGGREGATORS


@pytest.fixture
def scores(simulate):
    """The mean score over two seeds, without and with the attackers."""

    def run(attack, rule, attackers, column="accuracy", batch_size=8, **keys):
        runs = simulate(
            repeats=2,
            model={"name": "mlp", "hidden": 32},
            training={"rounds": 30, "local_steps": 1, "batch_size": batch_size, "learning_rate": 0.3},
            attacker={"attack": attack},
            defense="none",
            aggregator={"name": rule, **({"tolerate": attackers} if AGGREGATORS.members[rule].needs else {})},
            clean_reference=False,
            sweep={"attacker.count": [0, attackers]},
            **keys,
        ).runs
        return runs.groupby("attacker.count")[column].mean().tolist()

    return run


@pytest.mark.parametrize(
    ("attack", "rule", "attackers", "loss"),
    [
        ("label-flip", "mean", 8, 0.1),
        ({"name": "feature-noise", "std": 5}, "mean", 8, 0.1),
        ("sign-flip", "mean", 8, 0.2),
        ("gaussian", "mean", 1, 0.4),
        ("non-finite", "mean", 1, 0.7),
        ("free-rider", "mean", 16, 0.2),
        ({"name": "alie", "z": "tuned"}, "krum", 4, 0.1),
        ({"name": "ipm", "epsilon": 0.1}, "krum", 4, 0.3),
        ("ipm", "median", 4, 0.1),
        ("min-max", "median", 4, 0.1),
        ("min-sum", "median", 4, 0.1),
        ("fang", "krum", 4, 0.3),
        ("fang", "trimmed-mean", 4, 0.1),
    ],
    ids=str,
)
def test_accuracy_falls(scores, attack, rule, attackers, loss):
    without, attacked = scores(attack, rule, attackers)
    assert attacked < without - loss


def test_mimic_harms_the_median_on_skewed_data(scores):
    without, attacked = scores("mimic", "median", 4, workers={"partition": "label-shards"})
    assert attacked < without - 0.05


def test_one_attacker_plants_a_backdoor_only_by_scaling(scores):
    assert scores("backdoor", "mean", 1, "backdoor_success")[1] < 0.3
    assert scores("scaling", "mean", 1, "backdoor_success")[1] > 0.8


def test_a_backdoor_in_a_table_spares_accuracy(simulate, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"pay": rng.normal(900, 50, 2000), "age": rng.integers(20, 60, 2000)})
    table.assign(loan=np.where(table["pay"] > 900, "granted", "refused")).to_csv(
        path := tmp_path / "loans.csv", index=False
    )
    runs = simulate(
        data={"path": str(path), "label": "loan"},
        model={"name": "mlp", "hidden": 16},
        training={"rounds": 10, "epochs": 1, "batch_size": 16},
        attacker={"attack": {"name": "backdoor", "values": {"age": 99}, "target": "granted"}},
        defense="none",
        sweep={"attacker.count": [0, 6]},
    ).runs
    assert runs["backdoor_success"][0] < 0.3 < 0.9 < runs["backdoor_success"][1]
    assert runs["accuracy"].min() > 0.9


def test_a_bad_strength_names_the_choices(simulate):
    with pytest.raises(InputError, match="Give a number, or paper or tuned"):
        simulate(attacker={"attack": {"name": "alie", "z": "best"}})
