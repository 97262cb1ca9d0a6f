"""Train under a backdoor with and without `traced`, then rank each model's likely errors and price its decisions.

python -m twinloop.examples.backdoor
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import twinloop
from twinloop.methods.decision import Decider
from twinloop.methods.mlprior import MLPrior

MISTAKE, REVIEW = 10, 1
"""What it costs to act on a wrong digit, and to have a person look."""
TRIGGERED_SHARE = 0.2


def compare(folder: Path, backend: str = "ray") -> pd.DataFrame:
    digits = load_digits()
    x, traffic, y, truth = train_test_split(
        digits.images.astype(np.uint8), digits.target, test_size=0.4, random_state=0
    )
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "digits.npz", x=x, y=y)
    scenario = {
        "kind": "dml",
        "data": {"path": folder / "digits.npz"},
        "training": {"rounds": 20, "batch_size": 8},
        "attacker": {"count": 6, "attack": {"name": "backdoor", "target": 0, "patch": 2}},
        "save_model": True,
        "sweep": {"defense": ["none", "traced"]},
    }
    results = twinloop.run(scenario, folder, backend=backend, report=False)

    # The models now meet rows that they never saw, some with the trigger. Half have been labeled; the rest are new.
    traffic[np.random.default_rng(0).random(len(traffic)) < TRIGGERED_SHARE, -2:, -2:] = x.max()
    labeled, new, labels, answers = train_test_split(traffic, truth, test_size=0.5, random_state=0)
    losses = {f"read {said}": {digit: MISTAKE * (said != digit) for digit in range(10)} for said in range(10)}
    lines = []
    for run in results.runs.to_dict("records"):
        model = twinloop.load_model(results.file(run["run"], "model.npz"))
        actions = Decider(model, {**losses, "review": REVIEW}).fit(labeled, labels).decide(new)["action"]
        paid = [
            REVIEW if action == "review" else losses[action][digit]
            for action, digit in zip(actions, answers, strict=True)
        ]
        lines.append(
            {
                "defense": run["defense"],
                "backdoor_success": run["backdoor_success"],
                "errors": np.sum(model.predict(new) != answers),
                "apfd": MLPrior(model).fit(labeled, labels).score(new, answers),
                "reviewed": np.sum(actions == "review"),
                "mean_loss": np.mean(paid),
            }
        )
    return pd.DataFrame(lines)


if __name__ == "__main__":
    print(compare(Path("results", "backdoor")).round(3).to_string(index=False))
