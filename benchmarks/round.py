"""Seconds per round beside pfl, Flower and ByzFL: one epoch, batch 32, the mean, test accuracy after each round.

All take turns on the same cores, with the same rows and start weights. Each peer is tried in several set-ups, and its
fastest is shown. `traced` trains everything twice and is held against the peers' undefended round.
"""

import argparse
import sys
import time
from itertools import product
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
    args = parser.parse_args()
    print(describe_machine(args.peer_python), flush=True)

    own, works = {}, {}
    with TemporaryDirectory() as folder:
        # Ray is stopped before the peers run, so that it takes none of their cores.
        with open_backend(Resources(workers=max(args.workers))) as backend:
            for *row, defense in product(args.data, args.models, args.workers, args.defenses):
                if defense != "none" and row[1] not in TRACED:
                    continue
                if row[1] != "cnn" or load_dataset(DataSpec(name=row[0])).x.ndim == 3:
                    run = our_run(*row, args.rounds, defense)
                    own[*row, defense], works[*row] = ours(run, backend), peer_work(run, folder)
        theirs = {}
        for setup in (setup for setup in SETUPS if setup.peer in args.peers):
            print(f"Timing {setup}", file=sys.stderr)
            theirs[setup] = dict(zip(works, setup.run(args.peer_python, list(works.values())), strict=True))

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
