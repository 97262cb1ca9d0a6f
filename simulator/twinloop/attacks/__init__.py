"""Attacks that compromised workers carry out."""

from twinloop.attacks.contract import Attack
from twinloop.attacks.label_flip import LabelFlip
from twinloop.scenario.schema import Family

__all__ = ["ATTACKS", "Attack"]

ATTACKS = Family[Attack](Attack, LabelFlip, default=LabelFlip)
