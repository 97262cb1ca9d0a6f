"""MLPrior: rank unlabeled rows by how likely a classifier is to get them wrong."""

from typing import TYPE_CHECKING

from twinloop.lazy import exports

if TYPE_CHECKING:
    from twinloop.methods.mlprior.estimator import MLPrior
    from twinloop.methods.mlprior.metrics import apfd

__all__ = ["MLPrior", "apfd"]

__getattr__ = exports(__name__, MLPrior="estimator", apfd="metrics")
