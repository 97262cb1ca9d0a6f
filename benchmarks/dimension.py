"""Mean percentage error on scikit-dimension's 24 benchmark manifolds (2,500 rows each), beside its TwoNN and MLE.

The peer's environment needs scikit-dimension and pandas. It generates the manifolds.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np


def timed(estimator, x):
    started = time.process_time()
    return float(estimator.fit(x).dimension_), time.process_time() - started


def peer(file, seed):
    import skdim

    benchmark = skdim.datasets.BenchmarkManifolds(random_state=seed)
    np.savez(file, **(sets := benchmark.generate()))
    truth = benchmark.truth["Intrinsic Dimension"]
    found = {
        name: (int(truth[name]), {"TwoNN": timed(skdim.id.TwoNN(), x), "MLE": timed(skdim.id.MLE(), x)})
        for name, x in sets.items()
    }
    print(json.dumps(found))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", help="The Python of the peer's environment.")
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    parser.add_argument("--methods", nargs="+", default=["auto", "linear", "published"])
    parser.add_argument("--peer-writes", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer_writes:
        peer(args.peer_writes, args.seeds[0])
        return
    if not args.peer_python:
        parser.error("--peer-python is required")
    import pandas as pd

    from twinloop.methods.intrinsic_dimension import IntrinsicDimension

    rows = []
    for seed in args.seeds:
        with TemporaryDirectory() as folder:
            file = Path(folder, "sets.npz")
            command = [args.peer_python, __file__, "--peer-writes", file, "--seeds", str(seed)]
            found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            sets = dict(np.load(file))
        for name, (truth, theirs) in found.items():
            ours = {method: timed(IntrinsicDimension(method, random_state=seed), sets[name]) for method in args.methods}
            rows += [(name, truth, method, *result) for method, result in (ours | theirs).items()]
    table = pd.DataFrame(rows, columns=["set", "true", "method", "dimension", "seconds"])
    print(table.pivot_table("dimension", ["set", "true"], "method", sort=False).round(1).to_string())
    print("\n| Method | Mean percentage error | Exact, once rounded | CPU seconds a set |\n|---|---|---|---|")
    for method, part in table.groupby("method", sort=False):
        error, exact = (part["dimension"] / part["true"] - 1).abs(), part["dimension"].round() == part["true"]
        print(f"| {method} | {100 * error.mean():.1f} | {exact.sum()} of {len(part)} | {part['seconds'].mean():.2f} |")


if __name__ == "__main__":
    main()
