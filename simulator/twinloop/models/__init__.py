"""Models that workers train. To everything else, a model is one flat float32 vector."""

from twinloop.models.contract import Lesson, Model, Training
from twinloop.models.dense import Logistic, Mlp, Svm
from twinloop.scenario.schema import Family

__all__ = ["MODELS", "Lesson", "Model", "Training"]

MODELS = Family[Model](Model, Logistic, Svm, Mlp, default=Logistic)
