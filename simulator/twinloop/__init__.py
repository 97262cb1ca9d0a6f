"""Simulate attacks on machine learning, and the defenses against them."""

from typing import TYPE_CHECKING

from twinloop.errors import InputError, RunError
from twinloop.lazy import exports

if TYPE_CHECKING:
    from twinloop.aggregators import Aggregator
    from twinloop.attacks import Attack
    from twinloop.dml.defenses import Defense
    from twinloop.dml.round import Request, Verdict
    from twinloop.models import Model
    from twinloop.results.tables import Results, load
    from twinloop.runner import run

__all__ = [
    "Aggregator",
    "Attack",
    "Defense",
    "InputError",
    "Model",
    "Request",
    "Results",
    "RunError",
    "Verdict",
    "load",
    "run",
]

__getattr__ = exports(
    __name__,
    Aggregator="aggregators",
    Attack="attacks",
    Defense="dml.defenses",
    Model="models",
    Request="dml.round",
    Results="results.tables",
    Verdict="dml.round",
    load="results.tables",
    run="runner",
)
