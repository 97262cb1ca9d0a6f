"""The stored format: one record per run, and a manifest that lists a sweep's runs.

Every later version must open what this one stores. To change a field's meaning, raise FORMAT and migrate on reading.
"""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

FORMAT = 1

Row = dict[str, Any]


class Stored(BaseModel):
    # JSON has no NaN or infinity, so both are stored as null.
    model_config = ConfigDict(ser_json_inf_nan="null", defer_build=True)


class Outcome(Stored):
    """What a run returns. It holds plain Python numbers, text, lists and dictionaries."""

    rows: list[Row]
    """For runs.csv: one row, or one per `method`."""
    rounds: list[Row] = []
    """For rounds.csv."""
    tables: dict[str, dict[str, list[Any]]] = {}
    """Further tables by name, each as columns. `Results.table` joins them over the runs."""
    details: dict[str, Any] = {}
    """Whatever else the kind's figures need."""
    warnings: list[str] = []
    """Sentences that the report and the terminal show."""
    files: dict[str, bytes] = Field(default={}, exclude=True)
    """Outputs by file name, which are written to `runs/<id>/`."""


class Record(Outcome):
    format: int = FORMAT
    id: str
    config: dict[str, Any]
    data: dict[str, Any]
    file_names: list[str] = []
    nodes: dict[str, dict[str, float]] = {}
    """What each node of a cluster did for this run. Empty on one machine."""


class Entry(Stored):
    id: str = Field(pattern="^[0-9a-f]+$")
    columns: Row
    """The case, each swept key, and the seed."""


class Failure(Stored):
    cause: str
    trace: str = ""


class Manifest(Stored):
    format: int = FORMAT
    name: str
    kind: str
    scenario: dict[str, Any]
    """As written."""
    overrides: dict[str, str]
    first_point: dict[str, Any]
    """With every default filled in. Each record has its own."""
    versions: dict[str, str]
    runs: list[Entry]
    failures: dict[str, Failure] = {}
    shard: str | None = None
    """Such as '2/8', where the folder was given one slice of the runs."""
