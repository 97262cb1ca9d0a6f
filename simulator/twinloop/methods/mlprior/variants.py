"""The paper's three kinds of data. A variant changes all rows before the split, and never a label."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from twinloop.arrays import Floats, Ints
from twinloop.data.dataset import Dataset
from twinloop.errors import InputError, brief, suggest
from twinloop.scenario.schema import Component, Family, Name, Share

if TYPE_CHECKING:
    import pandas as pd

Range = tuple[int | float, int | float]


class Variant(Component):
    def apply(self, dataset: Dataset, rng: np.random.Generator) -> Dataset:
        """Raises InputError if the data does not allow it."""
        return dataset


class Natural(Variant):
    """The data as it is."""

    name = "natural"


class Noisy(Variant):
    """Numbers in random cells grow by 50% to 100%."""

    name = "noisy"
    cells: Annotated[float, Field(gt=0)] = 0.3
    """How many cells grow, per row of the data."""

    def apply(self, dataset: Dataset, rng: np.random.Generator) -> Dataset:
        if isinstance(x := dataset.x, np.ndarray):
            flat = x.reshape(len(x), -1)
            cells, factors = self._draw(flat.size, len(x), rng)
            (grown := flat.flatten())[cells] = _grown(flat.ravel()[cells], factors)
            return replace(dataset, x=grown.reshape(x.shape))
        raw: Any = dataset.raw
        if not (names := [name for name in x if x[name].dtype.kind == "f" and raw[name].dtype.kind in "iuf"]):
            raise InputError(f"variant: noisy changes numbers, and {dataset.name} has no column of them.")
        cells, factors = self._draw(len(x) * len(names), len(x), rng)
        x, raw = x.copy(), raw.copy()
        for position, name in enumerate(names):
            here = cells % len(names) == position
            rows, at = cells[here] // len(names), raw.columns.get_loc(name)
            raw.iloc[rows, at] = _grown(raw[name].to_numpy()[rows], factors[here])
            x[name] = raw[name].to_numpy(float, na_value=np.nan)
        return replace(dataset, x=x, table=raw)

    def _draw(self, cells: int, rows: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        chosen = rng.choice(cells, min(int(self.cells * rows), cells), replace=False)
        return chosen, rng.uniform(1.5, 2, len(chosen))


def _grown(values: Any, factors: Floats) -> Any:
    """Whole numbers stay whole, and a pixel stays a byte."""
    grown = values * factors
    if values.dtype.kind in "iu":
        grown = np.clip(grown, np.iinfo(values.dtype).min, np.iinfo(values.dtype).max)
    return grown.astype(values.dtype)


class Fairness(Variant):
    """Rows move between two groups of a sensitive column."""

    name = "fairness"
    column: Name
    """The sensitive column."""
    groups: tuple[Range, Range] | tuple[Name, Name] | None = None
    """Two categories, or two ranges of numbers. By default the two commonest, or the two sides of the median."""
    share: Share = 0.5
    """The share of each group that moves. Moving all of two categories would only rename them."""

    def apply(self, dataset: Dataset, rng: np.random.Generator) -> Dataset:
        if isinstance(x := dataset.x, np.ndarray):
            raise InputError(f"variant: fairness needs a table with named columns, and {dataset.name} is an array.")
        if self.column not in x:
            raise InputError(
                f"variant.column: the data has no feature {self.column!r}. {suggest(self.column, x.columns)}"
            )
        first, second = self._members(x[self.column])
        if not (len(first) and len(second)) or np.intersect1d(first, second).size:
            values = brief(sorted(x[self.column].dropna().unique()), 10)
            raise InputError(f"variant.groups: name two separate groups that occur in {self.column!r}: {values}.")
        donors = np.arange(len(x))
        for group, other in ((first, second), (second, first)):
            moved = rng.choice(group, int(self.share * len(group)), replace=False)
            donors[moved] = rng.choice(other, len(moved))
        tables: list[Any] = [x, dataset.raw]
        x, raw = (table.assign(**{self.column: table[self.column].array.take(donors)}) for table in tables)
        return replace(dataset, x=x, table=raw)

    def _members(self, column: pd.Series[Any]) -> list[Ints]:
        from twinloop.data.frames import spelled

        groups: Any = self.groups
        if groups and isinstance(groups[0], tuple):
            inside = [column.between(*ends) if column.dtype.kind == "f" else column.isin([]) for ends in groups]
        elif groups or column.dtype.kind != "f" or column.nunique() == 2:
            names = column.map(spelled)
            inside = [names.isin([name]) for name in groups or [*names.value_counts().index, "", ""][:2]]
        else:
            inside = [column <= column.median(), column > column.median()]
        return [np.flatnonzero(rows) for rows in inside]


VARIANTS = Family[Variant](Variant, Natural, Noisy, Fairness, default=Natural)
