"""MLPrior's mutants against the plain loop that copies the model or the rows, changes the copy, and predicts.

Both sides use one thread and are timed in CPU seconds, and every bit must agree.

    python benchmarks/mlprior.py [SET...]
"""

import sys
import time
from copy import deepcopy

import numpy as np
from threadpoolctl import threadpool_limits

from twinloop.backend import Inline
from twinloop.data.loading import load_dataset
from twinloop.data.spec import DataSpec
from twinloop.data.splits import train_test
from twinloop.methods.classifiers import Knn, Logistic, NaiveBayes, Tree, Xgboost
from twinloop.methods.mlprior import model_mutants
from twinloop.methods.mlprior.codes import CodedStudy
from twinloop.methods.mlprior.input_mutants import Blanks
from twinloop.methods.mlprior.probe import Probe
from twinloop.methods.mlprior.settings import Mutants
from twinloop.streams import stream

TARGETS = (Tree(), Knn(), Logistic(iterations=100), NaiveBayes(), Xgboost(trees=5))


def plain_models(model, x):
    """The probabilities too, since the baselines need them and ours come with the mutants."""
    _, original, rule, bits = model.predict_proba(x), model.predict(x), model_mutants.rule_for(model), []
    for value in model_mutants.draw(model, Mutants(), stream(0, "models")):
        mutant = deepcopy(model)
        if rule == "tree":
            mutant.tree_.threshold[:] = value
        elif rule == "linear":
            mutant.coef_ = value
        elif rule == "neighbors":
            mutant.n_neighbors = int(value)
        bits.append((mutant.predict_proba(x)[:, 1] > value if rule == "threshold" else mutant.predict(x)) != original)
    return np.column_stack(bits)


def plain_inputs(model, x, original, masks):
    bits = []
    for mask in masks:
        mutant = x.copy()
        mutant[:, mask] = 0
        bits.append(model.predict(mutant) != original)
    return np.column_stack(bits)


def timed(function, *arguments):
    started = time.process_time()
    result = function(*arguments)
    return time.process_time() - started, result


def main():
    print(f"{'':19}{'model mutants':>27}{'input mutants':>27}{'both':>8}")
    print(f"{'set':7}{'target':12}" + f"{'plain':>10}{'ours':>9}{'speed':>8}" * 2)
    for name in sys.argv[1:] or ["adult", "bank"]:
        dataset = load_dataset(DataSpec(name=name))
        study = CodedStudy(dataset, train_test(dataset, 0.3, 0)[0], dataset.classes, 0, Inline())
        x, seconds = study.select(np.arange(len(dataset.y))).coded, {}
        blanks = Blanks.of(study.inputs, "coded", study.encoder)
        for target in TARGETS:
            trained = target.fit(study.inputs.coded, study.y, dataset.classes, 0)
            probe = Probe(trained, "coded", blanks, Mutants(), 0)
            ours, (_, original, models) = timed(probe.mutate_model, x)
            plain, expected = timed(plain_models, trained.estimator, x)
            assert np.array_equal(models, expected), f"{target.name}: the model mutants differ"
            ours_inputs, inputs = timed(probe.mutate_inputs, x, original)
            masks = blanks.draw(inputs.shape[1], Mutants().columns, stream(0, "inputs"))
            plain_more, expected = timed(plain_inputs, trained.estimator, x, original, masks)
            assert np.array_equal(inputs, expected), f"{target.name}: the input mutants differ"
            seconds[target.name] = (plain, ours, plain_more, ours_inputs)
        for label, (a, b, c, d) in (seconds | {"all five": np.sum(list(seconds.values()), axis=0)}).items():
            cells = f"{a:10.3f}{b:9.3f}{a / b:7.1f}×{c:10.3f}{d:9.3f}{c / d:7.1f}×{(a + c) / (b + d):7.1f}×"
            print(f"{name:7}{label:12}{cells}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
