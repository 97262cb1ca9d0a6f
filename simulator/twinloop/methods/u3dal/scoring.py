"""Flags on a stream whose truth is known, and what they caught."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from twinloop.arrays import Bools, Floats, Ints
from twinloop.methods.u3dal.judge import Reading, candidates
from twinloop.methods.u3dal.pacing import Quota
from twinloop.methods.u3dal.policy import QUADRANTS
from twinloop.results.record import Row
from twinloop.streams import derive, stream

if TYPE_CHECKING:
    from twinloop.methods.u3dal.config import Config

PAPER_GRID = (0.5, 0.6, 0.7)
PAPER_BEST = (0.7, 0.5)
"""The U and D of the paper's Table 5."""
OWN_CUTS = {"lof": 1.5, "isolation-forest": 0.5}
"""The scores above which scikit-learn calls a point an outlier."""
CURVE_STEPS = 20


def flags(config: Config, reading: Reading, *, in_order: bool = True) -> dict[str, Bools]:
    """Each method's flags, as many for one as for another.

    They are decided point by point as the points arrive, or else for a whole file, where they go to the best scores.
    """
    thresholds, length = config.thresholds, len(reading["uncertainty"])
    fixed = published(reading, thresholds.uncertainty, thresholds.diversity)
    count = max(round(config.flag_rate * length), 1) if thresholds.adaptive else int(fixed.sum())
    decided = {}
    for method in config.methods:
        scores = candidates(reading, method, thresholds.uncertainty)
        if method == "u3dal" and not thresholds.adaptive:
            decided[method] = fixed
        elif in_order:
            quota = Quota(count, length, thresholds.window, derive(config.seed, f"flags {method}"))
            decided[method] = np.array([quota.picks(score) for score in scores.tolist()])
        else:
            decided[method] = best(scores, count, config.seed) & (scores > -np.inf)
    return decided


def ranked(scores: Floats, seed: int) -> Ints:
    """Highest first, with ties in random order."""
    return np.lexsort((stream(seed, "ties").random(len(scores)), -scores))


def best(scores: Floats, count: int, seed: int) -> Bools:
    return np.argsort(ranked(scores, seed)) < count


def published(reading: Reading, uncertainty: float, diversity: float) -> Bools:
    return (reading["uncertainty"] < uncertainty) & (reading["diversity"] > diversity)


@dataclass(frozen=True, eq=False)
class Exam:
    config: Config
    reading: Reading
    y: Ints
    anomalous: Bools

    @cached_property
    def wrong(self) -> Bools:
        wrong: Bools = self.reading["prediction"] != self.y
        return wrong

    @cached_property
    def errors(self) -> Bools:
        """The confident errors."""
        return self.wrong & (self.reading["uncertainty"] < self.config.thresholds.uncertainty)

    @cached_property
    def flagged(self) -> dict[str, Bools]:
        return flags(self.config, self.reading)

    def caught(self, picked: Bools | Ints) -> Row:
        errors, anomalies = self.errors[picked], self.anomalous[picked]
        found = {"anomalies_found": int(anomalies.sum()), "confident_errors_found": int(errors.sum())}
        return {"flags": len(errors), **found}

    def rated(self, picked: Bools | Ints) -> Row:
        return self.caught(picked) | {
            "precision": share(self.errors[picked]),
            "recall": _ratio(self.errors[picked], self.errors),
            "anomaly_precision": share(self.anomalous[picked]),
            "anomaly_recall": _ratio(self.anomalous[picked], self.anomalous),
        }

    def as_in_paper(self, method: str) -> Row:
        """Table 5, where a baseline may flag any point: by its own cut, and then as many as the published rule does."""
        rule = published(self.reading, *PAPER_BEST)
        if method == "u3dal":
            own = matched = rule
        elif method in OWN_CUTS:
            own = self.reading[method] > OWN_CUTS[method]
            matched = best(self.reading[method], int(rule.sum()), self.config.seed)
        else:
            return {}
        return {
            "paper_flags": int(own.sum()),
            "paper_anomalies_found": int(self.anomalous[own].sum()),
            "matched_anomalies_found": int(self.anomalous[matched].sum()),
        }

    def grid(self) -> list[Row]:
        return [
            {"U": u, "D": d, **self.caught(published(self.reading, u, d))} for u, d in product(PAPER_GRID, PAPER_GRID)
        ]

    def quadrants(self) -> list[Row]:
        quadrant = self.config.thresholds.quadrants(self.reading["uncertainty"], self.reading["diversity"])
        return [
            {
                "quadrant": name,
                "points": int((inside := quadrant == position).sum()),
                "errors": int(self.wrong[inside].sum()),
                "anomalies": int(self.anomalous[inside].sum()),
            }
            for position, name in enumerate(QUADRANTS)
        ]

    def curves(self) -> list[Row]:
        """Each method's best points, for up to four times the flag rate."""
        most = min(4 * self.config.flag_rate, 1) * len(self.y)
        counts = np.unique(np.ceil(np.linspace(0, most, CURVE_STEPS + 1)[1:]).astype(int))
        uncertainty, seed = self.config.thresholds.uncertainty, self.config.seed
        orders = {method: ranked(candidates(self.reading, method, uncertainty), seed) for method in self.config.methods}
        return [{"method": method, **self.rated(order[:count])} for method, order in orders.items() for count in counts]


def share(among: Bools) -> float | None:
    return float(among.mean()) if len(among) else None


def _ratio(found: Bools, present: Bools) -> float | None:
    return float(found.sum() / present.sum()) if present.any() else None
