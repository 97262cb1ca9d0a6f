"""The numeric fingerprint: all about a process, besides the job itself, that can change the last bits of a training."""

import platform
import sys
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController


def fingerprint() -> str:
    """The platform, NumPy's version and the CPU features that it dispatches on, and each BLAS with its kernel."""
    # Only the thread counts can change while a process lives.
    kernels = {f"{name} × {library.num_threads}" for name, library in _blas_libraries()}
    return "; ".join([_platform(), *sorted(kernels)])


@cache
def _platform() -> str:
    features = np.show_config(mode="dicts")["SIMD Extensions"]
    dispatched = " ".join([*features.get("baseline", ()), *features.get("found", ())])
    return f"{sys.platform} {platform.machine()} {' '.join(platform.libc_ver())}; numpy {np.__version__} {dispatched}"


@cache
def _blas_libraries() -> list[tuple[str, ThreadpoolController]]:
    return [
        (f"{library.internal_api} {library.version} {getattr(library, 'architecture', '')}", library)
        for library in ThreadpoolController().select(user_api="blas").lib_controllers
    ]
