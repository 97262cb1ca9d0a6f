"""Learning-rate schedules. The rate is constant within a round, so twins agree on it."""

import math
from abc import abstractmethod
from typing import Annotated

from pydantic import Field

from twinloop.scenario.schema import Component, Family


class Schedule(Component):
    @abstractmethod
    def factor(self, number: int, rounds: int) -> float:
        """What the learning rate is multiplied by in round `number`, counted from 0, of `rounds`."""


class Constant(Schedule):
    """The same learning rate in every round."""

    name = "constant"

    def factor(self, number: int, rounds: int) -> float:
        return 1.0


class Step(Schedule):
    """The rate falls by a factor at fixed intervals.

    In round t, from 0, it is multiplied by decay^⌊t / every⌋.
    """

    name = "step"

    decay: Annotated[float, Field(gt=0, le=1)] = 0.5
    """What each step multiplies the rate by."""
    every: Annotated[int, Field(ge=1)] = 10
    """Rounds between steps. With 1, the decay is exponential."""

    def factor(self, number: int, rounds: int) -> float:
        return self.decay ** (number // self.every)


class Inverse(Schedule):
    """The rate falls as one over time.

    In round t, from 0, it is divided by 1 + ⌊t / every⌋.
    """

    name = "inverse"

    every: Annotated[int, Field(ge=1)] = 10
    """Rounds between steps."""

    def factor(self, number: int, rounds: int) -> float:
        return 1 / (1 + number // self.every)


class Cosine(Schedule):
    """The rate falls toward zero along half a cosine wave.

    In round t, from 0, it is multiplied by (1 + cos(π·t / rounds)) / 2.
    """

    name = "cosine"

    def factor(self, number: int, rounds: int) -> float:
        return (1 + math.cos(math.pi * number / rounds)) / 2


SCHEDULES = Family[Schedule](Schedule, Constant, Step, Inverse, Cosine, default=Constant)
