"""The `data` section of a scenario."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from twinloop.scenario.schema import Name, Section, UserPath, unknown_key

Names = Annotated[
    tuple[Name, ...], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value,))
]

Side = Annotated[int, Field(ge=1, le=4096, strict=True)]
Size = Annotated[tuple[Side, Side], BeforeValidator(lambda value: (value, value) if isinstance(value, int) else value)]

SYNTHETIC_KEYS = ("rows", "features", "classes")


def _label(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) and value is not False else value


def _separator(value: str) -> str:
    value = "\t" if value in ("tab", "\\t") else value
    if len(value) != 1 or not value.isascii() or value in '"\r\n\0':
        raise ValueError("Give one ASCII character, such as ';', or the word tab")
    return value


class DataSpec(Section):
    alternatives = ("name", "path")
    needs_label: ClassVar[bool] = True
    """A kind that also takes rows without classes sets this to False in a subclass."""

    name: Name | None = None
    """A built-in set, or the stem of a file in the data folder."""
    path: UserPath | None = None
    """Your own data: CSV or the like, Parquet, Excel, NPZ, or a folder of images per class (also zip or tar)."""
    test: UserPath | None = None
    """A separate file or folder of test rows."""
    test_share: Annotated[float, Field(gt=0, lt=1)] = 0.2
    """The share of rows that is held out, where the data comes without test rows."""
    split: Literal["random", "time", "group"] = "random"
    """Which rows are held out, for testing and for validation: some of each class, the latest, or whole groups."""
    split_by: Name | None = None
    """The column of times or groups, which is no feature. With none, time runs in the order of the rows."""
    time_format: str | None = None
    """How `split_by` writes a time, such as '%d/%m/%Y'. Detected by default."""

    label: Annotated[str | Literal[False], BeforeValidator(_label)] | None = None
    """The column to predict; by default the last. `false` says that there is none, for kinds that need none."""
    ignore: Names = ()
    """Columns to leave out."""
    categorical: Names = ()
    """Columns to read as categories, whatever they look like."""
    missing: Names = ()
    """More spellings of a missing value."""
    separator: Annotated[str, AfterValidator(_separator)] | None = None
    """The character between cells; a space stands for any run of spaces. Detected by default."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Detected by default."""
    header: bool | None = None
    """Whether the first row names the columns. Detected by default."""
    skip_rows: Annotated[int, Field(ge=0)] | None = None
    """Lines above the table, such as a title. Detected by default."""
    encoding: str = "utf-8"
    """The encoding of a text file, such as cp1252 or utf-16."""
    sheet: Name | None = None
    """The sheet of an Excel workbook. By default, the only one that holds a table."""
    image_size: Size | None = None
    """Height and width that images are resized to, or one number for both. By default their median, at most 224."""

    rows: Annotated[int, Field(ge=20)] = 20_000
    """Rows of the `synthetic` set."""
    features: Annotated[int, Field(ge=2)] = 20
    """Features of the `synthetic` set."""
    classes: Annotated[int, Field(ge=2)] = 2
    """Classes of the `synthetic` set."""
    seed: Annotated[int, Field(ge=0)] = 0
    """The seed of a generated set."""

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
        if self.label is False and self.needs_label:
            raise ValueError("This kind needs a `label`")
        if self.split == "group" and self.split_by is None:
            raise ValueError("Name the column of groups in `split_by`")
        if self.split == "random" and self.split_by is not None:
            raise ValueError("With `split_by`, set `split` to time or group")
        return self
