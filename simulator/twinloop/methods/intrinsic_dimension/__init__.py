"""ID-E: estimating intrinsic dimension with autoencoders, and purifying adversarial inputs with one."""

from typing import TYPE_CHECKING

from twinloop.lazy import exports

if TYPE_CHECKING:
    from twinloop.methods.intrinsic_dimension.estimator import IntrinsicDimension
    from twinloop.methods.intrinsic_dimension.purifier import Purifier

__all__ = ["IntrinsicDimension", "Purifier"]

__getattr__ = exports(__name__, IntrinsicDimension="estimator", Purifier="purifier")
