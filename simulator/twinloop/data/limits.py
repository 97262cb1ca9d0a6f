"""How much a reader takes in. Everything is held in memory, so a file beyond this is refused before it is read."""

from twinloop.errors import InputError

MOST_BYTES = 4 * 2**30
"""Per file, both as stored and unpacked, and for the pixels of a set of images."""


def check_size(size: float, what: str, fix: str = "Use a sample of it.") -> None:
    if size > MOST_BYTES:
        raise InputError(f"{what} takes {size / 2**30:,.1f} GiB, and the limit is {MOST_BYTES / 2**30:g} GiB. {fix}")
