"""`calibrated` against scikit-learn's TunedThresholdClassifierCV: the same learner, rows, losses and seeds.

python benchmarks/decision.py
"""

from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import make_scorer
from sklearn.model_selection import StratifiedKFold, TunedThresholdClassifierCV

import twinloop
from twinloop.data.encoding import encode
from twinloop.data.loading import load_dataset
from twinloop.data.spec import DataSpec
from twinloop.data.splits import train_test
from twinloop.methods.classifiers import Boosted
from twinloop.streams import derive

LOSSES = np.array([[0, 20], [5, 1]])


def mean_loss(y, actions):
    return LOSSES[actions, y].mean()


def main():
    with TemporaryDirectory() as out:
        runs = twinloop.run("decision-phishing", out, backend="inline", report=False).runs
    table = runs.pivot(index="seed", columns="method", values="mean_loss")
    dataset = load_dataset(DataSpec(name="phishing"))
    assert dataset.classes == ("legitimate", "phishing")
    for seed in table.index:
        train, test = train_test(dataset, 0.2, seed)
        x, y = encode(dataset, train).x, dataset.y
        # With this seed, its final model is the very one that `calibrated` uses.
        tuned = TunedThresholdClassifierCV(
            Boosted().build(derive(seed, "fold", 0) % 2**31),
            scoring=make_scorer(mean_loss, greater_is_better=False),
            cv=StratifiedKFold(5, shuffle=True, random_state=seed),
        ).fit(x[train], y[train])
        table.loc[seed, "tuned threshold"] = mean_loss(y[test], tuned.predict(x[test]))
    table.loc["mean"] = table.mean()
    print(table.round(4).to_string())


if __name__ == "__main__":
    main()
