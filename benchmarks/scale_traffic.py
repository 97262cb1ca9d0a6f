"""Where scaling ends: the bytes through the server in a round, and its CPU time beside the workers'.

    python benchmarks/scale_traffic.py

The model is 4·P·(J + C) bytes, for P weights, J trainings by workers and C calls to worker actors. The measurement
is the size of every call and answer as Ray serializes it. CPU times come from a second run, which counts nothing.
"""

import argparse
from copy import copy

import ray
from scale import cpu_seconds

from twinloop.backend import Resources, open_backend
from twinloop.data.encoding import encode
from twinloop.data.splits import train_test
from twinloop.kinds import Context
from twinloop.plan import make_plan

ROUNDS = 3


class CountingPool:
    def __init__(self, pool):
        self.pool, self.size, self.bytes, self.calls = pool, pool.size, 0, 0

    def scatter(self, function, calls):
        self.calls += len(calls)
        self.count(arguments for _, arguments in calls)
        wait = self.pool.scatter(function, calls)
        return lambda: self.count(wait())

    def count(self, values):
        values = list(values)
        context = ray._private.worker.global_worker.get_serialization_context()
        self.bytes += sum(context.serialize(value).total_bytes for value in values)
        return values


def counting(backend, totals):
    def counted(pool, function, *args):
        return function(pool := CountingPool(pool), *args), pool.bytes, pool.calls

    def serve(function, *args):
        result, size, calls = backend.serve(counted, function, *args)
        totals["bytes"] += size
        totals["calls"] += calls
        return result

    view = copy(backend)
    view.serve = serve
    return view


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", default="fashion-mnist")
    parser.add_argument("--defense", default="traced")
    args = parser.parse_args()
    print("| model | P | T | J | C | model, MB | measured, MB | server CPU, s | workers' CPU, s | useful cores |")
    print("|---" * 10 + "|")
    with open_backend(Resources(actors=2, workers=1000)) as backend:
        for model in ("logistic", "mlp"):
            for workers in (20, 100, 1000):
                scenario = {
                    "kind": "dml",
                    "data": args.data,
                    "model": model,
                    "training": {"rounds": ROUNDS, "epochs": 1},
                    "workers": {"count": workers},
                    "defense": args.defense,
                    "clean_reference": False,
                }
                run, totals = make_plan(scenario).runs[0], {"bytes": 0, "calls": 0}
                run.config.run(Context(run.dataset, counting(backend, totals), share_trainings=False))
                before = cpu_seconds("ray::Server"), cpu_seconds("ray::Worker")
                ledger = run.config.run(Context(run.dataset, backend, share_trainings=False)).tables["ledger"]
                server, others = (
                    (cpu_seconds("ray::Server") - before[0]) / ROUNDS,
                    (cpu_seconds("ray::Worker") - before[1]) / ROUNDS,
                )
                rows = encode(run.dataset, train_test(run.dataset, run.config.data.test_share, 0)[0])
                weights = run.config.model.initial(rows, 0).size
                jobs, calls = sum(worker >= 0 for worker in ledger["worker"]) / ROUNDS, totals["calls"] / ROUNDS
                print(
                    f"| {model} | {weights:,} | {workers:,} | {jobs:,.0f} | {calls:.0f} "
                    f"| {4 * weights * (jobs + calls) / 1e6:.1f} | {totals['bytes'] / ROUNDS / 1e6:.1f} "
                    f"| {server:.3f} | {others:.2f} | {others / server:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
