"""The layers of `cnn`. Importing this module imports torch."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.backends import cpu, mkldnn

BLOCKED = mkldnn.is_available() and cpu.get_cpu_capability().startswith("AVX")  # type: ignore[no-untyped-call]
"""Whether images stay in oneDNN's own layout from the first block to the last, which saves two reorders a layer."""


class Convolutional(nn.Module):
    """For images of the shape (channels, height, width). Weights start as `mlp`'s do, and biases at zero."""

    def __init__(self, shape: Sequence[int], channels: Sequence[int], kernel: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.blocks, self.dense = nn.Sequential(), nn.Sequential()
        for inputs, outputs in pairwise([shape[0], *channels]):
            # Pooling before ReLU gives the same result with a quarter of the work.
            self.blocks.extend([nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2), nn.MaxPool2d(2), nn.ReLU()])
        features = channels[-1] * (shape[1] >> len(channels)) * (shape[2] >> len(channels))
        for inputs, outputs in pairwise([features, *widths]):
            self.dense.extend([nn.Linear(inputs, outputs), nn.ReLU()])
        del self.dense[-1]
        for name, parameter in self.named_parameters():
            (nn.init.xavier_uniform_ if name.endswith("weight") else nn.init.zeros_)(parameter)

    def forward(self, x: Tensor) -> Tensor:
        features = self.blocks(x.to_mkldnn() if BLOCKED and x.is_cpu else x).to_dense()
        scores: Tensor = self.dense(features.flatten(1))
        return scores
