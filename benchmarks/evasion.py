"""FGSM and PGD beside the Adversarial Robustness Toolbox: the same networks, Fashion-MNIST rows and gradient steps.

Each side runs in a process of its own, and counts with its best batch size, memory layout and thread count. The
peer's environment needs adversarial-robustness-toolbox, packaging and torch.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import nn

EPSILON, STEPS, STEP = 0.03, 20, 0.125
ACCURACY_TOLERANCE = 0.02


def network(name):
    if name == "mlp":
        return nn.Sequential(nn.Flatten(), nn.Linear(784, 100), nn.ReLU(), nn.Linear(100, 10))
    blocks = [nn.Conv2d(1, 16, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()]
    blocks += [nn.Conv2d(16, 32, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()]
    return nn.Sequential(*blocks, nn.Flatten(), nn.Linear(32 * 49, 64), nn.ReLU(), nn.Linear(64, 10))


def prepare(folder, rows):
    from twinloop.data.named import locate
    from twinloop.methods import networks

    data = np.load(locate("fashion-mnist"))
    x, y = networks.tensor(data["x_train"][:, None] / np.float32(255)), torch.from_numpy(data["y_train"]).long()
    np.savez(folder / "rows.npz", x=data["x_test"][:rows, None] / np.float32(255), y=data["y_test"][:rows].astype(int))
    for name in ("mlp", "cnn"):
        model = networks.seeded(network(name), 0)

        def loss(batch, done, model=model):
            return nn.functional.cross_entropy(model(x[batch]), y[batch])

        networks.train(model.parameters(), loss, rows=len(x), steps=300, seed=0)
        torch.save(model.state_dict(), folder / f"{name}.pt")


def ours(model, x, y, batch):
    from twinloop.methods.evasion import Fgsm, Pgd
    from twinloop.methods.networks import loss_gradient

    def attack(method, **options):
        rng = np.random.default_rng(0)
        return lambda: method.perturb(loss_gradient(model), x, y, EPSILON, rng, batch_size=batch, **options)

    pgd = Pgd(steps=STEPS, step_size=STEP)
    return {"FGSM": attack(Fgsm()), "PGD": attack(pgd), "PGD, stopping when fooled": attack(pgd, stop_when_fooled=True)}


def art(model, x, y, batch):
    from art.attacks.evasion import FastGradientMethod, ProjectedGradientDescentPyTorch
    from art.estimators.classification import PyTorchClassifier

    wrapped = PyTorchClassifier(model, nn.CrossEntropyLoss(), x.shape[1:], 10, clip_values=(0, 1), device_type="cpu")
    fgsm = FastGradientMethod(wrapped, eps=EPSILON, batch_size=batch)
    pgd = ProjectedGradientDescentPyTorch(
        wrapped,
        eps=EPSILON,
        eps_step=STEP * EPSILON,
        max_iter=STEPS,
        num_random_init=1,
        batch_size=batch,
        verbose=False,
    )
    return {"FGSM": lambda: fgsm.generate(x, y), "PGD": lambda: pgd.generate(x, y)}


def measure(side, folder, turns, clock):
    """For each network and attack: the median seconds of the best set-up, and the accuracy that is left."""
    x, y = np.load(folder / "rows.npz").values()
    best = {}
    threads = {1} if clock is time.process_time else {1, len(os.sched_getaffinity(0))}
    models = [("mlp", torch.contiguous_format), ("cnn", torch.contiguous_format), ("cnn", torch.channels_last)]
    for (name, layout), count, batch in product(models, threads, (32, 128, 512)):
        torch.set_num_threads(count)
        # Frozen weights spare ART's backward pass their gradients.
        model = network(name).eval().requires_grad_(False)
        model.load_state_dict(torch.load(folder / f"{name}.pt"))
        attacks = side(model.to(memory_format=layout), x, y, batch)
        attacks["FGSM"]()
        for attack, generate in attacks.items():
            times = []
            for _ in range(turns):
                started = clock()
                found = generate()
                times.append(clock() - started)
            accuracy = float((model(torch.from_numpy(found)).argmax(dim=1).numpy() == y).mean())
            key = f"{name} | {attack}"
            best[key] = min(best.get(key, (np.inf,)), (float(np.median(times)), accuracy))
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", help="The Python of the peer's environment.")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--turns", type=int, default=3, help="The median of so many measurements is shown.")
    parser.add_argument("--cpu-time", action="store_true", help="One thread and CPU seconds, for a busy machine.")
    parser.add_argument("--side", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.side:
        clock = time.process_time if args.cpu_time else time.perf_counter
        print(json.dumps(measure({"ours": ours, "art": art}[args.side[0]], Path(args.side[1]), args.turns, clock)))
        return
    if not args.peer_python:
        parser.error("--peer-python is required")
    measured = {}
    with TemporaryDirectory() as folder:
        prepare(Path(folder), args.rows)
        for side, python in (("ours", sys.executable), ("art", args.peer_python)):
            command = [python, __file__, *sys.argv[1:], "--side", side, folder]
            # ART makes a folder in the home directory when it is imported.
            done = subprocess.run(command, env={**os.environ, "HOME": folder}, stdout=subprocess.PIPE, check=True)
            measured[side] = json.loads(done.stdout.splitlines()[-1])
    print("| Model | Attack | Seconds | ART's | Times as fast | Accuracy left | ART's |\n" + "|---" * 7 + "|")
    for key, (seconds, accuracy) in measured["ours"].items():
        peer, left = measured["art"][key.partition(",")[0]]
        print(f"| {key} | {seconds:.3f} | {peer:.3f} | {peer / seconds:.1f} | {accuracy:.3f} | {left:.3f} |")
        if abs(accuracy - left) > ACCURACY_TOLERANCE:
            raise SystemExit("The accuracies differ, so the times cannot be compared.")


if __name__ == "__main__":
    main()
