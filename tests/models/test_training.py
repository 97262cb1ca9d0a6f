import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import ThreadpoolController, threadpool_limits

from twinloop import InputError
from twinloop.models import Training
from twinloop.models.dense import Logistic
from twinloop.plan import make_plan


@given(size=st.integers(1, 50), batch_size=st.integers(1, 20), steps=st.integers(1, 12))
def test_local_steps_are_full_batches_that_repeat_no_row_before_they_must(size, batch_size, steps):
    batches = list(Training(local_steps=steps, batch_size=batch_size).batches(size, 0))
    assert [len(batch) for batch in batches] == [min(size, batch_size)] * steps
    first_pass = np.concatenate(batches[: max(size // batch_size, 1)])
    assert len(set(first_pass)) == len(first_pass)


def test_local_steps_displace_epochs_in_a_case_and_not_beside_them():
    scenario = {"kind": "dml", "data": "digits", "training": {"epochs": 2}}
    runs = make_plan({**scenario, "cases": {"a": {}, "b": {"training.local_steps": 5}}}).runs
    assert [(run.config.training.epochs, run.config.training.local_steps) for run in runs] == [(2, None), (None, 5)]
    with pytest.raises(InputError, match="only one of epochs and local_steps"):
        make_plan({**scenario, "training": {"epochs": 2, "local_steps": 5}})
    with pytest.raises(InputError, match="Give epochs or local_steps"):
        make_plan({**scenario, "training": {"epochs": None}})


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        ("constant", [6, 6, 6, 6, 6, 6]),
        ({"name": "step", "decay": 0.1, "every": 2}, [6, 6, 0.6, 0.6, 0.06, 0.06]),
        ({"name": "inverse", "every": 2}, [6, 6, 3, 3, 2, 2]),
        ("cosine", [6, 3 + 27**0.5 / 2, 4.5, 3, 1.5, 3 - 27**0.5 / 2]),
    ],
)
def test_schedules(schedule, rates):
    training = Training(rounds=6, learning_rate=6, schedule=schedule)
    assert [training.in_round(number).learning_rate for number in range(6)] == pytest.approx(rates)
    assert training.in_round(4).in_round(4) == training.in_round(4)


def test_the_fingerprint_follows_threads_and_cpu_features_and_nothing_else():
    def elsewhere(**environment):
        program = "from twinloop.models.dense import Logistic; print(Logistic().fingerprint())"
        environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYTHONUTF8": "1", **environment}
        return subprocess.check_output([sys.executable, "-c", program], env=environment, encoding="utf-8").strip()

    with threadpool_limits(1):
        here = Logistic().fingerprint()
    assert elsewhere() == here
    if found := np.show_config(mode="dicts")["SIMD Extensions"].get("found"):
        assert elsewhere(NPY_DISABLE_CPU_FEATURES=found[-1]) != here
    for library in ThreadpoolController().select(internal_api="openblas").info():
        assert library["architecture"] in here
        with threadpool_limits(2):
            assert Logistic().fingerprint() != here
