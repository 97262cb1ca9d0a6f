"""A scenario as the user wrote it: settings under dotted keys, each knowing where it was written."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarbool import ScalarBoolean

from twinloop.errors import InputError, suggest

Key = tuple[str, ...]

MOST_VALUES = 1_000_000
"""Counted after YAML aliases are expanded, since a few lines of them can fill any memory."""
MOST_DEPTH = 100
MOST_BYTES = 2_000_000


@dataclass(frozen=True)
class Setting:
    key: Key
    value: Any
    origin: str
    """Such as 'churn.yaml, line 4'."""

    @property
    def dotted(self) -> str:
        return ".".join(self.key)

    def children(self) -> list[Setting]:
        """The entries of a mapping, under their keys as written."""
        if not isinstance(self.value, Mapping):
            raise self.error("Give a mapping of keys to values.")
        source = self.origin.rpartition(", line ")[0] or self.origin
        lines = (self.value.lc.data or {}) if isinstance(self.value, CommentedMap) else {}
        return [
            Setting(
                (*self.key, str(key)), value, f"{source}, line {lines[key][0] + 1}" if key in lines else self.origin
            )
            for key, value in self.value.items()
        ]

    def rooted(self) -> Setting:
        """This entry, with its own key read as a dotted path from the top of the scenario."""
        return Setting(tuple(self.key[-1].split(".")), self.value, self.origin)

    def leaves(self) -> Iterator[Setting]:
        if isinstance(self.value, Mapping) and self.value:
            for child in self.children():
                yield from child.leaves()
        else:
            yield Setting(self.key, plain(self.value), self.origin)

    def error(self, text: str) -> InputError:
        return InputError(": ".join(filter(None, [self.origin, self.dotted, text])))


@dataclass(frozen=True)
class Document:
    name: str
    folder: Path
    root: Setting


def plain(value: Any) -> Any:
    """The value without the types in which YAML keeps its comments, or NumPy its numbers."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if type(value).__module__ == "numpy":
        return value.tolist()
    if isinstance(value, bool | ScalarBoolean):
        return bool(value)
    return next((kind(value) for kind in (int, float, str) if isinstance(value, kind)), value)


def parse(text: str | bytes, origin: str) -> Any:
    try:
        # The parser's time grows with the square of the depth.
        if MOST_DEPTH * "[" in "".join(str(text).split()):
            raise RecursionError
        value = YAML().load(text)
        pending, seen = [value], 0
        while pending and (seen := seen + 1) <= MOST_VALUES:
            item = pending.pop()
            pending.extend(item.values() if isinstance(item, dict) else item if isinstance(item, list) else ())
    except RecursionError:
        raise InputError(f"{origin}: nested too deeply for a scenario.") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or f"{error}. Save the file as UTF-8"
        raise InputError(f"{origin}{line}: not valid YAML: {problem}.") from None
    if pending:
        raise InputError(f"{origin}: more than {MOST_VALUES:,} values once aliases are expanded. Use fewer aliases.")
    return value


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("twinloop") / "scenarios")).glob("*.yaml"))}


def read(scenario: str | Path | Mapping[str, Any]) -> Document:
    """Open a file, a bundled name or a dictionary."""
    if isinstance(scenario, Mapping):
        return Document("scenario", Path(), Setting((), scenario, "scenario"))
    path = Path(scenario)
    if not path.is_file():
        if str(scenario) not in (names := bundled()):
            raise InputError(f"No file or bundled scenario is named {str(scenario)!r}. {suggest(scenario, names)}")
        path = names[str(scenario)]
    if path.stat().st_size > MOST_BYTES:
        raise InputError(
            f"{scenario} is over {MOST_BYTES // 10**6} MB, so it is no scenario. Name data in `data.path`."
        )
    return Document(path.stem, path.parent, Setting((), parse(path.read_bytes(), str(scenario)) or {}, str(scenario)))


def settings_of(overrides: Mapping[str, Any]) -> list[Setting]:
    """Overrides as Python gives them: dotted keys and their values."""
    return [Setting(tuple(key.split(".")), value, "overrides") for key, value in overrides.items()]


def override(assignment: str) -> Setting:
    """Read the KEY=VALUE of `--set`. The value is YAML."""
    key, equals, value = assignment.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {assignment}: write it as KEY=VALUE, such as attacker.count=4.")
    return Setting(tuple(key.strip().split(".")), plain(parse(value, f"--set {key}")), "--set")
