"""Decision theory: turn uncertain predictions into the least costly actions."""

from typing import TYPE_CHECKING

from twinloop.lazy import exports

if TYPE_CHECKING:
    from twinloop.methods.decision.estimator import Decider
    from twinloop.methods.decision.uncertainty import minimum_prediction_deviation

__all__ = ["Decider", "minimum_prediction_deviation"]

__getattr__ = exports(__name__, Decider="estimator", minimum_prediction_deviation="uncertainty")
