"""Importing late, so that actors and `--help` load no more than they need."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module


def exports(package: str, **homes: str) -> Callable[[str], object]:
    """A package's `__getattr__`. Each keyword is a name, and its value the module, within the package, that has it."""

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find


@contextmanager
def meanwhile(*modules: str) -> Iterator[None]:
    """Import these on another thread while the block waits for a disk or a process. It must not import them itself."""
    with ThreadPoolExecutor(1) as thread:
        # An error shows again where the module is needed.
        thread.map(import_module, modules)
        yield
