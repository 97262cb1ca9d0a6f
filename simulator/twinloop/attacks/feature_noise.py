from typing import Annotated

import numpy as np
from pydantic import Field

from twinloop.attacks.contract import Attack, pick
from twinloop.data.rows import Rows
from twinloop.scenario.schema import Share


class FeatureNoise(Attack):
    """Train on features with Gaussian noise, under their true labels.

    x ← x + N(0, std²) in every encoded feature, with no clipping.
    """

    name = "feature-noise"

    std: Annotated[float, Field(ge=0)] = 1.0
    """In encoded units: 1 is a numeric column's standard deviation, or the brightest pixel."""
    fraction: Share = 1.0
    """The share of rows that get noise."""

    def poison_data(self, rows: Rows, rng: np.random.Generator) -> Rows:
        chosen = pick(len(rows), self.fraction, rng)
        if not (len(chosen) and self.std):
            return rows
        x = rows.x
        x[chosen] += self.std * rng.standard_normal((len(chosen), x.shape[1]), np.float32)
        return rows.with_features(x)
