"""The `data` section of a scenario."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from twinloop.scenario.schema import Name, Section, UserPath, unknown_key

Names = Annotated[
    tuple[Name, ...], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value,))
]

SYNTHETIC_KEYS = ("rows", "features", "classes")


class DataSpec(Section):
    alternatives = ("name", "path")

    name: Name | None = None
    """A built-in set, or the stem of a file in the data folder."""
    path: UserPath | None = None
    """A file of your own."""
    test: UserPath | None = None
    """A separate file of test rows."""
    test_share: Annotated[float, Field(gt=0, lt=1)] = 0.2
    """The share of each class that is held out, where the data comes without test rows."""

    label: Name | None = None
    """The column to predict. By default, the last one."""
    ignore: Names = ()
    """Columns to leave out."""
    categorical: Names = ()
    """Columns to read as categories, whatever they look like."""
    missing: Names = ()
    """More spellings of a missing value."""
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    """The character between cells. Detected by default."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Detected by default."""
    header: bool | None = None
    """Whether the first row names the columns. Detected by default."""
    skip_rows: Annotated[int, Field(ge=0)] | None = None
    """Lines above the table, such as a title. Detected by default."""
    encoding: str = "utf-8"
    """The encoding of a text file, such as cp1252 or utf-16."""

    rows: Annotated[int, Field(ge=20)] = 20_000
    """Rows of the `synthetic` set."""
    features: Annotated[int, Field(ge=2)] = 20
    """Features of the `synthetic` set."""
    classes: Annotated[int, Field(ge=2)] = 2
    """Classes of the `synthetic` set."""

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        given = {"name": given} if isinstance(given, str) else given
        if isinstance(given, Mapping) and given.get("name") != "synthetic":
            for key in SYNTHETIC_KEYS:
                if given.get(key, cls.model_fields[key].default) != cls.model_fields[key].default:
                    raise unknown_key(key, "It applies to the synthetic set only.", has_meaning=True)
        return given

    @model_validator(mode="after")
    def _has_source(self) -> Self:
        if self.name is None and self.path is None:
            raise ValueError("Give a `name`, such as digits, or the `path` of a file")
        return self
