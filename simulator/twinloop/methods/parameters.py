"""The parameters of the scikit-learn-style classes, checked as a scenario's keys are."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

from pydantic import ValidationError

from twinloop.errors import InputError, suggest
from twinloop.scenario.schema import Section


def check_method(method: str, known: Sequence[str]) -> None:
    if method not in known:
        raise InputError(f"Unknown method {method!r}. {suggest(method, known)}")


def seed_of(random_state: Any) -> int:
    """A number is the seed itself. None and a RandomState give a draw, as in scikit-learn."""
    from sklearn.utils import check_random_state

    return int(random_state if isinstance(random_state, Integral) else check_random_state(random_state).randint(2**31))


def validated[S: Section](section: type[S], settings: Mapping[str, Any]) -> S:
    try:
        return section.model_validate(settings)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = ".".join(map(str, filter(None, [*error["loc"], error.get("ctx", {}).get("key")])))
        raise InputError(f"{key}: {error['msg'].removeprefix('Value error, ')}".lstrip(": ")) from None
