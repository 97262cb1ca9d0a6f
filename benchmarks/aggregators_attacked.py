"""Each attack against the aggregators that its paper aims it at, beside the same training with no attacker."""

import argparse
from typing import NamedTuple

import twinloop
from twinloop.aggregators import AGGREGATORS


class Match(NamedTuple):
    attack: object
    aggregator: str
    attackers: int = 4
    score: str = "accuracy"
    partition: object = "iid"


MATCHES = [
    Match("label-flip", "mean", 8),
    *(Match({"name": "feature-noise", "std": std}, "mean", 8) for std in (1, 5)),
    Match("backdoor", "mean", 4, "backdoor_success"),
    Match("backdoor", "mean", 1, "backdoor_success"),
    Match("scaling", "mean", 1, "backdoor_success"),
    Match("sign-flip", "mean", 8),
    Match("gaussian", "mean", 1),
    Match("non-finite", "mean", 1),
    Match("free-rider", "mean", 16),
    *(Match({"name": "alie", "z": z}, rule) for z in (1.5, "tuned") for rule in ("krum", "trimmed-mean", "bulyan")),
    *(Match({"name": "ipm", "epsilon": epsilon}, rule) for epsilon in (2, "tuned") for rule in ("krum", "median")),
    *(Match(attack, rule) for attack in ("min-max", "min-sum", "fang") for rule in ("krum", "trimmed-mean", "bulyan")),
    Match("mimic", "median", partition={"name": "label-shards", "shards": 2}),
]


def play(match, args):
    """Mean scores without and with the attackers. The rule tolerates as many in both."""
    tolerance = {"tolerate": match.attackers} if AGGREGATORS.members[match.aggregator].needs else {}
    scenario = {
        "kind": "dml",
        "data": args.data,
        "repeats": args.repeats,
        "model": {"name": "mlp", "hidden": 32},
        "training": {"rounds": args.rounds, "local_steps": 1, "batch_size": 32, "learning_rate": 0.2},
        "workers": {"count": 20, "partition": match.partition},
        "attacker": {"attack": match.attack},
        "defense": "none",
        "aggregator": {"name": match.aggregator, **tolerance},
        "clean_reference": False,
        "sweep": {"attacker.count": [0, match.attackers]},
    }
    runs = twinloop.run(scenario, args.out, backend="inline", report=False).runs
    return runs.groupby("attacker.count")[match.score].mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="mnist")
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--out", default="results/attacked")
    args = parser.parse_args()
    print("| Attack | Aggregator | Attackers | Score | Without | With |\n|---|---|---|---|---|---|")
    for match in MATCHES:
        without, attacked = play(match, args)
        given = match.attack if isinstance(match.attack, dict) else {"name": match.attack}
        attack = ", ".join(value if key == "name" else f"{key} {value}" for key, value in given.items())
        cells = attack, match.aggregator, match.attackers, match.score, f"{without:.3f}", f"{attacked:.3f}"
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
