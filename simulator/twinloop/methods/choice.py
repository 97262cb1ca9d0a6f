"""The `methods` key of the kinds that compare methods side by side."""

from collections.abc import Iterable
from typing import Any

from pydantic import BeforeValidator

from twinloop.methods.parameters import check_method


def choice(names: Iterable[str]) -> BeforeValidator:
    """Use as `methods: Annotated[tuple[str, ...], choice(METHODS)] = METHODS`.

    It takes a name, a list of names or `all`, and keeps the order of `names`.
    """
    known = tuple(names)

    def chosen(given: Any) -> tuple[str, ...]:
        if given is None or given == "all":
            return known
        listed = given if isinstance(given, list | tuple) else [given]
        if not listed:
            raise ValueError("Name at least one method, or remove the key to run all")
        for name in listed:
            check_method(name, known)
        return tuple(name for name in known if name in listed)

    return BeforeValidator(chosen)
