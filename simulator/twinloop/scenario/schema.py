"""The building blocks of every kind's settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_serializer,
    model_validator,
)
from pydantic_core import PydanticCustomError

from twinloop.errors import suggest

DEFAULTS: Any = {}
"""The default of a key that holds a section or a component: the same as leaving all of its keys out."""

Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value)]
"""A column or a class. YAML reads `label: 3` as a number, and the user means the name '3'."""


def beside_scenario(path: Path | str, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / Path(path).expanduser()).absolute()


UserPath = Annotated[Path, AfterValidator(beside_scenario)]
"""A path that is relative to the scenario file."""


class Section(BaseModel):
    """A group of settings. An unknown key is an error."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        validate_default=True,
        use_attribute_docstrings=True,
        polymorphic_serialization=True,
    )

    alternatives: ClassVar[tuple[str, ...]] = ()
    """Keys of which only one may be given. An override of one displaces the others."""

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        for key, value in given.items():
            if key not in cls.model_fields:
                raise unknown_key(key, suggest(key, cls.model_fields))
            # Pydantic would read `count: true` as 1.
            if isinstance(value, bool) and cls.model_fields[key].annotation in (int, float, int | None, float | None):
                raise PydanticCustomError("at_key", "Give a number.", {"key": key})
        if len(both := [key for key in cls.alternatives if given.get(key) is not None]) > 1:
            raise PydanticCustomError("alternatives", f"Give only one of {' and '.join(both)}.", {"keys": both})
        return given


def unknown_key(key: object, advice: str, *, has_meaning: bool = False) -> PydanticCustomError:
    """The error for a key that does not apply here. `has_meaning` says that it would apply under another name."""
    return PydanticCustomError(
        "unknown_key", "Unknown key. {advice}", {"key": key, "advice": advice, "has_meaning": has_meaning}
    )


class Component(Section):
    """A method that a scenario picks by name: its typed parameters and its math together."""

    name: ClassVar[str]

    @model_serializer(mode="wrap")
    def _with_name(self, dump: Any) -> dict[str, Any]:
        return {"name": self.name, **dump(self)}


C = TypeVar("C", bound=Component)


class Family(Generic[C]):
    """The components that can fill one key of a scenario. Use as `Annotated[Contract, family.validator]`."""

    def __init__(self, role: str, *members: type[C], default: type[C]) -> None:
        self.role = role
        self.members = {member.name: member for member in members}
        self.default = default
        self.validator = BeforeValidator(self._build)

    def _build(self, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, Component):
            return given
        parameters = dict(given) if isinstance(given, Mapping) else {"name": given}
        name = parameters.pop("name", self.default.name)
        if not isinstance(name, str) or name not in self.members:
            advice = suggest(name, self.members)
            raise PydanticCustomError("at_key", "{text}", {"key": "name", "text": f"Unknown {self.role}. {advice}"})
        member = self.members[name]
        for key in parameters:
            owners = [other.name for other in self.members.values() if key in other.model_fields]
            if owners and key not in member.model_fields:
                raise unknown_key(key, f"It applies to {' and '.join(owners)}, not to {name}.", has_meaning=True)
        return member.model_validate(parameters, context=info.context)
