"""What the peers' scripts share: the data in memory, the networks and the losses. It runs in the peers' environment.

A script gets a JSON list of works, and prints one line of JSON with the seconds per round and the accuracy of each.
"""

import json
import os
import sys
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from statistics import median

import numpy as np
import torch
from torch import nn

torch.set_num_threads(int(os.environ["OMP_NUM_THREADS"]))
CNN_SCORING_ROWS = 64


class Network(nn.Module):
    """Twinloop's architecture and start weights. The CNN keeps channels last and pools before ReLU, for speed."""

    def __init__(self, work):
        super().__init__()
        self.work, self.blocks, shape = work, nn.Sequential(), work["shape"]
        for inputs, outputs in pairwise([1, *work["channels"]]):
            self.blocks.extend([nn.Conv2d(inputs, outputs, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()])
            shape = [outputs, shape[-2] // 2, shape[-1] // 2]
        widths = pairwise([int(np.prod(shape)), *work["hidden"], work["classes"]])
        self.dense = nn.Sequential(*[layer for pair in widths for layer in (nn.Linear(*pair), nn.ReLU())][:-1])
        self.signs = 2 * torch.eye(work["classes"]) - 1
        nn.utils.vector_to_parameters(torch.from_numpy(np.load(work["start"])), self.parameters())

    def forward(self, x):
        if self.work["channels"]:
            x = self.blocks(x.view(-1, *self.work["shape"], 1).permute(0, 3, 1, 2)).flatten(1)
        return self.dense(x)

    def criterion(self, scores, y):
        if self.work["model"] == "svm":
            return torch.relu(1 - self.signs[y] * scores).sum() / len(y)
        return nn.functional.cross_entropy(scores, y)

    @torch.no_grad()
    def correct(self, x, y):
        scores = torch.cat([self(part) for part in x.split(CNN_SCORING_ROWS)]) if self.work["channels"] else self(x)
        return (scores.argmax(1) == y).sum()


@lru_cache(maxsize=2)
def rows(folder, part):
    return tuple(torch.from_numpy(np.load(Path(folder, f"{name}_{part}.npy"))) for name in "xy")


@lru_cache(maxsize=1)
def _partition(folder, workers, seed):
    x, y = rows(folder, "train")
    order = torch.randperm(len(y), generator=torch.Generator().manual_seed(seed))
    return [(x[part], y[part]) for part in order.tensor_split(workers)]


def sub_datasets(work):
    """Each worker's (x, y), shuffled once. The attackers' labels are flipped."""
    parts = enumerate(_partition(work["data"], work["workers"], work["seed"]))
    return [(x, work["classes"] - 1 - y if worker < work["attackers"] else y) for worker, (x, y) in parts]


def batches(x, y, work):
    return list(zip(x.split(work["batch_size"]), y.split(work["batch_size"]), strict=True))


def works():
    return json.loads(Path(sys.argv[1]).read_text())


def measured(stamps, accuracy):
    """`stamps` are the times at which the rounds ended. The first round warms up, so it is left out."""
    return {"seconds": median(np.diff(stamps)) if len(stamps) > 1 else None, "accuracy": float(accuracy)}


def report(results):
    print(json.dumps(results), flush=True)
