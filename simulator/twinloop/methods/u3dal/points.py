"""Stream points, in each of the forms that the learners need."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.data.dataset import take


@dataclass(frozen=True, eq=False)
class Points:
    """They carry no labels: only an oracle has those."""

    x: Any
    """An array or a DataFrame, not yet encoded."""
    raw: Any = None
    """What the user's model takes, if that is not `x`."""
    probabilities: Floats | None = None
    """(rows, classes) from a model that runs elsewhere. `x` is then its embedding."""

    def __len__(self) -> int:
        return len(self.x)

    def take(self, positions: Ints | slice) -> Points:
        """A view for a slice, and a copy for positions."""
        x, raw, probabilities = (None if form is None else take(form, positions) for form in self.forms)
        return Points(x, raw, probabilities)

    @property
    def forms(self) -> tuple[Any, Any, Any]:
        return self.x, self.raw, self.probabilities


def joined(parts: Sequence[Points]) -> Points:
    import pandas as pd

    def stacked(forms: tuple[Any, ...]) -> Any:
        if any(form is None for form in forms):
            return None
        return pd.concat(forms, ignore_index=True) if isinstance(forms[0], pd.DataFrame) else np.concatenate(forms)

    return Points(*map(stacked, zip(*(part.forms for part in parts), strict=True)))
