"""The user's linear scikit-learn classifier, trained through `partial_fit`."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from twinloop.arrays import Floats
from twinloop.data.dataset import Dataset
from twinloop.data.rows import Rows
from twinloop.errors import InputError
from twinloop.models import sgd
from twinloop.models.adapter import Adapter
from twinloop.models.contract import Lesson, Training
from twinloop.models.dense import Logistic
from twinloop.scenario.code import parameters_of


class OwnEstimator(Adapter):
    """Its `coef_` and `intercept_` are laid out as `logistic`'s weights; two classes' one row w is held as ∓w / 2."""

    name = "estimator"

    @staticmethod
    def keys_of(target: Any) -> Collection[str]:
        return parameters_of(target if isinstance(target, type) else type(target))

    def check(self, dataset: Dataset) -> None:
        count = len(dataset.classes)
        x = np.eye(count, dtype=np.float32)
        try:
            estimator = self._configured(Training(), 0).partial_fit(x, np.arange(count), classes=np.arange(count))
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.label} cannot be trained as a classifier: {error}") from None
        if "coef_" not in vars(estimator) or "intercept_" not in vars(estimator):
            raise InputError(f"{self.label} has no coef_ and intercept_ to average. Use a linear one: SGDClassifier.")
        if getattr(estimator, "average", False):
            raise InputError(f"With `average`, {self.label} cannot go on from given weights. Set model.average: false.")

    def fingerprint(self) -> str:
        import sklearn

        return f"{super().fingerprint()}; scikit-learn {sklearn.__version__}"

    def initial(self, rows: Rows, seed: int) -> Floats:
        return Logistic().initial(rows, seed)

    def scores(self, weights: Floats, rows: Rows) -> Floats:
        return Logistic().scores(weights, rows)

    def train(self, lessons: Sequence[Lesson], training: Training) -> list[Floats]:
        with np.errstate(all="ignore"):
            return [self._trained(lesson, training) - lesson.start for lesson in lessons]

    def _trained(self, lesson: Lesson, training: Training) -> Floats:
        rows, weights = lesson.rows, lesson.start.copy()
        [([matrix], [bias])] = sgd.layers(weights[None], (rows.source.shape[1], len(rows.classes)))
        estimator, classes = self._configured(training, lesson.seed), np.arange(len(rows.classes))
        # The first call makes the arrays that the start is written into.
        estimator.partial_fit(np.zeros((len(classes), matrix.shape[1]), np.float32), classes, classes=classes)
        pairs = [(estimator.coef_, matrix), (estimator.intercept_, bias[:, 0])]
        for theirs, ours in pairs:
            theirs[:] = ours if len(theirs) == len(ours) else ours[1] - ours[0]
        for order in training.passes(len(rows), lesson.seed):
            kept = (1 - training.learning_rate * training.weight_decay) ** -(-len(order) // training.batch_size)
            estimator.coef_ *= kept
            estimator.intercept_ *= kept
            try:
                estimator.partial_fit(rows.take(order).x, rows.y[order])
            except ValueError as error:
                if "overflow" not in str(error):
                    raise
                # Divergence is a result, which the server deals with.
                return np.full_like(weights, np.nan)
        for theirs, ours in zip((estimator.coef_, estimator.intercept_), (matrix, bias[:, 0]), strict=True):
            ours[:] = theirs if len(theirs) == len(ours) else np.concatenate([-theirs, theirs]) / 2
        return weights

    def _configured(self, training: Training, seed: int) -> Any:
        """It steps once per row, so a step is the learning rate over the batch size, unless it has its own."""
        from sklearn.base import clone

        target, given = self.code.target, self.model_extra or {}
        estimator = target(**given) if isinstance(target, type) else clone(target)
        parameters = estimator.get_params()
        ours: dict[str, Any] = {"shuffle": False, "random_state": seed % 2**32}
        rate = {"learning_rate": "constant", "eta0": training.learning_rate / training.batch_size}
        signature = parameters_of(type(estimator))
        own = {key for key in rate if key in given or (key in signature and parameters[key] != signature[key].default)}
        if "learning_rate" not in own:
            ours |= {key: value for key, value in rate.items() if key not in own}
        return estimator.set_params(**{**{key: ours[key] for key in ours if key in parameters}, **given})
