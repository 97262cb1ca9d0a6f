"""Turning layers of settings (the file, a sweep's values, a case, `--set`) into one validated point."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from twinloop.errors import InputError
from twinloop.scenario.document import Key, Setting
from twinloop.scenario.schema import Section, is_object


def under(key: Key, prefix: Key) -> bool:
    return key[: len(prefix)] == prefix


def _is_name(value: Any) -> bool:
    return isinstance(value, str) or is_object(value)


def nest(settings: Sequence[Setting]) -> dict[str, Any]:
    """Merge settings, later over earlier. A bare name stands for {name: ...}, so it keeps the parameters beside it."""
    tree: dict[str, Any] = {}
    for setting in settings:
        branch = tree
        for part in setting.key[:-1]:
            if not isinstance(held := branch.get(part), dict):
                branch[part] = {"name": held} if _is_name(held) else {}
            branch = branch[part]
        last = setting.key[-1]
        if isinstance(branch.get(last), dict) and _is_name(setting.value):
            branch[last]["name"] = setting.value
        else:
            branch[last] = {} if isinstance(setting.value, dict) else setting.value
    return tree


class Resolver:
    """Validates the points of one scenario. A key may be unknown to some points, as long as another one uses it."""

    def __init__(self, source: Setting, folder: Path, overrides: Sequence[Setting] = ()) -> None:
        self._source = source
        values = [value for s in overrides for value in (s.value if isinstance(s.value, list) else [s.value])]
        self._context = {"folder": folder, "overridden": {Path(v) for v in values if isinstance(v, str | Path)}}
        self._used: set[Key] = set()
        self._unknown: dict[Key, InputError] = {}

    def resolve[S: Section](self, schema: type[S], layers: Sequence[Sequence[Setting]]) -> S:
        depth = {id(setting): level for level, layer in enumerate(layers) for setting in layer}
        settings = [setting for layer in layers for setting in layer]
        skipped: list[InputError] = []
        while True:
            try:
                point = schema.model_validate(nest(settings), context=self._context)
            except ValidationError as invalid:
                problems = invalid.errors()
            else:
                self._used.update(setting.key[:end] for setting in settings for end in range(1, len(setting.key) + 1))
                return point
            problem = next((p for p in problems if p["type"] in ("unknown_key", "alternatives")), problems[0])
            context = problem.get("ctx", {})
            section = tuple(map(str, problem["loc"]))
            key = (*section, str(context["key"])) if "key" in context else section
            error = self._explain(problem, key, settings)

            def level(*keys: Key, settings: list[Setting] = settings) -> int:
                return max((depth[id(s)] for s in settings for key in keys if under(s.key, key)), default=-1)

            if problem["type"] == "unknown_key" and level(key) >= 0:
                names = [s for s in settings if s.key in (section, (*section, "name"))]
                # Parameters that were written for another name go quietly when an override replaces that name.
                if not (context["has_meaning"] and names and depth[id(names[-1])] > level(key)):
                    self._unknown.setdefault(key, error)
                    skipped += [] if context["has_meaning"] else [error]
                settings = [s for s in settings if not under(s.key, key)]
            elif problem["type"] == "alternatives":
                spellings = [[(*section, name)] for name in context["keys"]]
                bare = [s for s in settings if s.key == section]
                levels = [
                    max([level(*keys), *(depth[id(s)] for s in bare if keys[0][-1] == "name")]) for keys in spellings
                ]
                if min(levels) == max(levels):
                    raise error
                loser = spellings[levels.index(min(levels))][0]
                settings = [s for s in settings if not under(s.key, loser) and not (s in bare and loser[-1] == "name")]
            else:
                # A misspelled key is the likelier cause of whatever else is wrong.
                raise skipped[0] if skipped else error

    def finish(self) -> None:
        for key, error in self._unknown.items():
            if key not in self._used:
                raise error

    def _explain(self, problem: ErrorDetails, key: Key, settings: Sequence[Setting]) -> InputError:
        # Pydantic's location can go on into list positions and the members of a union.
        related = [s for s in reversed(settings) if key and (under(s.key, key) or under(key, s.key))]
        culprit = min(related, key=lambda setting: not under(setting.key, key), default=None)
        text = problem["msg"].removeprefix("Value error, ").rstrip(".") if problem["type"] != "missing" else "Required"
        if problem["type"] == "model_type":
            text = "Give a mapping of keys to values"
        if culprit and under(key, culprit.key) and problem["type"] != "missing":
            key = culprit.key
            text = text if problem["type"] == "unknown_key" else f"{culprit.value!r}: {text}"
        origin = culprit.origin if culprit else self._source.origin
        return Setting(key, None, origin).error(text if text.endswith("?") else f"{text}.")
