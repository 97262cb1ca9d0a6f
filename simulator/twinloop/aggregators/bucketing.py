from typing import Annotated

import numpy as np
from pydantic import Field

from twinloop.aggregators.contract import PreAggregator, View
from twinloop.arrays import Floats, Ints
from twinloop.geometry import average


class Bucketing(PreAggregator):
    """Shuffle the updates into buckets, and replace each bucket with its mean.

    There are ⌈n / size⌉ buckets, of which the last may be smaller, and up to f hold an attacker
    (Karimireddy et al., 2022).
    """

    name = "bucketing"

    size: Annotated[int, Field(ge=1)] = 2
    """s: updates per bucket."""

    def outputs(self, count: int) -> int:
        return -(-count // self.size)

    def transform(self, updates: Floats, view: View) -> tuple[Floats, Ints]:
        order = view.rng.permutation(len(updates))
        buckets = np.split(order, range(self.size, len(order), self.size))
        if len(buckets) <= 2 * view.attackers < len(updates):
            view.warnings.append(
                "With bucketing, attackers can reach half of the buckets, though they hold under half of the updates. "
                "Lower its size."
            )
        means = np.empty((len(buckets), updates.shape[1]), updates.dtype)
        for mean, bucket in zip(means, buckets, strict=True):
            mean[:] = average(updates[bucket])
        return means, np.array([view.sizes[bucket].sum() for bucket in buckets])
