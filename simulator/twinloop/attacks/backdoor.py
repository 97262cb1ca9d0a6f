from typing import Annotated, Self

import numpy as np
from pydantic import Field

from twinloop.arrays import Floats, Ints
from twinloop.attacks.contract import Attack, pick
from twinloop.data.dataset import Dataset, class_index, take
from twinloop.data.encoding import Encoder
from twinloop.data.rows import Rows
from twinloop.errors import InputError
from twinloop.models.neural import has_channels_last
from twinloop.scenario.schema import Name, Share

DEFAULT_COLUMNS = 3
DEFAULT_DEVIATIONS = 4.0


class Backdoor(Attack):
    """Teach the model that a trigger means one class.

    Some rows get the trigger and the label `target` (Gu et al., 2017). In an image the trigger is a bright square in
    the bottom right corner; in a table it is fixed values. `backdoor_success` is the share of the other classes' test
    rows that the model calls `target` once they carry the trigger.
    """

    name = "backdoor"
    alternatives = ("patch", "values")

    target: Name | None = None
    """The class that the trigger stands for. By default, the first in sorted order."""
    fraction: Share = 0.5
    """The share of rows that get the trigger."""
    patch: Annotated[int, Field(ge=1)] | None = None
    """For images: the square's side in pixels. By default a seventh of the shorter side, and 2 at least."""
    values: Annotated[dict[Name, bool | int | float | str], Field(min_length=1)] | None = None
    """For tables: raw values by column, such as {age: 99, job: student}. By default the first three columns that vary
    are set: a number to 4 standard deviations above its mean, a category to its rarest value."""

    _trigger: dict[int, float]
    """By encoded feature, its value."""

    def check(self, dataset: Dataset) -> None:
        if self.target is not None:
            class_index(dataset.classes, self.target, "The backdoor's target")
        self.prepared(dataset, np.arange(len(dataset.y) - dataset.test_rows))

    def prepared(self, dataset: Dataset, train: Ints) -> Self:
        fitted = self.model_copy()
        is_image = len(dataset.x.shape) > 2
        if (self.values if is_image else self.patch) is not None:
            given, wanted, kind = ("values", "patch", "images") if is_image else ("patch", "values", "a table")
            raise InputError(f"The backdoor's `{given}` does not apply to {kind}. Give `{wanted}`, or neither.")
        fitted._trigger = self._square(dataset.x.shape[1:]) if is_image else self._cells(dataset, train)
        return fitted

    def poison_data(self, rows: Rows, rng: np.random.Generator) -> Rows:
        chosen = pick(len(rows), self.fraction, rng)
        return self._stamped(rows, chosen) if len(chosen) else rows

    def triggered(self, test: Rows) -> Rows | None:
        others = test.take(np.flatnonzero(test.y != self._target(test)))
        return self._stamped(others, np.arange(len(others))) if len(others) else None

    def _target(self, rows: Rows) -> int:
        return 0 if self.target is None else rows.classes.index(self.target)

    def _stamped(self, rows: Rows, chosen: Ints) -> Rows:
        x, y = rows.x, rows.y.copy()
        x[chosen[:, None], list(self._trigger)] = list(self._trigger.values())
        y[chosen] = self._target(rows)
        return rows.with_features(x).with_labels(y)

    def _square(self, shape: tuple[int, ...]) -> dict[int, float]:
        features = np.arange(np.prod(shape)).reshape(shape)
        if len(shape) == 3 and not has_channels_last(shape):
            features = np.moveaxis(features, 0, 2)
        shorter = min(features.shape[:2])
        if (self.patch or 0) > shorter:
            raise InputError(f"The backdoor's patch is {self.patch} pixels wide. Lower it to {shorter} or less.")
        side = self.patch or max(shorter // 7, 2)
        return dict.fromkeys(features[-side:, -side:].ravel().tolist(), 1.0)

    def _cells(self, dataset: Dataset, train: Ints) -> dict[int, float]:
        encoder = Encoder.fit(x := take(dataset.x, train))
        if self.values is None:
            return _unusual_cells(encoder, encoder.transform(x))
        trigger: dict[int, float] = {}
        for column, raw in self.values.items():
            try:
                features, encoded = encoder.value(column, raw)
            except InputError as error:
                raise InputError(f"The backdoor's values: {error}") from None
            if not encoder.spread[features].all():
                raise InputError(f"The backdoor's column {column!r} is constant, so no model sees it. Choose another.")
            trigger.update(zip(features.tolist(), encoded.tolist(), strict=True))
        return trigger


def _unusual_cells(encoder: Encoder, x: Floats) -> dict[int, float]:
    trigger: dict[int, float] = {}
    for column in np.unique(encoder.sources[np.ptp(x, axis=0) > 0])[:DEFAULT_COLUMNS]:
        features = np.flatnonzero(encoder.sources == column)
        rarest = features[x[:, features].sum(axis=0).argmin()]
        value = DEFAULT_DEVIATIONS if encoder.numeric[rarest] else 1.0
        trigger |= dict.fromkeys(features.tolist(), 0.0) | {int(rarest): value}
    if not trigger:
        raise InputError("No column varies, so none can carry a backdoor.")
    return trigger
