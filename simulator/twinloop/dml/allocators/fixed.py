"""Policies that ignore the risk. They learn adjacent sub-datasets."""

from twinloop.dml.allocators.contract import Allocator


class LearnOnly(Allocator):
    """Spend the whole budget on learning."""

    name = "learn-only"
    learning_share = 1.0


class VerifyOnly(Allocator):
    """Hold the whole budget back for verifying."""

    name = "verify-only"


class Half(Allocator):
    """Learn with half of the budget, and hold the rest back."""

    name = "half"
    learning_share = 0.5
