from dataclasses import dataclass

import numpy as np
import pytest

from twinloop.aggregators.mean import Mean
from twinloop.backend import Local
from twinloop.dml.allocators.ilp import Ilp
from twinloop.dml.jobs import Update
from twinloop.dml.round import Terms
from twinloop.dml.server import Server
from twinloop.dml.state import Progress, State
from twinloop.models.dense import Logistic


@dataclass
class Scripted:
    """Workers whose results are one number, or None if they do not answer."""

    result_of: object
    fingerprint: object

    def train(self, jobs):
        values = [self.result_of(job) for job in jobs]
        return [
            Update(job, None if value is None else np.float32([value]), self.fingerprint(job.worker))
            for job, value in zip(jobs, values, strict=True)
        ]


@pytest.fixture(scope="session")
def scripted():
    """Play until the model holds `rounds` rounds. Gives its one weight, and the minutes of each executed round."""

    def play(defense, result_of, workers=8, rounds=1, fingerprint=lambda worker: "", **terms):
        defaults = {"seed": 0, "sizes": np.full(workers, 10), "reference": Local(range(10)), "model": Logistic()}
        defaults |= {"allocator": Ilp(), "assumed_compromise": np.full(workers, 0.1)}
        server = Server(defense, Mean(), Terms(**defaults | terms))
        state, executed = State(Progress(np.zeros(1, np.float32))), []
        while state.progress.round < rounds:
            state, minutes = server.play(state, Scripted(result_of, fingerprint))
            executed.append(minutes)
            assert len(executed) <= rounds * (workers + 1)
        return state.progress.weights[0], executed

    return play
