"""What an allocator decides. All allocators verify equally well, so that they differ only in what they learn."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from twinloop.arrays import Ints
from twinloop.dml.allocators.forecast import Forecast
from twinloop.dml.allocators.packing import first_fit, fullest
from twinloop.scenario.schema import Component


class Allocator(Component):
    learning_share: ClassVar[float] = 0.0
    """The share of the budget that goes to learning where there is no forecast to plan from."""

    def set_aside(self, sub_datasets: Iterable[int], sizes: Ints, budget: int) -> list[int]:
        """What to learn without a forecast: the first of `sub_datasets` that fit."""
        return first_fit(sub_datasets, sizes, int(budget * self.learning_share))

    def learn(self, forecast: Forecast) -> list[int]:
        """What to learn before any flag is in, as positions in the forecast."""
        return self.set_aside(range(len(forecast.sizes)), forecast.sizes, forecast.budget)

    def verify(self, flagged: Sequence[int], sizes: Ints, left: int) -> list[int]:
        """The flagged sub-datasets that fill what is left best: each row verified is one less idle and relearned."""
        return [flagged[position] for position in fullest(sizes[list(flagged)].tolist(), left)]

    def check(self, settles: Mapping[int, int], sizes: Ints, left: int) -> int | None:
        """Of sub-datasets that would each settle so many rows in doubt, the one that settles most for its cost."""
        affordable = [sub_dataset for sub_dataset in settles if sizes[sub_dataset] <= left]
        return max(affordable, key=lambda sub_dataset: settles[sub_dataset] / sizes[sub_dataset], default=None)
