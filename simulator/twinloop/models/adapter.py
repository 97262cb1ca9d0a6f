"""What the models that wrap an object of the user's have in common."""

from abc import abstractmethod
from collections.abc import Collection
from typing import Any, Self

from pydantic import ConfigDict, ValidationInfo, model_validator

from twinloop.errors import suggest
from twinloop.models.contract import Model
from twinloop.scenario.schema import unknown_key


class Adapter(Model):
    """Its keys, in `model_extra`, are the parameters of the user's object."""

    model_config = ConfigDict(extra="allow")

    @staticmethod
    @abstractmethod
    def keys_of(target: Any) -> Collection[str] | None:
        """The parameters that a scenario may set, or None if the object takes any."""

    @model_validator(mode="after")
    def _keys_are_taken(self, info: ValidationInfo) -> Self:
        from twinloop.models import MODELS

        if self._code is None and (taken := self.keys_of((info.context or {})["target"])) is not None:
            for key in (key for key in self.model_extra or () if key not in taken):
                has_meaning = any(key in member.model_fields for member in MODELS.members.values())
                raise unknown_key(key, suggest(key, taken), has_meaning=has_meaning)
        return self
