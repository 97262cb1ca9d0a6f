"""Models that workers train. To everything else, a model is one flat float32 vector."""

from twinloop.models.contract import Lesson, Model, Training
from twinloop.models.dense import Logistic, Mlp, Svm
from twinloop.models.schedules import SCHEDULES, Schedule
from twinloop.scenario.schema import Family

__all__ = ["MODELS", "SCHEDULES", "Lesson", "Model", "Schedule", "Training"]

MODELS = Family[Model](Model, Logistic, Svm, Mlp, default=Logistic)
