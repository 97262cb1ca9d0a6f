"""A quicker gradient through a network's first convolution. Importing this module imports torch.

Training never needs the gradient in the pixels, so torch's CPU kernel for it is slow on 1 to 3 channels, and takes
a third of an attack's time. One matrix product and a fold give the same sums several times sooner.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

FEW_CHANNELS = 3


class QuickPixelGradients(TorchFunctionMode):
    """Within this context, and on this thread alone, such a convolution has a gradient in its input only."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # This is how nn.Conv2d calls it. Other calls keep torch's own gradient.
        if func is torch.conv2d and len(args) == 7:
            x, weight, bias, _, padding, _, groups = args
            is_plain = x.ndim == 4 and groups == 1 and not isinstance(padding, str)
            # A weight that is computed, perhaps from the input, needs its own gradient.
            if is_plain and x.shape[1] <= FEW_CHANNELS and weight.is_leaf and (bias is None or bias.is_leaf):
                return _Convolution.apply(*args[:6])
        return func(*args, **kwargs or {})


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Any, stride: Any, padding: Any, dilation: Any) -> Tensor:
        ctx.weight, ctx.geometry = weight.detach(), (x.shape[2:], weight.shape[2:], dilation, padding, stride)
        return torch.conv2d(x, weight, bias, stride, padding, dilation)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (slope,) = gradients
        patches = torch.bmm(ctx.weight.flatten(1).T.expand(len(slope), -1, -1), slope.to_dense().flatten(2))
        pixels = torch.nn.functional.fold(patches, *ctx.geometry)
        return pixels.to_mkldnn() if slope.is_mkldnn else pixels, None, None, None, None, None
