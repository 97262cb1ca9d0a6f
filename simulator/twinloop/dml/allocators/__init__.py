"""Allocators: how the server spends its own budget, between learning sub-datasets and checking the workers."""

from twinloop.dml.allocators.contract import Allocator
from twinloop.dml.allocators.fixed import Half, LearnOnly, VerifyOnly
from twinloop.dml.allocators.ilp import Ilp
from twinloop.scenario.schema import Family

__all__ = ["ALLOCATORS", "Allocator"]

ALLOCATORS = Family[Allocator](Allocator, LearnOnly, VerifyOnly, Half, Ilp, default=Ilp)
