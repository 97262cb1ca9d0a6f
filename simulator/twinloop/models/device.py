"""Where torch computes, and the process-wide state that must be pinned for two trainings to agree bit for bit."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import RLock

import numpy as np
import torch

CPU = torch.device("cpu")
KERNEL_SWITCHES = ("ONEDNN_", "DNNL_", "MKL_CBWR", "MKL_ENABLE_INSTRUCTIONS")
"""The environment variables that choose among torch's CPU kernels start with these."""

_GENERATORS = RLock()


@cache
def chosen() -> torch.device:
    """The first CUDA device that this process can see, set up for deterministic float32 arithmetic, else the CPU."""
    if not torch.cuda.is_available():
        return CPU
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    torch.backends.cudnn.benchmark = torch.backends.cudnn.allow_tf32 = False
    return torch.device("cuda", 0)


@cache
def fingerprint() -> str:
    if (device := chosen()) != CPU:
        cudnn = torch.backends.cudnn.version()  # type: ignore[no-untyped-call]
        return f"torch {torch.__version__} cudnn {cudnn} {torch.cuda.get_device_name(device)}"
    switches = sorted(f"{name}={value}" for name, value in os.environ.items() if name.startswith(KERNEL_SWITCHES))
    return " ".join(["torch", torch.__version__, torch.backends.cpu.get_cpu_capability(), *switches])


@contextmanager
def pinned(seed: int, device: torch.device) -> Iterator[None]:
    """One thread, and the global generators of torch, NumPy and Python seeded. All are put back afterwards.

    Dropout and weight initializers can only draw from the global generators, so a process's threads take turns.
    """
    gpus = [] if device == CPU else [device]
    with _GENERATORS, torch.random.fork_rng(gpus), one_thread():
        python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
        for generator in [torch.default_generator, *(torch.cuda.default_generators[gpu.index] for gpu in gpus)]:
            generator.manual_seed(seed)
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002


@contextmanager
def one_thread() -> Iterator[None]:
    """A second thread changes the last bits, and training amplifies that."""
    before = torch.get_num_threads()
    # Even where that is 1: it is OpenMP's count, and the MKL inside torch has one of its own.
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
