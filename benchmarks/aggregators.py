"""The aggregators beside Flower's and ByzFL's: do the results agree, and how long does each take?

Run it in an environment that has twinloop, flwr==1.42.0 and byzfl==0.0.11 (with --no-deps).
It fails if any results differ.
"""
# ruff: noqa: E402

import argparse
import os
import platform
import sys
import time
from functools import partial
from importlib.metadata import version
from statistics import median
from types import ModuleType
from unittest.mock import patch

os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
# ByzFL's own experiments import torchvision, which its aggregators do not need.
sys.modules["byzfl.benchmark"] = ModuleType("byzfl.benchmark")

import byzfl
import numpy as np
import torch
from flwr.server.strategy import aggregate as flower
from threadpoolctl import threadpool_info, threadpool_limits

from twinloop.aggregators import AGGREGATORS, PRE_AGGREGATORS, View
from twinloop.attacks import ATTACKS, Sight

TOLERANCE = 1e-4
"""For the largest difference in a coordinate, as a share of the largest value."""


def our_rule(name, count, f, sizes=None, **parameters):
    view = View(np.ones(count, int) if sizes is None else sizes, f, {}, np.random.default_rng(0), None, [])
    if name in PRE_AGGREGATORS.members:
        step = PRE_AGGREGATORS.members[name](**parameters)
        return lambda updates: step.transform(updates, view)[0]
    return partial(AGGREGATORS.members[name](**parameters).apply, view=view)


def ours(name, updates, f, sizes=None, **parameters):
    return our_rule(name, len(updates), f, sizes, **parameters)(updates.copy())


def comparisons(x, f, sizes):
    """(rule, peer, our result, theirs). The peers get float64, so that their rounding is no part of the difference."""
    n, wide = len(x), x.astype(np.float64)

    def results(weights=None):
        return [([row], 1 if weights is None else int(weights[i])) for i, row in enumerate(wide)]

    def attack(name, **parameters):
        return ATTACKS.members[name](**parameters).poison_results(Sight(x, x[:1], [0], n + 1, None))

    radius = float(np.median(np.linalg.norm(wide, axis=1)))
    bulyan = flower.aggregate_bulyan(results(), f, flower.aggregate_krum, to_keep=0)[0]
    return [
        ("mean", "Flower", ours("mean", x, f, sizes), flower.aggregate(results(sizes))[0]),
        ("median", "Flower", ours("median", x, f), flower.aggregate_median(results())[0]),
        ("median", "ByzFL", ours("median", x, f), byzfl.Median()(wide)),
        (
            "trimmed-mean",
            "Flower",
            ours("trimmed-mean", x, f),
            flower.aggregate_trimmed_avg(results(), (f + 0.1) / n)[0],
        ),
        ("trimmed-mean", "ByzFL", ours("trimmed-mean", x, f), byzfl.TrMean(f)(wide)),
        ("krum", "Flower", ours("krum", x, f), flower.aggregate_krum(results(), f, 0)[0]),
        ("krum", "ByzFL, given f + 1", ours("krum", x, f), byzfl.Krum(f + 1)(wide)),
        ("multi-krum", "Flower", ours("multi-krum", x, f), flower.aggregate_krum(results(), f, n - f)[0]),
        ("bulyan", "Flower", ours("bulyan", x, f), bulyan),
        (
            "geometric-median, 3 steps",
            "ByzFL",
            ours("geometric-median", x, f, iterations=3),
            byzfl.GeometricMedian(1e-6, 3)(wide),
        ),
        (
            "centered-clipping",
            "ByzFL",
            ours("centered-clipping", x, f, radius=radius, iterations=2),
            byzfl.CenteredClipping(L=2, tau=radius)(wide),
        ),
        ("nnm", "ByzFL", ours("nnm", x, f), byzfl.NNM(f)(wide)),
        ("clipping", "ByzFL", ours("clipping", x, f, radius=radius), byzfl.Clipping(radius)(wide.copy())),
        ("bucketing", "ByzFL, given our shuffle", ours("bucketing", x, f), bucketed(wide)),
        ("alie", "ByzFL", attack("alie"), byzfl.ALittleIsEnough()(wide)),
        ("ipm", "ByzFL", attack("ipm"), byzfl.InnerProductManipulation()(wide)),
        ("mimic", "ByzFL", attack("mimic", position=2), byzfl.Mimic(2)(wide)),
    ]


def bucketed(updates):
    with patch("numpy.random.permutation", np.random.default_rng(0).permutation):
        return byzfl.Bucketing(2)(updates)


def agreement(trials):
    worst = {}
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        n = int(rng.integers(7, 40))
        f = int(rng.integers(0, (n - 3) // 4 + 1))
        x = rng.normal(rng.choice([0, 1, 30]), 1, (n, 200)).astype(np.float32)
        x[rng.permutation(n)[:f]] *= rng.choice([-1, 1, 1e6])
        for rule, peer, mine, theirs in comparisons(x, f, rng.integers(1, 100, n)):
            difference = np.abs(mine - theirs).max() / max(np.abs(theirs).max(), 1)
            worst[rule, peer] = np.maximum(worst.get((rule, peer), 0), difference)
    print(f"| Rule | Peer | Largest relative difference in {trials} cases |\n|---|---|---|")
    for (rule, peer), difference in worst.items():
        print(f"| {rule} | {peer} | {difference:.0e} |")
    return np.max(list(worst.values())) <= TOLERANCE


def speed(count, parameters, turns, clock):
    """A robust aggregator's time includes its search for NaN. The paths take turns."""
    x, f = np.random.default_rng(0).standard_normal((count, parameters), np.float32), count // 5
    radius = float(np.median(np.linalg.norm(x, axis=1)))
    peers = {
        "mean": byzfl.Average,
        "median": byzfl.Median,
        "trimmed-mean": partial(byzfl.TrMean, f),
        "krum": partial(byzfl.Krum, f),
        "multi-krum": partial(byzfl.MultiKrum, f),
        "geometric-median": byzfl.GeometricMedian,
        "centered-clipping": partial(byzfl.CenteredClipping, tau=radius),
        "nnm": partial(byzfl.NNM, f),
        "bucketing": partial(byzfl.Bucketing, 2),
        "clipping": partial(byzfl.Clipping, radius),
    }

    def milliseconds(rule, updates):
        start = clock()
        rule(updates)
        return 1000 * (clock() - start)

    print("\n| Rule | twinloop, ms | ByzFL on NumPy | ByzFL on torch | Times faster |\n|---|---|---|---|---|")
    for name, peer in peers.items():
        settings = {"radius": radius} if "clipping" in name else {}
        # Clipping changes its input, so each call gets a copy.
        measured = [
            (
                milliseconds(our_rule(name, count, f, **settings), x.copy()),
                milliseconds(peer(), x.copy()),
                milliseconds(peer(), torch.from_numpy(x.copy())),
            )
            for _ in range(turns)
        ]
        mine, *theirs = map(median, zip(*measured, strict=True))
        print(f"| {name} | {mine:.1f} | {theirs[0]:.1f} | {theirs[1]:.1f} | {min(theirs) / mine:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--updates", type=int, default=100)
    parser.add_argument("--parameters", type=int, default=80_000)
    parser.add_argument("--turns", type=int, default=7, help="The median of so many measurements is shown.")
    parser.add_argument("--threads", type=int, default=1, help="For both. A run of twinloop always uses one.")
    parser.add_argument("--cpu-time", action="store_true", help="In place of wall time, for a busy machine.")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    kernels = sorted({library["architecture"] for library in threadpool_info() if library.get("architecture")})
    packages = {name: version(name) for name in ("numpy", "torch", "byzfl", "flwr")}
    print(f"{args.threads} thread(s), {platform.machine()}, BLAS kernels {kernels}; {packages}\n")
    with threadpool_limits(args.threads):
        if not agreement(args.cases):
            raise SystemExit("The results differ.")
        speed(args.updates, args.parameters, args.turns, time.process_time if args.cpu_time else time.perf_counter)


if __name__ == "__main__":
    main()
