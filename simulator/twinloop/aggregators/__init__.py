"""Rules that turn the accepted updates of a round into one."""

from twinloop.aggregators.bucketing import Bucketing
from twinloop.aggregators.bulyan import Bulyan
from twinloop.aggregators.centered_clipping import CenteredClipping
from twinloop.aggregators.clipping import Clipping
from twinloop.aggregators.contract import Aggregator, PreAggregator, Untouched, View
from twinloop.aggregators.dnc import DnC
from twinloop.aggregators.fltrust import FLTrust
from twinloop.aggregators.geometric_median import GeometricMedian
from twinloop.aggregators.krum import Krum
from twinloop.aggregators.mean import Mean
from twinloop.aggregators.median import Median
from twinloop.aggregators.multi_krum import MultiKrum
from twinloop.aggregators.nnm import NearestNeighborMixing
from twinloop.aggregators.trimmed_mean import TrimmedMean
from twinloop.scenario.schema import Family

__all__ = ["AGGREGATORS", "PRE_AGGREGATORS", "Aggregator", "PreAggregator", "View"]

AGGREGATORS = Family[Aggregator](
    Aggregator,
    Mean,
    Median,
    TrimmedMean,
    Krum,
    MultiKrum,
    Bulyan,
    GeometricMedian,
    CenteredClipping,
    FLTrust,
    DnC,
    default=Mean,
)
PRE_AGGREGATORS = Family[PreAggregator](
    PreAggregator, Untouched, NearestNeighborMixing, Bucketing, Clipping, default=Untouched
)
