"""Time the ILP allocator, and compare its expected waste with the other policies' on fresh samples."""

import time
from dataclasses import replace

import numpy as np

from twinloop.dml.allocators import ALLOCATORS
from twinloop.dml.allocators.forecast import Forecast

SETTINGS = [(0.2, 0.05), (0.4, 0.1), (0.6, 0.2), (0.8, 0.35)]
"""Budget and compromise rate."""


def forecast(count, budget, rate, unequal, seed):
    rng = np.random.default_rng([count, seed])
    sizes = np.ceil((rng.lognormal(0, 0.6, count) if unequal else np.ones(count)) * 60_000 / count).astype(int)
    risk = rng.beta(1, (1 - rate) / rate, count) if unequal else np.full(count, rate)
    holders = np.column_stack([np.arange(count), np.roll(np.arange(count), -1)])
    return Forecast(holders, sizes, risk, int(budget * sizes.sum()), relearn_cap=3)


def riskiest_first(known):
    """The best number of the riskiest, judged as the ILP judges its plans."""
    order = np.argsort(-known.flag_chance, kind="stable")
    fitting = np.count_nonzero(known.sizes[order].cumsum() <= known.budget)
    plans = np.argsort(order) < np.arange(fitting + 1)[:, None]
    return min(plans[np.argsort(known.least_waste(plans))[:12]], key=known.waste)


def main():
    policies = {name: kind() for name, kind in ALLOCATORS.members.items()}
    policies["ilp"].learn(forecast(10, 0.3, 0.1, True, 0))
    print("| T | Sizes and risks | Slowest solve, s | " + " | ".join([*policies, "riskiest first"]) + " |")
    print("|---" * 8 + "|")
    for count in (20, 100, 1000):
        for unequal in (False, True):
            seconds, wastes = [], []
            for seed, (budget, rate) in enumerate(SETTINGS):
                known, plans = forecast(count, budget, rate, unequal, seed), []
                for policy in policies.values():
                    started = time.perf_counter()
                    plans.append(known.plan(policy.learn(known)))
                    seconds.append(time.perf_counter() - started)
                fresh = replace(known, seed=1, samples=8192)
                wastes.append([fresh.waste(plan) / known.sizes.mean() for plan in [*plans, riskiest_first(known)]])
            cells = [f"{count:,}", "unequal" if unequal else "equal", f"{max(seconds):.3f}"]
            print("| " + " | ".join([*cells, *(f"{waste:.2f}" for waste in np.mean(wastes, axis=0))]) + " |")


if __name__ == "__main__":
    main()
