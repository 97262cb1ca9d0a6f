"""Models that workers train. To everything else, a model is one flat float32 vector."""

from typing import Any

import numpy as np

from twinloop.errors import InputError
from twinloop.models.contract import Lesson, Model, Training
from twinloop.models.dense import Logistic, Mlp, Svm
from twinloop.models.estimator import OwnEstimator
from twinloop.models.neural import Cnn, OwnModule
from twinloop.models.schedules import SCHEDULES, Schedule
from twinloop.scenario.schema import Family

__all__ = ["MODELS", "SCHEDULES", "Lesson", "Model", "Schedule", "Training"]

# Once glibc has freed a block this large, it keeps freed memory up to twice the size. Until then it hands a step's
# arrays back to the system, and faulting them in again takes a quarter of a CNN's time. No page is touched here.
np.empty(30_000_000, np.uint8)


def _adapter(target: Any) -> type[Model]:
    if hasattr(target, "partial_fit"):
        return OwnEstimator
    if hasattr(target, "get_params"):
        raise InputError("It has no partial_fit, so it cannot be trained in rounds. Use one that has: SGDClassifier")
    if callable(target):
        return OwnModule
    raise InputError("Give a torch module, a function or class that makes one, or a linear scikit-learn classifier")


MODELS = Family[Model](Model, Logistic, Svm, Mlp, Cnn, default=Logistic, adapt=_adapter)
