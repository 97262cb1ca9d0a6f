import numpy as np
import pytest

from twinloop.attacks import ATTACKS, Sight


@pytest.fixture(scope="session")
def build():
    return lambda attack: ATTACKS._build(attack, type("Info", (), {"context": {}}))


@pytest.fixture(scope="session")
def send(build):
    """The (m, parameters) that an attack sends. `rule` maps all updates, the honest ones first, to their aggregate."""

    def run(attack, honest, own, rule=lambda updates: updates.mean(axis=0)):
        own = np.array(own, np.float32)
        honest = np.array(honest, np.float32).reshape(-1, own.shape[1])

        def aggregate(sent):
            return rule(np.vstack([honest, np.broadcast_to(sent, own.shape)]))

        sight = Sight(honest, own, list(range(len(own))), len(honest) + len(own), aggregate)
        with np.errstate(all="ignore"):
            return np.broadcast_to(build(attack).poison_results(sight), own.shape)

    return run
