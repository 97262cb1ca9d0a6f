"""The U3DAL class on Fashion-MNIST: its rates under drift, and its speed on one thread.

python benchmarks/u3dal_stream.py
"""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from twinloop.data.loading import load_dataset
from twinloop.data.spec import DataSpec
from twinloop.methods.u3dal import U3DAL

LENGTH = 20_000


def rates_under_drift(x, y):
    print("Shares per quarter of a stream whose pixel noise grows from 0 to 80 gray levels")
    noise = np.random.default_rng(0).normal(size=(LENGTH, 28, 28)) * np.linspace(0, 80, LENGTH)[:, None, None]
    stream, labels = (x[1000 : 1000 + LENGTH] + noise).clip(0, 255).astype(np.uint8), y[1000 : 1000 + LENGTH]
    for adaptive in (True, False):
        learner = U3DAL(method="u3dal", adaptive=adaptive, budget=LENGTH, retrain_every=500).fit(x[:1000], y[:1000])
        seen = learner.observe(stream, labels.__getitem__)
        for column in ("flagged", "queried"):
            print(f"  adaptive={adaptive!s:5} {column}", seen[column].to_numpy().reshape(4, -1).mean(axis=1).round(3))


def speed(x, y):
    print("Points per CPU second with 4,000 labels: in one batch, and a row at a time")
    for method in ("second-opinion", "u3dal", "lof", "isolation-forest"):
        learner, rates = U3DAL(method=method).fit(x[:4000], y[:4000]), []
        for count, calls in ((10_000, [x[-10_000:]]), (300, x[-300:])):
            started = time.process_time()
            for rows in calls:
                learner.observe(rows)
            rates.append(count / (time.process_time() - started))
        print(f"  {method:17}{rates[0]:8,.0f}{rates[1]:8,.0f}")


if __name__ == "__main__":
    data = load_dataset(DataSpec(name="fashion-mnist"))
    with threadpool_limits(1):
        rates_under_drift(data.x, data.y)
        speed(data.x, data.y)
