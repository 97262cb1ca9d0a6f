"""The bootstrap ensemble against scikit-learn's bagging: 100 trees with leaves of 10 or more, trained and scored.

python benchmarks/bootstrap.py [--cores 2] [--members 100] [--repeats 3] [SET...]
"""

import argparse
import time

import numpy as np
from joblib import parallel_config
from sklearn.ensemble import BaggingClassifier
from sklearn.tree import DecisionTreeClassifier

from twinloop.data.encoding import encode
from twinloop.data.loading import load_dataset
from twinloop.data.spec import DataSpec
from twinloop.data.splits import train_test
from twinloop.methods.decision import Decider


def best_of(repeats, model, x, y, new):
    """The first call also pays for imports and for starting workers, so the quickest counts."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        probabilities = model.fit(x, y).predict_proba(new)
        seconds.append(time.perf_counter() - started)
    return min(seconds), probabilities


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["phishing", "adult", "spambase", "digits"])
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--members", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(f"{'set':10}{'ensemble':26}{'seconds':>8}{'speed':>7}{'accuracy':>10}{'Brier':>8}")
    for name in options.sets:
        dataset = load_dataset(DataSpec(name=name))
        train, test = train_test(dataset, 0.2, 0)
        x, y = encode(dataset, train).x, dataset.y
        work, timed = (x[train], y[train], x[test]), {}
        peer = BaggingClassifier(DecisionTreeClassifier(min_samples_leaf=10), options.members, n_jobs=options.cores)
        for backend in ("loky", "threading")[: 1 + (options.cores > 1)]:
            with parallel_config(backend):
                timed[f"scikit-learn, {backend}"] = best_of(options.repeats, peer.set_params(random_state=0), *work)
        fastest = min(seconds for seconds, _ in timed.values())
        for exact in (False, True)[: 1 + (len(dataset.classes) == 2)]:
            settings = {"members": options.members, "exact": exact}
            ours = Decider(method="bagged-mean", bootstrap=settings, n_jobs=options.cores)
            timed["twinloop, exact" if exact else "twinloop"] = best_of(options.repeats, ours, *work)
        for label, (seconds, p) in timed.items():
            accuracy = np.mean(p.argmax(axis=1) == y[test])
            brier = np.square(p - np.eye(p.shape[1])[y[test]]).sum(axis=1).mean() / 2
            print(f"{name:10}{label:26}{seconds:8.2f}{fastest / seconds:6.1f}×{accuracy:10.4f}{brier:8.4f}", flush=True)


if __name__ == "__main__":
    main()
