"""Expanding a scenario into its points: cases × the sweep's grid."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from twinloop.scenario.document import Document, Setting, plain
from twinloop.scenario.layers import Resolver, under
from twinloop.scenario.schema import Section

MOST_RUNS = 1_000_000


@dataclass(frozen=True)
class Point[S: Section]:
    config: S
    columns: dict[str, Any]
    """The case, and the value of each swept key: None where the key does not apply."""


class Sweep:
    """A scenario's layers. In rising order of precedence: the file, the sweep, a case, and `--set`."""

    def __init__(self, document: Document, overrides: Sequence[Setting] = ()) -> None:
        self._document = document
        self.base: list[Setting] = []
        self.overrides: list[Setting] = []
        self._given = [leaf for entry in overrides for leaf in entry.leaves()]
        self.axes: dict[str, Setting] = {}
        self.cases: dict[str, list[Setting]] = {}
        for entry in document.root.children():
            self._take(entry.rooted(), self.base)
        for entry in overrides:
            self._take(entry, self.overrides)
            # To set a swept key is to pin it.
            pinned = {_unnamed(leaf.dotted) for leaf in entry.leaves()}
            self.axes = {key: axis for key, axis in self.axes.items() if _unnamed(key) not in pinned}

    def _take(self, entry: Setting, layer: list[Setting]) -> None:
        head, *rest = entry.key
        if head not in ("sweep", "cases"):
            layer.extend(entry.leaves())
        elif head == "sweep" and rest:
            self._add_axis(Setting(tuple(rest), entry.value, entry.origin))
        elif rest:
            self.cases.setdefault(rest[0], []).extend(_case(Setting(tuple(rest[1:]), entry.value, entry.origin)))
        elif head == "sweep":
            self.axes = {}
            for axis in entry.children() if entry.value is not None else ():
                self._add_axis(axis.rooted())
        else:
            self.cases = {case.key[-1]: _case(case) for case in (entry.children() if entry.value is not None else ())}

    def _add_axis(self, axis: Setting) -> None:
        if isinstance(axis.value, Mapping):
            for child in axis.children():
                self._add_axis(child)
            return
        if not isinstance(values := plain(axis.value), list) or not values:
            raise axis.error("A swept key takes a list of one or more values, such as [0, 4, 8].")
        if axis.key[0] in ("kind", "repeats", "sweep", "cases"):
            raise axis.error("This key cannot be swept. Set it at the top of the scenario.")
        self.axes[axis.dotted] = Setting(axis.key, values, axis.origin)

    def setting(self, key: str) -> Setting:
        """A top-level key, as written."""
        absent = Setting((key,), None, self._document.root.origin)
        return next((s for s in reversed([*self.base, *self.overrides]) if s.key == (key,)), absent)

    def notes(self) -> list[str]:
        overridden = {_unnamed(setting.dotted) for setting in self.overrides}
        return [
            f"--set replaces {setting.dotted} in the case {name!r} too."
            for name, settings in self.cases.items()
            for setting in settings
            if _unnamed(setting.dotted) in overridden
        ]

    def points[S: Section](self, schema: type[S]) -> list[Point[S]]:
        """Every point, validated. Points of one case that come out the same are given once."""
        size = prod(len(axis.value) for axis in self.axes.values()) * max(len(self.cases), 1)
        if size > MOST_RUNS:
            raise self._document.root.error(f"The sweep has {size:,} points; the limit is {MOST_RUNS:,}. Split it.")
        resolver = Resolver(self._document.root, self._document.folder, self._given)
        points: dict[tuple[str | None, str], Point[S]] = {}
        for case, grid in product(self.cases or [None], self._grid()):
            layers = [
                self.base,
                *(list(axis.leaves()) for axis in grid),
                self.cases.get(case or "", []),
                self.overrides,
            ]
            config = resolver.resolve(schema, layers)
            resolved = config.model_dump(mode="json")
            columns = {} if case is None else {"case": case}
            columns |= {axis.dotted: self._label(axis, resolved) for axis in grid}
            points.setdefault((case, repr(resolved)), Point(config, columns))
        resolver.finish()
        return _told_apart(list(points.values()))

    def _grid(self) -> Iterator[tuple[Setting, ...]]:
        return product(*([Setting(a.key, value, a.origin) for value in a.value] for a in self.axes.values()))

    def _label(self, axis: Setting, resolved: dict[str, Any]) -> Any:
        """What a swept key came to, as one cell. A mapping shows its name and the parameters that were swept."""
        value = lookup(resolved, axis.key)
        if isinstance(value, list):
            return str(value)
        if not isinstance(value, dict):
            return value
        given = [
            leaf.key for leaf in axis.leaves() if leaf.key != axis.key and not under(leaf.key, (*axis.key, "name"))
        ]
        words = [
            f"{'.'.join(key[len(axis.key) :])}={item.get('name') if isinstance(item, dict) else item}"
            for key in given
            if (item := lookup(resolved, key)) is not None
        ]
        return " ".join([value["name"], *words] if value.get("name") else words) or "default"


def _told_apart[S: Section](points: list[Point[S]]) -> list[Point[S]]:
    """Number the swept objects whose names are equal and whose settings are not, so that they are never averaged."""
    alike = defaultdict(list)
    for point in points:
        alike[repr(point.columns)].append(point)
    for group in (group for group in alike.values() if len(group) > 1):
        dumps = [point.config.model_dump(mode="json") for point in group]
        for key in group[0].columns:
            values = [repr(lookup(dump, key.split("."))) for dump in dumps]
            for point, value in zip(group, values, strict=True) if len(set(values)) > 1 else ():
                point.columns[key] = f"{point.columns[key]} #{list(dict.fromkeys(values)).index(value) + 1}"
    return points


def _case(case: Setting) -> list[Setting]:
    if case.key and case.key[0] != "cases":
        return list(case.leaves())
    return [leaf for entry in (case.children() if case.value is not None else ()) for leaf in entry.rooted().leaves()]


def _unnamed(dotted: str) -> str:
    return dotted.removesuffix(".name")


def lookup(tree: Any, key: Sequence[str]) -> Any:
    for part in key:
        tree = tree.get(part) if isinstance(tree, dict) else None
    return tree
