"""Seconds per undefended round, beside pfl: Fashion-MNIST, one epoch, batch 32, test accuracy after each round.

The two take turns on the same cores. pfl is tried with one thread, with a thread per core and with a process per core.
"""

import argparse
import json
import os
import platform
import subprocess
from pathlib import Path
from statistics import median

from twinloop.backend import Resources, available_cores, open_backend
from twinloop.data.named import locate
from twinloop.kinds import Context
from twinloop.plan import make_plan, versions

MODELS = {"logistic": [], "mlp": [100]}
ACCURACY_TOLERANCE = 0.01


def ours(model, work, backend):
    run = make_plan(
        {
            "kind": "dml",
            "data": "fashion-mnist",
            "model": model,
            "training": {
                "rounds": work["rounds"],
                "epochs": 1,
                "batch_size": work["batch"],
                "learning_rate": work["learning_rate"],
            },
            "workers": {"count": work["workers"]},
            "defense": "none",
        }
    ).runs[0]
    context = Context(run.dataset, backend)
    # As for the peer, the first round warms up.
    run.config.model_copy(update={"training": run.config.training.model_copy(update={"rounds": 1})}).run(context)
    row = run.config.run(context).rows[0]
    return {"seconds": row["seconds"] / work["rounds"], "accuracy": row["accuracy"]}


def pfl(python, work, processes, threads):
    launcher = ["-m", "torch.distributed.run", f"--nproc-per-node={processes}", "--master-addr=127.0.0.1"]
    script = Path(__file__).with_name("pfl_round.py")
    command = [python, *(launcher if processes > 1 else []), script, json.dumps({**work, "threads": threads})]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": str(threads)}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True, help="The Python of an environment that has peers.txt.")
    parser.add_argument("--workers", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--turns", type=int, default=3, help="The median of so many measurements is shown.")
    args = parser.parse_args()
    cores = available_cores()
    setups = {"1 thread": (1, 1), f"{cores} threads": (1, cores), f"{cores} processes": (cores, 1)}
    print(f"{cores} cores, {platform.machine()}; {versions()}\n")
    print("| Model | Simulator | Seconds per round | Accuracy | Times ours |\n|---|---|---|---|---|")
    for model, hidden in MODELS.items():
        work = {"data": str(locate("fashion-mnist")), "hidden": hidden, "batch": 32, "learning_rate": 0.1}
        work |= {"workers": args.workers, "rounds": args.rounds}
        measured = {}
        for _ in range(args.turns):
            # Ray is stopped while the peer runs, so that it takes none of the peer's cores.
            with open_backend(Resources(workers=args.workers)) as backend:
                measured.setdefault("twinloop", []).append(ours(model, work, backend))
            for name, setup in setups.items():
                measured.setdefault(f"pfl, {name}", []).append(pfl(args.peer_python, work, *setup))
        seconds = {name: median(turn["seconds"] for turn in turns) for name, turns in measured.items()}
        for name, turns in measured.items():
            accuracy, ratio = turns[0]["accuracy"], seconds[name] / seconds["twinloop"]
            print(f"| {model} | {name} | {seconds[name]:.3f} | {accuracy:.3f} | {ratio:.1f} |", flush=True)
            if abs(accuracy - measured["twinloop"][0]["accuracy"]) > ACCURACY_TOLERANCE:
                raise SystemExit("The accuracies differ, so the times cannot be compared.")


if __name__ == "__main__":
    main()
