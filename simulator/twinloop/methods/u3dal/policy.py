"""What a stream learner is told to do. The scenario and the Python class both come down to this."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field

from twinloop.methods.classifiers import Classifier
from twinloop.scenario.schema import Count, Section, Share

METHODS = ("second-opinion", "u3dal", "lof", "isolation-forest", "least-confident", "random")
QUADRANTS = ("known known", "unknown unknown", "unknown known", "known unknown")
"""The paper's names, at position 2 × (u is high) + (d is high)."""

Acquisition = Literal["random", "uncertainty", "diversity", "both"]


class Thresholds(Section):
    uncertainty: Annotated[float, Field(gt=0, le=1)] = 0.5
    """U. A prediction is confident if its entropy over log K is below U. Only confident ones are flagged."""
    diversity: Share = 0.5
    """D. It divides the quadrants, and decides queries and flags unless the thresholds are adaptive."""
    adaptive: bool = True
    """Follow the stream's quantiles, to hold the query rate and the flag rate. With false, as published, a point is
    queried if u ≥ U, d > D or both, and `u3dal` flags it if u < U and d > D."""
    window: Annotated[int, Field(ge=10)] = 1000
    """How many of the latest points the quantiles are taken from."""

    def quadrants(self, uncertainty: Any, diversity: Any) -> Any:
        return 2 * (uncertainty >= self.uncertainty) + (diversity > self.diversity)


class Policy(Section):
    model: Classifier | None
    """None where each point comes with its probabilities."""
    second_model: Classifier
    embed: Callable[[Any, Any], Any] | None = None
    methods: tuple[str, ...]
    acquisition: Acquisition
    thresholds: Thresholds
    neighbors: Count
    budget: Annotated[int, Field(ge=0)]
    retrain_every: Count
    seed: int
