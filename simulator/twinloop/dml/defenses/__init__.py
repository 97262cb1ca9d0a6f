"""Defenses: how the server hands out a round's work, and which results it accepts."""

from twinloop.dml.defenses.contract import Defense
from twinloop.dml.defenses.cross_learning import CrossLearning
from twinloop.dml.defenses.traced import Traced
from twinloop.dml.defenses.undefended import Undefended
from twinloop.scenario.schema import Family

__all__ = ["DEFENSES", "Defense"]

DEFENSES = Family[Defense](Defense, Undefended, CrossLearning, Traced, default=Traced)
