"""The layers of `cnn`. Importing this module imports torch."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from torch import Tensor, nn
from torch.autograd import Function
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
        first, *rest = self.blocks
        if not (BLOCKED and x.is_cpu):
            x = first(x)
        elif x.shape[1] == 1 and not x.requires_grad:
            x = _GrayConvolution.apply(x, first.weight, first.bias)
        else:
            x = first(x.to_mkldnn())
        for layer in rest:
            x = layer(x)
        scores: Tensor = self.dense(x.to_dense().flatten(1))
        return scores


class _GrayConvolution(Function):
    """A padded convolution of one channel, with no gradient for the images.

    For the filters' gradient oneDNN pads one channel to 8 or 16, so a product with the patches takes a third as long.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return nn.functional.conv2d(x.to_mkldnn(), weight, bias, padding=weight.shape[-1] // 2)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        rows, _, height, width = x.shape
        padded = nn.functional.pad(x, [weight.shape[-1] // 2] * 4)
        patches = padded.unfold(2, height, 1).unfold(3, width, 1).reshape(rows, -1, height * width)
        gradient = gradient.to_dense().flatten(2)
        return None, (patches @ gradient.mT).sum(0).T.reshape(weight.shape), gradient.sum((0, 2))
