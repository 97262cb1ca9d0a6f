"""What a defense must do."""

from abc import abstractmethod
from typing import ClassVar

from twinloop.dml.round import Round, Terms, Verdict
from twinloop.scenario.schema import Component


class Defense(Component):
    rolls_back: ClassVar[bool] = False
    """Whether to keep snapshots for `Verdict.rollback`. Without them, or with no budget, it goes back to the start."""

    def check(self, workers: int) -> None:
        """Raise ValueError if the defense cannot run with this many workers."""

    def first_loops(self, terms: Terms) -> list[list[int]]:
        """The workers of each loop in the first round, which an `adjacent` attacker knows."""
        return [list(range(len(terms.sizes)))]

    @abstractmethod
    def decide(self, round_: Round) -> Verdict:
        """Have the sub-datasets trained, and say which results to accept."""
