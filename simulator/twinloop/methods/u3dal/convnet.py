"""A small convolutional network with scikit-learn's interface and an embedding."""

from typing import Self

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from twinloop.arrays import Floats, Ints
from twinloop.methods import networks
from twinloop.methods.u3dal.models import as_images
from twinloop.methods.u3dal.perceptron import FEWEST_ROWS

BATCH_SIZE = 64
EMBEDDING = 64


class ConvNet:
    """3 × 3 convolutions of 16, 32, 64, 64... channels, each pooled, until a side is under 8; then a dense layer."""

    def __init__(self, epochs: int, seed: int) -> None:
        self.epochs, self.seed = epochs, seed

    def fit(self, x: Floats, y: Ints) -> Self:
        self._center, self._spread = float(x.mean()), float(x.std()) or 1.0
        images, labels = torch.from_numpy(self._planes(x)), torch.from_numpy(y.astype(np.int64))
        channels, height, width = images.shape[1:]
        layers: list[nn.Module] = []
        while not layers or min(height, width) >= 8:
            wider = min(2 * channels, 64) if layers else 16
            layers += [nn.Conv2d(channels, wider, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()]
            channels, height, width = wider, height // 2, width // 2
        head = networks.dense(channels * height * width, EMBEDDING, int(y.max()) + 1)
        self._network = networks.seeded(nn.Sequential(*layers, nn.Flatten(), *head), self.seed)

        def loss(batch: Ints, done: float) -> Tensor:
            return nn.functional.cross_entropy(self._network(images[batch]), labels[batch])

        steps = self.epochs * max(len(y), FEWEST_ROWS) // BATCH_SIZE
        networks.train(
            self._network.parameters(), loss, rows=len(y), steps=steps, seed=self.seed, batch_size=BATCH_SIZE
        )
        return self

    def embed(self, x: Floats) -> Floats:
        return networks.outputs(self._network[:-1], self._planes(x))

    def predict_proba(self, x: Floats) -> Floats:
        return softmax(networks.outputs(self._network, self._planes(x)).astype(np.float64), axis=1)

    def _planes(self, x: Floats) -> Floats:
        images = as_images(x)
        assert images is not None
        planes: Floats = ((images - self._center) / self._spread).transpose(0, 3, 1, 2)
        return planes
