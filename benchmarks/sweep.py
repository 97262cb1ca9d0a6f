"""A 100-run attacker sweep, whole command, beside the fastest peer looping in one process.

Logistic regression, T = 20, one round of three epochs, label flipping by 0 to 19 workers, five seeds, no defense.
Our time includes starting Ray, reading the data and drawing the report. The peer reads arrays that are ready.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from simulators import ONE_PROCESS, describe_machine, peer_work

import twinloop
from twinloop.plan import make_plan

ACCURACY_TOLERANCE = 0.015
"""For the median run. Near half the workers, a model tips one way or the other by chance."""
COMMANDS = {"twinloop": [], "twinloop, sharing off": ["--no-sharing"]}


def timed(function, *arguments, **options):
    started = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started, result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="The Python of an environment that has peers.txt.")
    parser.add_argument("--data", default="fashion-mnist", help="A named set.")
    parser.add_argument("--model", default="logistic", choices=["logistic", "svm", "mlp"])
    parser.add_argument("--repeats", type=int, default=5, help="Seeds, each of 20 runs.")
    args = parser.parse_args()
    print(describe_machine(args.peer_python), flush=True)
    scenario = {
        "kind": "dml",
        "repeats": args.repeats,
        "data": args.data,
        "model": args.model,
        "training": {"rounds": 1, "epochs": 3, "batch_size": 32, "learning_rate": 0.1},
        "workers": {"count": 20},
        "attacker": {"attack": "label-flip"},
        "defense": "none",
        "sweep": {"attacker.count": list(range(20))},
    }
    runs, measured = make_plan(scenario).runs, {}
    with TemporaryDirectory() as folder:
        (file := Path(folder, "sweep.yaml")).write_text(json.dumps(scenario))
        for name, flags in COMMANDS.items():
            command = [sys.executable, "-m", "twinloop", "run", file, "--out", Path(folder, name), *flags]
            seconds, _ = timed(subprocess.run, command, stdout=subprocess.DEVNULL, check=True)
            accuracies = twinloop.load(Path(folder, name)).runs.set_index("run")["accuracy"]
            measured[name] = seconds, accuracies[[run.id for run in runs]].to_numpy()
        works = [peer_work(run, folder) for run in runs]
        trial = [{**works[0], "rounds": 4, "epochs": 1}]
        setup = min(ONE_PROCESS, key=lambda setup: setup.run(args.peer_python, trial)[0]["seconds"])
        peer_seconds, results = timed(setup.run, args.peer_python, works)
    measured[str(setup)] = peer_seconds, (theirs := np.array([result["accuracy"] for result in results]))

    print(f"| {len(works)} runs, {args.model} on {args.data} | Seconds | Speed-up | Mean accuracy |\n|---|---|---|---|")
    for name, (seconds, accuracies) in measured.items():
        print(f"| {name} | {seconds:.1f} | {peer_seconds / seconds:.1f}× | {accuracies.mean():.3f} |")
    if any(np.median(abs(accuracies - theirs)) > ACCURACY_TOLERANCE for _, accuracies in measured.values()):
        raise SystemExit("The accuracies differ, so the times do not compare.")


if __name__ == "__main__":
    main()
