"""What decides a selection, in a scenario and in the scikit-learn selector alike."""

from fractions import Fraction
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from twinloop.arrays import Floats, Ints
from twinloop.methods.evasion import EVASIONS, Evasion
from twinloop.methods.robusta.learners import LEARNERS, Learner
from twinloop.methods.robusta.network import Network
from twinloop.scenario.schema import DEFAULTS, Count, Section, Share
from twinloop.streams import stream

SEARCHES = ("refined", "robusta", "random-agent")
SINGLE_SCORES = ("mutual-information", "f-score", "tree", "low-ig")
SELECTIONS = (*SEARCHES, "lasso", "stable", "concrete", *SINGLE_SCORES)
METHODS = (*SELECTIONS, "all-features", "constant")

PGD: Any = {"name": "pgd", "steps": 20}


class Search(Section):
    episodes: Count = 24
    """Episodes of the Q-learning agent, and of the random one."""
    step: Count | None = None
    """The features that one action takes. By default one for each 256 that the data has, and at least one."""
    patience: Count = 12
    """An episode ends after so many actions in a row that improve nothing."""
    trials: Annotated[int, Field(ge=0)] = 900
    """The subsets that the local search of `refined` may try."""
    white_box_weight: Share = 0.25
    """For `refined`: the share of the adversarial accuracy that is measured under an attack on the subset's own model.
    At 0, a brittle subset can win because the surrogate happens to push its features the wrong way."""

    def stride(self, features: int) -> int:
        return self.step or max(features // 256, 1)


def _fraction(given: Any) -> Any:
    try:
        return float(Fraction(given.replace(" ", ""))) if isinstance(given, str) else given
    except ValueError, ZeroDivisionError:
        raise ValueError("Give a number such as 0.1, or a fraction such as 8/255") from None


class Settings(Section):
    epsilon: Annotated[float, BeforeValidator(_fraction), Field(ge=0, le=1)] = 8 / 255
    """The attacker's budget: the most that any feature may change, as a share of its range. 8/255 is read too."""
    attack: Annotated[Evasion, EVASIONS.validator] = PGD
    """How adversarial rows are made, both on the surrogate and on the final model."""
    adversarial_weight: Share = 0.5
    """The search maximizes this times the adversarial accuracy, plus the rest times the benign accuracy."""
    max_features: Count | None = None
    """The most features to choose. By default, the search alone decides."""
    model: Annotated[Learner, LEARNERS.validator] = DEFAULTS
    """What is trained on the chosen features, and on all of them as the surrogate."""
    search: Search = DEFAULTS

    def perturb(self, network: Network, x: Floats, y: Ints, seed: int, *, white_box: bool = False) -> Floats:
        """Adversarial rows. Those that are to transfer use the whole budget, and do not stop once they fool."""
        rng = stream(seed, "attack")
        return self.attack.perturb(
            network.loss_gradient, x, y, self.epsilon, rng, stop_when_fooled=white_box, batch_size=256
        )
