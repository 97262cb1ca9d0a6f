"""A paper's claims, as scenarios/claims/ fixes them before anything runs, and their verdicts."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from math import inf
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
from pydantic import model_validator

from twinloop.results.curves import interval
from twinloop.scenario.document import parse, plain
from twinloop.scenario.schema import DEFAULTS, Section

Filter = dict[str, Any]
"""Columns of runs.csv, each with a value or a list of values."""


class Experiment(Section):
    scenario: str
    set: dict[str, Any] = DEFAULTS
    """Overrides."""


@dataclass(frozen=True)
class Figure:
    mean: float
    half_width: float
    """Of the 95% interval over the seeds."""


class Claim(Section):
    text: str
    published: str
    experiments: tuple[str, ...]
    """Whose runs are pooled."""
    metric: str
    where: Filter = DEFAULTS
    ours: Filter = DEFAULTS
    """The method as published."""
    improved: Filter | None = None
    baseline: Filter | None = None
    """Where this lists several methods, the strongest stands."""
    compare: Literal["difference", "gain", "reduction"] = "difference"
    """With a baseline b: x − b, x/b − 1 or 1 − x/b."""
    lower_is_better: bool = False
    up_to: str | None = None
    """A column at whose best value the figure is taken, for a claim of 'up to'."""
    shown: str = "{:.3f}"
    at_least: float = -inf
    at_most: float = inf
    """The rule: the mean of `ours` must lie within these."""
    not_comparable: str | None = None
    """Why there can be no verdict."""

    model_config = {"allow_inf_nan": True}  # noqa: RUF012

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if (self.at_least, self.at_most) == (-inf, inf) and not self.not_comparable:
            raise ValueError("Give a rule, or say why it is not comparable")
        return self

    def measure(self, runs: pd.DataFrame, method: Filter | None) -> Figure | None:
        """None if the runs do not have what the claim needs."""
        if method is None or self.metric not in runs:
            return None
        runs = _select(runs.dropna(subset=self.metric), self.where)
        levels = [rows for _, rows in runs.groupby(self.up_to)] if self.up_to in runs else [runs]
        figures = [figure for rows in levels if (figure := self._figure(rows, method))]
        return max(figures, key=lambda figure: figure.mean, default=None)

    def _figure(self, runs: pd.DataFrame, method: Filter) -> Figure | None:
        values = self._by_seed(_select(runs, method))
        if self.baseline is not None:
            if (rivals := _select(runs, self.baseline)).empty:
                return None
            each = [self._by_seed(rows) for _, rows in rivals.groupby(list(self.baseline))]
            rival = (min if self.lower_is_better else max)(each, key=lambda seeds: seeds.mean())
            # Dividing by the mean keeps a seed whose baseline is near 0 from deciding the figure.
            scale = {"difference": 1, "gain": rival.mean(), "reduction": -rival.mean()}[self.compare]
            values = ((values - rival) / scale).dropna()
        return None if values.empty else Figure(float(values.mean()), interval(values))

    def _by_seed(self, runs: pd.DataFrame) -> pd.Series[float]:
        return runs.groupby("seed")[self.metric].mean()

    def verdict(self, figure: Figure) -> tuple[str, str]:
        """The verdict, and why."""
        if self.not_comparable:
            return "not comparable", self.not_comparable
        low, high = f"{self.at_least:g}", f"{self.at_most:g}"
        rule = (
            f"at most {high}"
            if self.at_least == -inf
            else f"at least {low}"
            if self.at_most == inf
            else f"{low} to {high}"
        )
        return "reproduced" if self.at_least <= figure.mean <= self.at_most else "not reproduced", f"The rule: {rule}."

    def show(self, figure: Figure | None) -> str:
        if figure is None:
            return "–"
        spread = f" ± {self.shown.replace('+', '').format(figure.half_width)}" if figure.half_width else ""
        return self.shown.format(figure.mean) + spread


def _select(runs: pd.DataFrame, wanted: Mapping[str, Any]) -> pd.DataFrame:
    for column, values in wanted.items():
        runs = runs[runs[column].isin(values if isinstance(values, list) else [values])] if column in runs else runs[:0]
    return runs


class Paper(Section):
    title: str
    experiments: dict[str, Experiment]
    quick: Experiment
    """Stands in for all of them, on built-in data."""
    claims: tuple[Claim, ...]

    @model_validator(mode="after")
    def _experiments_exist(self) -> Self:
        if unknown := {name for claim in self.claims for name in claim.experiments} - set(self.experiments):
            raise ValueError(f"No experiment is named {min(unknown)}")
        return self


def papers() -> dict[str, Paper]:
    folder = Path(str(files("twinloop") / "scenarios" / "claims"))
    return {
        path.stem: Paper.model_validate(plain(parse(path.read_bytes(), path.name)))
        for path in sorted(folder.glob("*.yaml"))
    }
