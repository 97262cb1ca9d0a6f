"""Handing the same work to twinloop and to the other simulators, for round.py and sweep.py."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from twinloop.backend import available_cores
from twinloop.data.encoding import encode
from twinloop.data.splits import train_test
from twinloop.models.numerics import fingerprint
from twinloop.plan import versions
from twinloop.streams import derive
from twinloop_ray.node import SILENT

HERE = Path(__file__).absolute().parent
CORES = available_cores()
OFFLINE = {
    **SILENT,
    "FLWR_TELEMETRY_ENABLED": "0",
    "FLWR_DISABLE_UPDATE_CHECK": "1",
    "GLOO_SOCKET_IFNAME": "lo",
}


@dataclass(frozen=True)
class Setup:
    peer: str
    processes: int = 1
    threads: int = 1

    def __str__(self):
        return f"{self.peer}, " + (
            f"{self.processes} processes" if self.processes > 1 else f"{self.threads} thread{'s' * (self.threads > 1)}"
        )

    def run(self, python, works):
        """Each work's seconds per round and accuracy, all from one command."""
        launcher = ["-m", "torch.distributed.run", f"--nproc-per-node={self.processes}", "--master-addr=127.0.0.1"]
        launcher = launcher if self.peer == "pfl" and self.processes > 1 else []
        with TemporaryDirectory() as home:
            # Without this file in its HOME, Flower's Ray asks cloud metadata addresses where it is running.
            Path(home, "ray_bootstrap_config.yaml").write_text("{}")
            (file := Path(home, "works.json")).write_text(json.dumps(works))
            own = {"HOME": home, "RAY_TMPDIR": home, "PYTHONPATH": str(HERE), "OMP_NUM_THREADS": str(self.threads)}
            command = [python, *launcher, HERE / f"{self.peer.lower()}_round.py", file, str(self.processes)]
            done = subprocess.run(command, env={**os.environ, **OFFLINE, **own}, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{self} failed:\n{done.stderr[-4000:]}")
        return json.loads(done.stdout.splitlines()[-1])


ONE_PROCESS = [Setup(peer, threads=threads) for peer in ("pfl", "ByzFL") for threads in sorted({1, CORES})]
SETUPS = list(dict.fromkeys([Setup("pfl", CORES), *ONE_PROCESS, Setup("Flower", CORES)]))


def peer_work(run, folder):
    """Describe one of our runs to the peers. They get its encoded rows and its start weights, written to `folder`."""
    config, model, data = run.config, run.config.model, Path(folder, run.dataset.digest)
    train, test = train_test(run.dataset, config.data.test_share, config.seed)
    rows = encode(run.dataset, train)
    if not data.exists():
        data.mkdir()
        for name, part in (("train", rows.take(train)), ("test", rows.take(test))):
            np.save(data / f"x_{name}.npy", part.x)
            np.save(data / f"y_{name}.npy", part.y.astype(np.int64))
    np.save(start := data / f"{run.id}.npy", model.initial(rows, derive(config.seed, "initial")))
    return {
        **config.training.model_dump(include={"rounds", "epochs", "batch_size", "learning_rate"}),
        **{key: getattr(model, key, []) for key in ("hidden", "channels")},
        "model": model.name,
        "data": str(data),
        "start": str(start),
        "shape": rows.shape,
        "classes": len(rows.classes),
        "workers": config.workers.count,
        "attackers": config.attacker.count or 0,
        "seed": config.seed,
    }


def describe_machine(python):
    program = "from importlib.metadata import version as v; print(*(f'{p} {v(p)}' for p in %r), sep=', ')"
    peers = subprocess.check_output([python, "-c", program % ["pfl", "flwr", "byzfl", "torch"]], text=True).strip()
    ours = ", ".join(f"{name} {versions()[name]}" for name in ("twinloop", "python", "torch", "ray"))
    with threadpool_limits(1):
        return f"{CORES} cores: {fingerprint()}.\n\nOurs: {ours}. Peers: {peers}.\n"
