"""Finding the runs for `twinloop report`: one folder's, or several folders' copied into one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from twinloop.errors import InputError
from twinloop.results.record import Entry
from twinloop.results.store import Store
from twinloop.results.tables import Results, load
from twinloop.scenario.sweep import lookup


@contextmanager
def gather(paths: Sequence[Path], out: Path | None) -> Iterator[Results]:
    """Yields the results, in a folder that is held for writing."""
    sources = [load(path) for path in paths]
    if len(paths) == 1 and paths[0].is_dir() and (out is None or out.resolve() == paths[0].resolve()):
        with Store(paths[0]).claim():
            yield sources[0]
        return
    if len(kinds := {source.manifest.kind for source in sources}) > 1:
        raise InputError(f"These folders hold different kinds ({', '.join(sorted(kinds))}). Report each by itself.")
    manifest = sources[0].manifest.model_copy(
        update={
            "name": " + ".join(dict.fromkeys(source.manifest.name for source in sources)),
            "runs": _entries(sources),
            "shard": None,
            "failures": {
                key: failure
                for source in sources
                for key, failure in source.manifest.failures.items()
                if not any(key in other.records for other in sources)
            },
        }
    )
    store = Store(out or Path("results", "merged"))
    with store.claim():
        store.begin(manifest)
        for source in sources:
            for record in source.records.values():
                files = {name: Store(source.folder).file(record.id, name).read_bytes() for name in record.file_names}
                store.save(record.model_copy(update={"files": files}))
        yield Results(store.folder, manifest, store.records(manifest))


def _entries(sources: Sequence[Results]) -> list[Entry]:
    """Every run once. Whatever tells two folders' runs apart becomes a column, so that they are never averaged."""
    configs, settings = {}, {}
    for source in sources:
        for key, record in source.records.items():
            configs[key] = record.config
            settings[key] = {**_flat(record.config), "data.digest": record.data["digest"][:8]}
    entries = [entry for source in sources for entry in source.manifest.runs]
    keys = list(dict.fromkeys(key for entry in entries for key in entry.columns if key != "seed"))
    merged: dict[tuple[str, str], Entry] = {}
    for entry in entries:
        config = configs.get(entry.id, {})
        columns = {key: entry.columns.get(key, _cell(lookup(config, key.split(".")))) for key in keys}
        merged[entry.id, repr(columns)] = Entry(id=entry.id, columns={**columns, "seed": entry.columns["seed"]})

    stored = [entry for entry in merged.values() if entry.id in configs]
    for key in dict.fromkeys(key for flat in settings.values() for key in flat if key != "seed"):
        seen: dict[str, Any] = {}
        points = [repr({**entry.columns, "seed": None}) for entry in stored]
        values = [settings[entry.id].get(key) for entry in stored]
        collides = any(seen.setdefault(point, value) != value for point, value in zip(points, values, strict=True))
        # Points that never meet would still be joined into one curve.
        by_folder = [{settings[run].get(key) for run in source.records} for source in sources]
        is_swept = any(f"{key}.".startswith(f"{column}.") for column in keys)
        divides = all(len(own) == 1 and None not in own for own in by_folder) and len(set(values)) > 1 and not is_swept
        if key not in ("data.path", "data.test", "save_model") and (collides or divides):
            for entry in merged.values():
                seed = entry.columns.pop("seed")
                entry.columns |= {key: settings.get(entry.id, {}).get(key), "seed": seed}
    # Two versions of the product give one run two ids. The later folder's stands.
    ranked = sorted(merged.values(), key=lambda entry: entry.id in configs)
    return list({repr(entry.columns): entry for entry in [*merged.values(), *ranked]}.values())


def _cell(value: Any) -> Any:
    return value.get("name") if isinstance(value, Mapping) else str(value) if isinstance(value, list) else value


def _flat(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": _cell(value)}
    return flat
