"""Unknown unknown detection in active learning (Rajendran, Espinoza, Delaborde, Mraidha, AISafety 2023)."""

from typing import TYPE_CHECKING

from twinloop.lazy import exports

if TYPE_CHECKING:
    from twinloop.methods.u3dal.estimator import U3DAL

__all__ = ["U3DAL"]

__getattr__ = exports(__name__, U3DAL="estimator")
