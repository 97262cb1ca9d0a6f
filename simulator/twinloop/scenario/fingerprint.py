"""A hash of what a user's object does: its code, and every local function, class and value that the code names.

A pickle will not serve, since it gives each class a random id, and a source file will not, since a notebook has none.
"""

import dis
import io
import sys
import sysconfig
from annotationlib import ForwardRef
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from pydantic.fields import FieldInfo, ModelPrivateAttr

from twinloop.errors import InputError

_BOOKKEEPING = (
    "__pydantic",
    "_abc_",
    "__abstract",
    "__dict__",
    "__weakref__",
    "__signature__",
    "__slotnames__",
    "__firstlineno__",
    "__annotations_cache__",
)
_IMPORT_SYSTEM = ("__builtins__", "__cached__", "__file__", "__loader__", "__path__", "__spec__", "__warning")


def is_local(module_name: str) -> bool:
    """Whether the module is the user's own, as opposed to one that is installed on every node."""
    if module_name.partition(".")[0] in ("twinloop", *sys.stdlib_module_names):
        return False
    if module_name == "__main__" or (module := sys.modules.get(module_name)) is None:
        return True
    path = Path(getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), sys.prefix))
    installed = {"site-packages", "dist-packages"} & set(path.parts) or path.is_relative_to(
        sysconfig.get_path("stdlib")
    )
    return path.is_absolute() and not installed and path != Path(sys.prefix)


def fingerprint(target: object) -> tuple[str, set[str]]:
    """The hash, and the names of the local modules that `target` draws on."""
    walker = _Walker(buffer := io.BytesIO())
    walker.dump(target)
    return sha256(buffer.getvalue()).hexdigest()[:20], walker.modules


class _Walker(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes a pickle that is only ever hashed. Parts go in as state, so that cycles end at the pickle's memo."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def persistent_id(self, item: Any) -> Any:
        """Neither a set's order nor whether two equal strings are one object may count."""
        if isinstance(item, set | frozenset):
            return sorted(item, key=repr)
        return int.from_bytes(f"'{item}".encode(errors="replace")) if type(item) is str else None

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, CodeType):
            return list, (), (item.co_code, item.co_consts, item.co_names, item.co_varnames, item.co_exceptiontable)
        if isinstance(item, ModelPrivateAttr | FieldInfo):
            # Pydantic caches things on these as they are used.
            return list, (), (item.default, item.default_factory)
        if rewrapped := rewrap(item):
            return rewrapped
        if type(item).__module__.startswith("torch") and type(item).__name__ in ("Tensor", "Parameter"):
            # A tensor's pickle holds its address.
            return list, (), item.detach().cpu().numpy()
        if not isinstance(item, FunctionType | type | ModuleType) or item in (list, type):
            return super().reducer_override(item)
        home = item.__name__ if isinstance(item, ModuleType) else item.__module__ or "__main__"
        if not is_local(home):
            return list, (), (home, getattr(item, "__qualname__", ""), _release(home), _cells(item))
        self.modules.add(home)
        if isinstance(item, FunctionType):
            named = [(name, item.__globals__[name]) for name in _globals(item.__code__) if name in item.__globals__]
            return list, (), (item.__code__, item.__defaults__, item.__kwdefaults__, _cells(item), named, vars(item))
        hidden = _BOOKKEEPING if isinstance(item, type) else _IMPORT_SYSTEM
        members = [(name, value) for name, value in vars(item).items() if not name.startswith(hidden)]
        return list, (), (item.__name__, getattr(item, "__bases__", ()), members, vars(item).get("__pydantic_fields__"))


def rewrap(item: Any) -> Any:
    """How to rebuild what does not pickle by value: a caching decorator, or an annotation with an unknown name."""
    if isinstance(item, ForwardRef):
        return ForwardRef, (item.__forward_arg__,)
    if isinstance(item, cached_property):
        return cached_property, (item.func,), {"attrname": item.attrname}
    if type(item) is type(_release) and is_local(item.__module__):
        return _cached, (item.__wrapped__, item.cache_parameters())
    return None


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


@cache
def _release(module_name: str) -> str:
    """An installed module's version, or its source where it has none."""
    if (package := module_name.partition(".")[0]) in ("twinloop", *sys.stdlib_module_names):
        return ""
    file = getattr(sys.modules.get(module_name), "__file__", None)
    version = getattr(sys.modules.get(package), "__version__", None)
    return str(version or (file and sha256(Path(file).read_bytes()).hexdigest()))


def _cells(item: Any) -> list[Any]:
    """What a function closes over. A class's annotations close over its namespace, which counts with the class."""
    if type(item) is not FunctionType:
        return []
    cells = zip(item.__code__.co_freevars, item.__closure__ or (), strict=True)
    return [cell.cell_contents for name, cell in cells if name != "__classdict__"]


def _globals(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _globals(instruction.argval)
        elif instruction.opname == "IMPORT_NAME":
            beside = Path(code.co_filename).parent / instruction.argval.partition(".")[0]
            if Path(f"{beside}.py").is_file() or (beside / "__init__.py").is_file():
                raise InputError(
                    f"{code.co_name} imports the local module {instruction.argval!r} when it is called, and then the "
                    "module cannot be sent to the workers. Move the import to the top of the file"
                )
