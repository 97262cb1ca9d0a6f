"""The building blocks of every kind's settings."""

from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, SupportsIndex, get_args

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
from pydantic_core import PydanticCustomError, PydanticSerializationError

from twinloop.errors import InputError, suggest

if TYPE_CHECKING:
    from twinloop.scenario.code import Code

DEFAULTS: Any = {}
"""The default of a key that holds a section or a component: the same as leaving all of its keys out."""

Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value)]
"""A column or a class. YAML reads `label: 3` as a number, and the user means the name '3'."""


def folder_of(given: object, context: Mapping[str, Any] | None) -> Path:
    """What a path is relative to: the scenario file, or the working folder if it came from an override."""
    is_override = isinstance(given, str | Path) and Path(given) in (context or {}).get("overridden", ())
    return Path() if is_override else Path((context or {}).get("folder", ""))


def beside_scenario(path: Path | str, info: ValidationInfo) -> Path:
    return (folder_of(path, info.context) / Path(path).expanduser()).absolute()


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
                if cls.model_config.get("extra") == "allow":
                    continue
                raise unknown_key(key, suggest(key, cls.model_fields))
            # Pydantic would read `count: true` as 1.
            if isinstance(value, bool) and _takes_numbers_only(cls.model_fields[key].annotation):
                raise PydanticCustomError("at_key", "Give a number.", {"key": key})
        if len(both := [key for key in cls.alternatives if given.get(key) is not None]) > 1:
            raise PydanticCustomError("alternatives", f"Give only one of {' and '.join(both)}.", {"keys": both})
        return given


def _takes_numbers_only(annotation: Any) -> bool:
    def leaves(node: Any) -> list[Any]:
        return [leaf for child in get_args(node) for leaf in leaves(child)] or [node]

    return (int in (found := leaves(annotation)) or float in found) and bool not in found


def unknown_key(key: object, advice: str, *, has_meaning: bool = False) -> PydanticCustomError:
    """The error for a key that does not apply here. `has_meaning` says that it would apply under another name."""
    return PydanticCustomError(
        "unknown_key", "Unknown key. {advice}", {"key": key, "advice": advice, "has_meaning": has_meaning}
    )


class Component(Section):
    """A method that a scenario picks by name: its typed parameters and its math together."""

    name: ClassVar[str]
    _code: Code | None = None

    @property
    def code(self) -> Code:
        """The user's class that this is an instance of, or the user's object that it adapts."""
        assert self._code
        return self._code

    @property
    def is_users(self) -> bool:
        return self._code is not None

    @property
    def label(self) -> str:
        return self._code.label if self._code else self.name

    @model_serializer(mode="wrap")
    def _with_name(self, dump: Any) -> dict[str, Any]:
        return {"name": self.label, **dump(self), **({"code": self._code.digest} if self._code else {})}

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A user's class is pickled once, in its Code, and not again with every call."""
        if self._code and type(self).__module__.partition(".")[0] != "twinloop":
            return _instance_of, (self._code,), self.__getstate__()
        return super().__reduce_ex__(protocol)


def _instance_of(code: Code) -> object:
    return object.__new__(code.target)


class Family[C: Component]:
    """The components that can fill one key of a scenario. Use as `Annotated[Contract, family.validator]`.

    The user may also give a subclass of `contract`. For any other object of theirs, `adapt` picks the component that
    wraps it. With `extra="allow"` in its `model_config`, that component takes the object's parameters as extras.
    """

    def __init__(
        self, contract: Any, *members: type[C], default: type[C], adapt: Callable[[Any], type[C]] | None = None
    ) -> None:
        self.role = contract.__name__.lower()
        self.members = {member.name: member for member in members}
        self.default = default
        self.validator = BeforeValidator(self._build)
        self._contract = contract
        self._adapt = adapt

    def _build(self, given: Any, info: ValidationInfo) -> Any:
        parameters = dict(given) if isinstance(given, Mapping) else {"name": given}
        name = parameters.pop("name", self.default.name)
        if isinstance(name, self._contract):
            if name._code and not parameters:
                return name
            name, parameters = type(name), {**{key: getattr(name, key) for key in name.model_fields_set}, **parameters}
        name = next((key for key, member in self.members.items() if member is name), name)
        try:
            if is_object(name) or (isinstance(name, str) and ":" in name):
                return self._build_own(name, parameters, info.context or {})
            if not isinstance(name, str) or name not in self.members:
                raise InputError(f"Unknown {self.role}. {suggest(name, self.members)}")
        except InputError as error:
            raise PydanticCustomError("at_key", "{text}", {"key": "name", "text": str(error)}) from None
        return self._validated(self.members[name], name, parameters, info.context)

    def _build_own(self, given: Any, parameters: dict[str, Any], context: dict[str, Any]) -> C:
        from twinloop.scenario.code import load_code

        loaded, key = context.setdefault("code", {}), given if isinstance(given, str) else id(given)
        if key not in loaded:
            loaded[key] = load_code(given, folder_of(given, context))
        target = (code := loaded[key]).target
        if isinstance(target, type) and issubclass(target, self._contract):
            if missing := sorted(getattr(target, "__abstractmethods__", ())):
                raise InputError(f"Give the class a method named {' and one named '.join(missing)}")
            fields = set(getattr(target, "model_fields", ()))
            if taken := sorted(fields & {"name", *dir(self._contract)}):
                raise InputError(f"Rename its field {taken[0]!r}, which twinloop uses itself")
            member = target
        elif self._adapt:
            member = self._adapt(target)
        else:
            raise InputError(f"Make it a subclass of twinloop.{self._contract.__name__}")
        component = self._validated(member, code.label, parameters, {**context, "target": target})
        component._code = code
        try:
            component.model_dump_json()
        except PydanticSerializationError:
            raise InputError("Its parameters go into the results, so they must be numbers, text or lists") from None
        return component

    def _validated(self, member: type[C], name: str, parameters: dict[str, Any], context: Any) -> C:
        for key in parameters if member.model_config.get("extra") != "allow" else ():
            owners = [other.name for other in self.members.values() if key in other.model_fields]
            owners += [code.label for code in (context or {}).get("code", {}).values() if _takes(code.target, key)]
            if owners and key not in member.model_fields:
                raise unknown_key(key, f"It applies to {' and '.join(owners)}, not to {name}.", has_meaning=True)
        return member.model_validate(parameters, context=context)


def _takes(target: Any, key: str) -> bool:
    return isinstance(target, type) and key in getattr(target, "model_fields", ())


def is_object(value: Any) -> bool:
    """Whether the value is something that Python can pass and YAML cannot."""
    return not isinstance(value, Mapping | list | tuple | str | int | float | date | None)
