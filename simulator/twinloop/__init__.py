"""Simulate attacks on machine learning, and the defenses against them."""

from importlib import import_module
from typing import TYPE_CHECKING

from twinloop.errors import InputError, RunError

if TYPE_CHECKING:
    from twinloop.results.tables import Results, load
    from twinloop.runner import run

__all__ = ["InputError", "Results", "RunError", "load", "run"]

# Loaded on first use, so that actors and `--help` import no more than they need.
_HOMES = {"run": "twinloop.runner", "load": "twinloop.results.tables", "Results": "twinloop.results.tables"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'twinloop' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
