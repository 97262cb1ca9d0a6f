"""The sections of `kind: intrinsic-dimension`, which the Python classes share."""

from typing import Annotated, Literal

from pydantic import Field

from twinloop.scenario.schema import Count, Section

Budget = Annotated[float, Field(gt=0, le=1)]

VARIANTS = ("vanilla", "regularized", "sparse", "variational")
ESTIMATORS = ("auto", "linear", "published", *VARIANTS)
DEFENSES = ("none", "plain", "hardened")
CLASSIFIER_STEPS = 600
PURIFIER_WIDTH = 256


class Autoencoding(Section):
    """The networks of `vanilla`, `regularized`, `sparse` and `variational`."""

    activation: Literal["linear", "relu", "sigmoid", "silu", "tanh"] = "silu"
    """Between the layers. The code and the output are always linear."""
    largest: Annotated[int, Field(ge=2)] = 32
    """The largest latent size. Unless that is all features, a knee must lie in the first three quarters."""
    width: Count = 96
    """The width of the two hidden layers on either side of the code."""
    steps: Count = 1000
    """Training steps, of 256 rows each."""
    restarts: Count = 2
    """Trainings from different weights. Each latent size keeps its lowest error."""
    penalty: Annotated[float, Field(ge=0)] = 0.001
    """The weight of a variant's penalty, against a squared error that starts at 1."""


class Purifying(Section):
    dimension: Count | None = None
    """The latent size. By default the estimate of `auto` up to 256, and for `hardened` at least the class count."""
    steps: Count = 1000
    """Training steps, of 128 rows each."""
    attack_steps: Count = 3
    """The steps of the PGD that `hardened` is trained against."""
    fidelity: Annotated[float, Field(ge=0)] = 1.0
    """For `hardened`: the weight of restoring the row (squared error over variance), against restoring its class."""

    def size(self, method: str, estimate: int, classes: int) -> int:
        return self.dimension or max(min(estimate, PURIFIER_WIDTH), classes if method == "hardened" else 1)


class Attacking(Section):
    epsilon: Budget = 0.1
    """The L∞ budget, as a share of the range of the pixels, or of each column."""
    curve: tuple[Budget, ...] | None = None
    """Further budgets, at which the same purifiers are attacked for the figure. By default 0.5 and 1.5 × epsilon."""
    rows: Count = 1000
    """So many random test rows are attacked. Clean accuracy uses all."""
    bim_steps: Count = 20
    """The steps of BIM, which like FGSM sees the classifier alone."""
    steps: Count = 100
    """The steps of the adaptive PGD, which sees purifier and classifier together."""
    restarts: Count = 3
    """Its random starts."""

    @property
    def budgets(self) -> list[float]:
        further = (self.epsilon / 2, min(1.5 * self.epsilon, 1)) if self.curve is None else self.curve
        return sorted({self.epsilon, *further})
