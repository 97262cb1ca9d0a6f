"""Workers on two real BLAS kernels: the odd ones update weights through torch's, and the others through SciPy's."""

import numpy as np
import pytest
import torch

from twinloop.backend import Inline
from twinloop.kinds import Context
from twinloop.models import numerics, sgd
from twinloop.plan import make_plan


def torch_sgemm(alpha, left, right, beta, c, trans_a, overwrite_c):
    left, right = torch.tensor(left.T if trans_a else left), torch.tensor(right)
    c[:] = torch.tensor(c).mul(beta).add(left.flip(1) @ right.flip(0), alpha=alpha).numpy()


class Mixed(Inline):
    size = 2

    def scatter(self, function, calls):
        results = []
        for actor, arguments in calls:
            with pytest.MonkeyPatch.context() as patch:
                if actor:
                    patch.setattr(sgd, "sgemm", torch_sgemm)
                    patch.setattr(numerics, "fingerprint", lambda: "torch")
                results.append(function(*arguments))
        return lambda: results


@pytest.mark.parametrize("tolerance", [0.5, 0])
def test_no_honest_worker_is_convicted_across_kernels(monkeypatch, tolerance):
    monkeypatch.setattr(sgd, "IN_PLACE_SIZE", 0)
    if not tolerance:
        monkeypatch.setattr("twinloop.dml.defenses.evidence.ROUNDING", 0)
    scenario = {"kind": "dml", "data": "digits", "model": "mlp", "training": {"rounds": 3}, "clean_reference": False}
    scenario |= {
        "defense": {"tolerance": tolerance},
        "server": {"budget": 0.2},
        "attacker": {"placement": [0, 1, 2, 3]},
    }
    (run,) = make_plan(scenario).runs
    outcome = run.config.run(Context(run.dataset, Mixed()))
    row = outcome.rows[0]
    # Attackers 0 and 2 share the server's kernel; 1 and 3 can only be suspected.
    assert (row["convicted"], row["honest_convicted"], row["poisoned_accepted"], row["dropped"]) == (2, 0, 0, 0)
    # With no tolerance the kernels do differ, and all ten odd workers come under suspicion.
    assert row["suspected"] == (2 if tolerance else 10)
    assert np.any(["arithmetic differs" in warning for warning in outcome.warnings])
