"""What happens on the test rows: the attacks, the final models' accuracy, and the paper's check of IG."""

from typing import Any

import numpy as np

from twinloop.arrays import Floats, Ints
from twinloop.backend import Shared
from twinloop.methods.robusta.examples import Examples
from twinloop.methods.robusta.judge import Subset
from twinloop.methods.robusta.network import Network
from twinloop.methods.robusta.scores import integrated_gradients
from twinloop.methods.robusta.settings import Settings
from twinloop.results.record import Row
from twinloop.streams import derive, stream

CHECKED_ROWS = 1000
UNDONE = (0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)


def attack_test_rows(
    train: Shared[Examples], test: Shared[Examples], settings: Settings, seed: int
) -> tuple[Floats, list[Row]]:
    """The test rows after the transfer attack, and the check of IG on them.

    This surrogate is not the search's, so a subset gains nothing from the quirks of the one that it was chosen under.
    """
    known, x, y = train.get(), test.get().x, test.get().y
    surrogate = settings.model.train(known.x, known.y, known.classes, derive(seed, "attacker's surrogate"))
    attacked = settings.perturb(surrogate, x, y, derive(seed, "transfer"))
    fooled = np.flatnonzero((surrogate.predict(x) == y) & (surrogate.predict(attacked) != y))
    fooled = stream(seed, "checked rows").permutation(fooled)[:CHECKED_ROWS]
    return attacked, undo(surrogate, x[fooled], attacked[fooled], y[fooled], seed) if len(fooled) else []


def undo(network: Network, x: Floats, attacked: Floats, y: Ints, seed: int) -> list[Row]:
    """What becomes of adversarial rows when the perturbation is undone on a share of each row's features."""
    attribution = integrated_gradients(network, x, attacked, y)
    keys = {"highest IG": -attribution, "random": stream(seed, "undo").random(x.shape), "lowest IG": attribution}
    wrong = network.predict(attacked)
    rows = []
    for order, key in keys.items():
        rank = np.argsort(np.argsort(key, axis=1), axis=1)
        for share in UNDONE:
            predicted = network.predict(np.where(rank < round(share * x.shape[1]), x, attacked))
            fates = {
                "benign": predicted == y,
                "same": predicted == wrong,
                "new": (predicted != y) & (predicted != wrong),
            }
            rows.append({"order": order, "undone": share, **{name: float(hit.mean()) for name, hit in fates.items()}})
    return rows


def score(
    train: Shared[Examples],
    test: Shared[Examples],
    attacked: Shared[Floats],
    chosen: Subset,
    settings: Settings,
    seed: int,
) -> dict[str, Any]:
    """Train in full on the subset, with a seed that the search never used. With no features, guess the commonest."""
    known, y, features = train.get(), test.get().y, np.array(chosen)
    if chosen:
        x = test.get().x.take(features, axis=1)
        inputs = known.x.take(features, axis=1)
        network = settings.model.train(inputs, known.y, known.classes, derive(seed, "final model"), features)
        direct = settings.perturb(network, x, y, derive(seed, "white box"), white_box=True)
        right = [network.predict(rows) == y for rows in (x, attacked.get().take(features, axis=1), direct)]
    else:
        right = [y == np.bincount(known.y).argmax()] * 3
    benign, adversarial = float(right[0].mean()), float(right[1].mean())
    return {
        "benign_accuracy": benign,
        "adversarial_accuracy": adversarial,
        "mean_accuracy": (benign + adversarial) / 2,
        # An attacker who has the model can also send the clean row, or the one from the surrogate.
        "white_box_accuracy": float(np.all(right, axis=0).mean()),
        "trade_off": benign / adversarial if adversarial else None,
        "features": len(chosen),
    }
