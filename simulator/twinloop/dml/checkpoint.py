"""A run's state as bytes, without pickle: a NumPy archive of its arrays, and JSON for the rest."""

import io
import json
from dataclasses import fields
from typing import Any

import numpy as np

from twinloop.dml.round import Entry, Verdict
from twinloop.dml.server import Minutes
from twinloop.dml.simulation import Played
from twinloop.dml.state import Progress, State
from twinloop.errors import RunError

_RECORDS = {kind.__name__: kind for kind in (State, Progress, Played, Minutes, Verdict, Entry)}
_CONTAINERS: dict[str, Any] = {kind.__name__: kind for kind in (list, tuple, set, frozenset, dict)}


def dump(state: State, rounds: list[Played]) -> bytes:
    arrays: dict[str, Any] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            arrays[key := str(id(value))] = value
            return ["array", key]
        if isinstance(value, str | int | float | None):
            return value
        if (name := type(value).__name__) in _RECORDS:
            parts = value if isinstance(value, tuple) else [getattr(value, item.name) for item in fields(value)]
        elif name in _CONTAINERS:
            parts = value.items() if name == "dict" else value
        else:
            raise RunError(f"A {name} in `memory` cannot be stored. Keep numbers, text, arrays, lists, sets and dicts.")
        return [name, *map(encode, parts)]

    tree = np.frombuffer(json.dumps(encode((state, rounds))).encode(), np.uint8)
    np.savez(buffer := io.BytesIO(), tree=tree, **arrays)
    return buffer.getvalue()


def load(content: bytes) -> tuple[State, list[Played]]:
    arrays = dict(np.load(io.BytesIO(content), allow_pickle=False))

    def decode(node: Any) -> Any:
        if not isinstance(node, list):
            return node
        name, *parts = node
        if name == "array":
            return arrays[parts[0]][()]
        return _RECORDS[name](*map(decode, parts)) if name in _RECORDS else _CONTAINERS[name](map(decode, parts))

    state, rounds = decode(json.loads(arrays["tree"].tobytes()))
    return state, rounds
