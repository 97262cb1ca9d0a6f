"""pfl's side of round.py and sweep.py. Under torchrun, the processes share both the training and the scoring."""

import asyncio
import itertools
import logging
import os
import time

import torch
import torch_work
from pfl.aggregate.simulate import SimulatedBackend
from pfl.algorithm import FederatedAveraging, NNAlgorithmParams
from pfl.callback.base import TrainingProcessCallback
from pfl.data.dataset import Dataset
from pfl.data.federated_dataset import FederatedDataset
from pfl.hyperparam import NNEvalHyperParams, NNTrainHyperParams
from pfl.metrics import Metrics
from pfl.model.pytorch import PyTorchModel

RANK, PROCESSES = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))


class Network(torch_work.Network):
    def loss(self, x, y):
        return self.criterion(self(x), y)

    def metrics(self, x, y):
        return {}


class Score(TrainingProcessCallback):
    def __init__(self, work):
        self.test, self.stamps = torch_work.rows(work["data"], "test"), []

    def after_central_iteration(self, aggregate_metrics, model, *, central_iteration):
        correct = model.pytorch_model.correct(*(part.tensor_split(PROCESSES)[RANK] for part in self.test))
        if PROCESSES > 1:
            torch.distributed.all_reduce(correct)
        self.accuracy = correct / len(self.test[1])
        self.stamps.append(time.perf_counter())
        return False, Metrics()


def run(work):
    users, network, score = [Dataset(list(part)) for part in torch_work.sub_datasets(work)], Network(work), Score(work)
    turns = itertools.cycle(range(len(users)))
    FederatedAveraging().run(
        NNAlgorithmParams(
            central_num_iterations=work["rounds"],
            evaluation_frequency=10**9,
            train_cohort_size=len(users),
            val_cohort_size=None,
        ),
        SimulatedBackend(FederatedDataset(users.__getitem__, turns.__next__), None),
        PyTorchModel(network, torch.optim.SGD, torch.optim.SGD(network.parameters(), lr=1.0)),
        NNTrainHyperParams(
            local_num_epochs=work["epochs"],
            local_learning_rate=work["learning_rate"],
            local_batch_size=work["batch_size"],
        ),
        NNEvalHyperParams(local_batch_size=None),
        callbacks=[score],
        send_metrics_to_platform=False,
    )
    return torch_work.measured(score.stamps, score.accuracy)


logging.disable(logging.WARNING)
# pfl expects the main thread to have an event loop.
asyncio.set_event_loop(asyncio.new_event_loop())
results = [run(work) for work in torch_work.works()]
if RANK == 0:
    torch_work.report(results)
if PROCESSES > 1:
    # Gloo's threads sometimes abort an ordinary exit.
    torch.distributed.barrier()
    os._exit(0)
