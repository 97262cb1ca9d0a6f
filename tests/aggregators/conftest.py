import numpy as np
import pytest

from twinloop.aggregators import AGGREGATORS, View


@pytest.fixture(scope="session")
def build():
    return lambda rule: AGGREGATORS._build(rule, type("Info", (), {"context": {}}))


@pytest.fixture(scope="session")
def aggregate(build):
    """Apply a rule, written as in a scenario. Further keywords are fields of the view."""

    def run(rule, updates, f=0, **fields):
        updates = updates.copy() if isinstance(updates, np.ndarray) else np.array(updates, np.float32)
        defaults = {
            "sizes": np.ones(len(updates), int),
            "memory": {},
            "rng": np.random.default_rng(0),
            "reference": lambda: np.ones(updates.shape[1], updates.dtype),
            "warnings": [],
        }
        return build(rule).apply(updates, View(attackers=f, **{**defaults, **fields}))

    return run
