"""pfl's side of round.py. It runs in the peers' environment, and prints one line of JSON."""

import itertools
import json
import logging
import os
import sys
import time

import numpy as np
import torch
from pfl.aggregate.simulate import SimulatedBackend
from pfl.algorithm import FederatedAveraging, NNAlgorithmParams
from pfl.callback.base import TrainingProcessCallback
from pfl.data.dataset import Dataset
from pfl.data.federated_dataset import FederatedDataset
from pfl.hyperparam import NNEvalHyperParams, NNTrainHyperParams
from pfl.metrics import Metrics
from pfl.model.pytorch import PyTorchModel

work = json.loads(sys.argv[1])
torch.set_num_threads(work["threads"])
torch.manual_seed(0)
logging.disable(logging.WARNING)
is_first = os.environ.get("RANK", "0") == "0"

with np.load(work["data"]) as arrays:
    x, x_test = (torch.from_numpy(arrays[f"x_{part}"]).flatten(1) / 255 for part in ("train", "test"))
    y, y_test = (torch.from_numpy(arrays[f"y_{part}"]).long() for part in ("train", "test"))
users = [Dataset([x[rows], y[rows]]) for rows in torch.randperm(len(y)).chunk(work["workers"])]


class Network(torch.nn.Sequential):
    def loss(self, x, y):
        return torch.nn.functional.cross_entropy(self(x), y)

    def metrics(self, x, y):
        return {}


widths = [x.shape[1], *work["hidden"], int(y.max()) + 1]
stages = [stage for shape in itertools.pairwise(widths) for stage in (torch.nn.Linear(*shape), torch.nn.ReLU())]
network = Network(*stages[:-1])
for layer in stages[::2]:
    (torch.nn.init.xavier_uniform_ if work["hidden"] else torch.nn.init.zeros_)(layer.weight)
    torch.nn.init.zeros_(layer.bias)
stamps, accuracies = [], []


class Score(TrainingProcessCallback):
    def after_central_iteration(self, aggregate_metrics, model, *, central_iteration):
        if is_first:
            with torch.no_grad():
                accuracies.append((network(x_test).argmax(1) == y_test).float().mean().item())
        stamps.append(time.perf_counter())
        return False, Metrics()


turns = itertools.cycle(range(len(users)))
federated = FederatedDataset(users.__getitem__, turns.__next__)
FederatedAveraging().run(
    NNAlgorithmParams(
        central_num_iterations=work["rounds"],
        evaluation_frequency=10**9,
        train_cohort_size=len(users),
        val_cohort_size=None,
    ),
    SimulatedBackend(federated, None),
    PyTorchModel(network, torch.optim.SGD, torch.optim.SGD(network.parameters(), lr=1.0)),
    NNTrainHyperParams(local_num_epochs=1, local_learning_rate=work["learning_rate"], local_batch_size=work["batch"]),
    NNEvalHyperParams(local_batch_size=None),
    callbacks=[Score()],
    send_metrics_to_platform=False,
)
if is_first:
    # The first round warms up, so it is left out.
    print(json.dumps({"seconds": (stamps[-1] - stamps[0]) / (len(stamps) - 1), "accuracy": accuracies[-1]}))
if torch.distributed.is_initialized():
    # Gloo's threads sometimes abort an ordinary exit.
    torch.distributed.barrier()
    sys.stdout.flush()
    os._exit(0)
