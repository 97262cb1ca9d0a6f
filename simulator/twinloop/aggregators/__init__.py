"""Rules that turn the accepted updates of a round into one."""

from twinloop.aggregators.contract import Aggregator
from twinloop.aggregators.mean import Mean
from twinloop.scenario.schema import Family

__all__ = ["AGGREGATORS", "Aggregator"]

AGGREGATORS = Family[Aggregator](Aggregator, Mean, default=Mean)
