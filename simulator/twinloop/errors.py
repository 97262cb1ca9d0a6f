"""The two ways in which a command fails, and help with their wording."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input, found before any run starts. The message names the cause and the fix. Exit status 2."""


class RunError(RuntimeError):
    """A run failed. Runs that finished are stored. Exit status 1."""


def suggest(given: object, valid: Iterable[str]) -> str:
    """The sentence that follows 'unknown X': the nearest valid word, or else the choices."""
    choices = list(valid)
    if nearest := get_close_matches(str(given).lower(), [choice.lower() for choice in choices], n=1):
        return f"Did you mean {next(choice for choice in choices if choice.lower() == nearest[0])!r}?"
    return f"Choose from: {brief(choices)}." if choices else "Remove it."


def brief(items: Iterable[object], most: int = 20) -> str:
    """A comma-separated list, cut short when it is long."""
    words = [str(item) for item in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")
