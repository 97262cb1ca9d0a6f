"""What a defense must do."""

from abc import abstractmethod

from twinloop.dml.round import Round, Verdict
from twinloop.scenario.schema import Component


class Defense(Component):
    def check(self, workers: int) -> None:
        """Raise ValueError if the defense cannot run with this many workers."""

    @abstractmethod
    def decide(self, round_: Round) -> Verdict:
        """Have the sub-datasets trained, and say which results to accept."""
