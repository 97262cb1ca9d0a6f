"""The user's own code: `file.py:Name`, `package.module:Name` or an object. It travels to other processes by value."""

import importlib
import inspect
import io
import marshal
import re
import sys
import traceback
from annotationlib import Format, get_annotations
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from unittest.mock import patch

import cloudpickle

from twinloop.errors import InputError, suggest
from twinloop.scenario.fingerprint import fingerprint, is_local, rewrap


@dataclass(frozen=True)
class Code:
    label: str
    """The reference as it was written, or the object's name."""
    digest: str
    pickled: bytes

    @property
    def target(self) -> Any:
        """The object, rebuilt once per process. Runs share it, so copy it before changing it."""
        return _unpickle(self.pickled)

    def __repr__(self) -> str:
        return f"Code({self.label!r}, {self.digest})"


_unpickle = lru_cache(maxsize=64)(cloudpickle.loads)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, item: Any) -> Any:
        # Pydantic keeps the locals of the function in which a class was defined, and no longer needs them.
        if type(item).__name__ == "_PydanticWeakRef":
            return type(None), ()
        if rewrapped := rewrap(item):
            return rewrapped
        if isinstance(item, FunctionType) and is_local(item.__module__ or "__main__"):
            _resolve_annotations(item)
        # Cloudpickle drops the file names of code, which the user's tracebacks need.
        return (marshal.loads, (marshal.dumps(item),)) if isinstance(item, CodeType) else super().reducer_override(item)


def _resolve_annotations(function: FunctionType) -> None:
    """Cloudpickle evaluates them, and they may name what only a type checker imports."""
    try:
        get_annotations(function)
    except NameError:
        function.__annotations__ = get_annotations(function, format=Format.STRING)


def parameters_of(target: Any) -> Mapping[str, inspect.Parameter]:
    """Of a function or class, whose annotations are left unevaluated."""
    return inspect.signature(target, annotation_format=Format.STRING).parameters


def load_code(given: object, folder: Path) -> Code:
    """Raises InputError, with the user's own traceback where their code raised."""
    target = _resolve(given, folder) if isinstance(given, str) else given
    if hasattr(target, "model_rebuild"):
        target.model_rebuild()
    try:
        digest, local = fingerprint(target)
        modules = [sys.modules[name] for name in local & sys.modules.keys() - {"__main__"}]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            _Pickler(pickled := io.BytesIO()).dump(target)
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
    except (TypeError, cloudpickle.pickle.PicklingError) as error:
        raise InputError(
            f"It cannot be sent to the workers: {error}. Make it in a method, not a global or decorator"
        ) from None
    return Code(given if isinstance(given, str) else _label(target, digest), digest, pickled.getvalue())


def _label(target: Any, digest: str) -> str:
    """Different objects get different labels, so that their runs are never averaged."""
    if (name := getattr(target, "__name__", "")).isidentifier():
        return str(name)
    return f"{type(target).__name__} {digest[:6]}"


def _resolve(reference: str, folder: Path) -> Any:
    source, _, name = reference.rpartition(":")
    path = (folder / Path(source).expanduser()).absolute() if source.endswith(".py") else None
    if path and not path.is_file():
        raise InputError(f"There is no file {path}. Paths are relative to the scenario")
    before = set(sys.modules)
    search = [str(path.parent if path else folder.absolute()), *sys.path]
    try:
        # A cached .pyc would hide an edit that was made within the same second.
        with patch.object(sys, "path", search), patch.object(sys, "dont_write_bytecode", True):
            importlib.invalidate_caches()
            module = _run_file(path) if path else importlib.import_module(source)
            if hasattr(target := getattr(module, name, None), "model_rebuild"):
                target.model_rebuild()  # type: ignore[union-attr]
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if "importlib" not in f.filename]
        lines = traceback.format_list([frame for frame in frames if frame.filename != __file__])
        text = "".join([*lines, *traceback.format_exception_only(error)]).rstrip()
        raise InputError(f"Loading {source} failed:\n{text}") from None
    finally:
        # So that the next scenario in this process reads the files afresh.
        for loaded in [loaded for loaded in set(sys.modules) - before if is_local(loaded)]:
            del sys.modules[loaded]
    if target is None:
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
        raise InputError(f"{source} has no {name!r}. {suggest(name, own)}")
    return target


def _run_file(path: Path) -> ModuleType:
    # The prefix keeps a file such as random.py from replacing the module of that name.
    spec = spec_from_file_location("user_" + re.sub(r"\W", "_", path.stem), path)
    assert spec
    assert spec.loader
    sys.modules[spec.name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
