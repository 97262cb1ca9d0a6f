"""Seconds per round beside pfl, Flower and ByzFL: one epoch, batch 32, the mean, test accuracy after each round.

All take turns on the same cores, with the same rows and start weights. Each peer is tried in several set-ups, and its
fastest is shown. A shared host can be half as fast for minutes, so every side gets several turns and counts with its
fastest. `traced` trains everything twice and is held against the peers' undefended round.
"""

import argparse
import sys
import time
from itertools import product
from operator import itemgetter
from statistics import median
from tempfile import TemporaryDirectory

from simulators import SETUPS, describe_machine, peer_work

from twinloop.backend import Resources, open_backend
from twinloop.data.loading import load_dataset
from twinloop.data.spec import DataSpec
from twinloop.kinds import Context
from twinloop.plan import make_plan

PEERS = ("pfl", "Flower", "ByzFL")
MODELS = ("logistic", "svm", "mlp", "cnn")
TRACED = ("logistic", "mlp")
ACCURACY_TOLERANCE = 0.015
MEASURING_SECONDS = 1.5


def our_run(data, model, workers, rounds, defense):
    rounds = rounds or (3 if model == "cnn" else 8)
    # The hinge loss's gradient never fades, so at 0.1 its accuracy depends on the order of the last batches.
    training = {"rounds": rounds, "epochs": 1, "batch_size": 32, "learning_rate": 0.02 if model == "svm" else 0.1}
    scenario = {"kind": "dml", "data": data, "model": model, "training": training, "workers": {"count": workers}}
    return make_plan({**scenario, "defense": defense, "clean_reference": False}).runs[0]


def ours(run, backend):
    """The median over whole runs. As for the peers, a first round warms up."""
    config, context = run.config, Context(run.dataset, backend, share_trainings=False)
    config.model_copy(update={"training": config.training.model_copy(update={"rounds": 1})}).run(context)
    rows, end = [], time.monotonic() + MEASURING_SECONDS
    while time.monotonic() < end:
        rows.append(config.run(context).rows[0])
    return {"seconds": median(row["seconds"] for row in rows) / config.training.rounds, "accuracy": rows[0]["accuracy"]}


def keep_fastest(fastest, results):
    for key, result in results.items():
        fastest[key] = min(fastest.get(key, result), result, key=itemgetter("seconds"))


def table_line(row, defense, own, by_setup, peers):
    """The line, and whether every set-up reached our accuracy."""
    order = sorted(by_setup, key=lambda setup: by_setup[setup]["seconds"])
    fastest = [min(by_setup[setup]["seconds"] for setup in order if setup.peer == peer) for peer in peers]
    accuracies = [result["accuracy"] for result in by_setup.values()]
    cells = [*row, defense, f"{own['seconds']:.4f}", *(f"{seconds:.3f}" for seconds in fastest), order[0]]
    cells += [f"**{min(fastest) / own['seconds']:.1f}×**", f"{own['accuracy']:.3f}"]
    cells += [f"{min(accuracies):.3f}–{max(accuracies):.3f}"]
    agrees = all(abs(accuracy - own["accuracy"]) <= ACCURACY_TOLERANCE for accuracy in accuracies)
    return f"| {' | '.join(map(str, cells))} |", agrees


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="The Python of an environment that has peers.txt.")
    parser.add_argument("--data", nargs="+", default=["fashion-mnist", "adult"], help="Named sets.")
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS, help="The CNN runs on gray images only.")
    parser.add_argument("--workers", nargs="+", type=int, default=[20, 100])
    parser.add_argument("--defenses", nargs="+", default=["none", "traced"])
    parser.add_argument("--peers", nargs="+", default=PEERS, choices=PEERS)
    parser.add_argument("--rounds", type=int, help="2 or more. By default 8, and 3 for the CNN.")
    parser.add_argument("--turns", type=int, default=2, help="Each side counts with its fastest turn.")
    args = parser.parse_args()
    print(describe_machine(args.peer_python), flush=True)

    runs = {}
    for data, model, workers, defense in product(args.data, args.models, args.workers, args.defenses):
        if defense != "none" and model not in TRACED:
            continue
        # The CNN takes long, and its time is all in the batches, so one T tells as much as several.
        if model != "cnn" or (workers == args.workers[0] and load_dataset(DataSpec(name=data)).x.ndim == 3):
            runs[data, model, workers, defense] = our_run(data, model, workers, args.rounds, defense)

    own, theirs = {}, {setup: {} for setup in SETUPS if setup.peer in args.peers}
    with TemporaryDirectory() as folder:
        works = {key[:-1]: peer_work(run, folder) for key, run in runs.items()}
        for turn in range(1, args.turns + 1):
            print(f"Turn {turn}: twinloop", file=sys.stderr)
            # Ray is stopped before the peers run, so that it takes none of their cores.
            with open_backend(Resources(workers=max(args.workers))) as backend:
                keep_fastest(own, {key: ours(run, backend) for key, run in runs.items()})
            for setup, fastest in theirs.items():
                print(f"Turn {turn}: {setup}", file=sys.stderr)
                keep_fastest(fastest, dict(zip(works, setup.run(args.peer_python, list(works.values())), strict=True)))

    header = [
        "Data",
        "Model",
        "T",
        "Defense",
        "twinloop",
        *args.peers,
        "Fastest peer",
        "Speed-up",
        "Accuracy",
        "Peers'",
    ]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    agreements = []
    for (*row, defense), result in own.items():
        line, agrees = table_line(row, defense, result, {setup: theirs[setup][*row] for setup in theirs}, args.peers)
        print(line)
        agreements.append(agrees)
    if not all(agreements):
        raise SystemExit(f"Where the accuracies differ by more than {ACCURACY_TOLERANCE}, the times do not compare.")


if __name__ == "__main__":
    main()
