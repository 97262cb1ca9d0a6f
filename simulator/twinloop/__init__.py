"""Simulate attacks on machine learning, and the defenses against them."""

from typing import TYPE_CHECKING

from twinloop.errors import InputError, RunError
from twinloop.lazy import exports

if TYPE_CHECKING:
    from twinloop.aggregators import Aggregator, PreAggregator
    from twinloop.attacks import Attack
    from twinloop.data.partitions import Partition
    from twinloop.dml.allocators import Allocator
    from twinloop.dml.defenses import Defense
    from twinloop.dml.jobs import SERVER
    from twinloop.dml.round import Request, Verdict
    from twinloop.models import Model, Schedule
    from twinloop.models.saved import load_model
    from twinloop.results.tables import Results, load
    from twinloop.runner import run

__all__ = [
    "SERVER",
    "Aggregator",
    "Allocator",
    "Attack",
    "Defense",
    "InputError",
    "Model",
    "Partition",
    "PreAggregator",
    "Request",
    "Results",
    "RunError",
    "Schedule",
    "Verdict",
    "load",
    "load_model",
    "run",
]

__getattr__ = exports(
    __name__,
    Aggregator="aggregators",
    Allocator="dml.allocators",
    Attack="attacks",
    Defense="dml.defenses",
    Model="models",
    Partition="data.partitions",
    PreAggregator="aggregators",
    Request="dml.round",
    Results="results.tables",
    SERVER="dml.jobs",
    Schedule="models",
    Verdict="dml.round",
    load="results.tables",
    load_model="models.saved",
    run="runner",
)
