"""Attacks that compromised workers carry out."""

from twinloop.attacks.alie import Alie
from twinloop.attacks.backdoor import Backdoor
from twinloop.attacks.contract import Attack, Sight
from twinloop.attacks.fang import Fang
from twinloop.attacks.feature_noise import FeatureNoise
from twinloop.attacks.free_rider import FreeRider
from twinloop.attacks.gaussian import Gaussian
from twinloop.attacks.ipm import Ipm
from twinloop.attacks.label_flip import LabelFlip
from twinloop.attacks.mimic import Mimic
from twinloop.attacks.min_max import MinMax
from twinloop.attacks.min_sum import MinSum
from twinloop.attacks.non_finite import NonFinite
from twinloop.attacks.scaling import Scaling
from twinloop.attacks.sign_flip import SignFlip
from twinloop.scenario.schema import Family

__all__ = ["ATTACKS", "Attack", "Sight"]

ATTACKS = Family[Attack](
    Attack,
    LabelFlip,
    FeatureNoise,
    Backdoor,
    SignFlip,
    Gaussian,
    Scaling,
    Alie,
    Ipm,
    MinMax,
    MinSum,
    Fang,
    Mimic,
    FreeRider,
    NonFinite,
    default=LabelFlip,
)
