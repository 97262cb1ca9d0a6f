"""The numeric fingerprint: all about a process, besides the job itself, that can change the last bits of a training."""

import platform
import re
import sys
from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController


def fingerprint() -> str:
    """The processor, NumPy's version and the CPU features that it dispatches on, and each BLAS with its kernel."""
    # Only the thread counts can change while a process lives.
    kernels = {f"{name} × {library.num_threads}" for name, library in _blas_libraries()}
    return "; ".join([_platform(), *sorted(kernels)])


@cache
def _platform() -> str:
    features = np.show_config(mode="dicts")["SIMD Extensions"]
    dispatched = " ".join([*features.get("baseline", ()), *features.get("found", ())])
    system = " ".join([sys.platform, platform.machine(), *platform.libc_ver()])
    return f"{system}; {_processor()}; numpy {np.__version__} {dispatched}"


def _processor() -> str:
    """MKL and oneDNN choose their kernels and block sizes by the processor's model, and do not say which."""
    if not (info := Path("/proc/cpuinfo")).is_file():
        return platform.processor()
    found = re.findall(r"^(?:model name|cpu family|model|CPU part)\s*: (.*)", info.read_text(), re.MULTILINE)
    return " ".join(dict.fromkeys(found))


@cache
def _blas_libraries() -> list[tuple[str, ThreadpoolController]]:
    return [
        (f"{library.internal_api} {library.version} {getattr(library, 'architecture', '')}", library)
        for library in ThreadpoolController().select(user_api="blas").lib_controllers
    ]
