"""Where each process is in a long call. It posts that to the head, for the message about a stalled run."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import ray
from ray.experimental import internal_kv

from twinloop.stalls import duration, position
from twinloop_ray.members import own_name

POST_SECONDS = 2.0

_calls: dict[int, tuple[str, float]] = {}
"""By thread: its role, and when its call began."""


@contextmanager
def busy(role: str) -> Iterator[None]:
    _start_posting()
    _calls[threading.get_ident()] = role, time.monotonic()
    try:
        yield
    finally:
        del _calls[threading.get_ident()]


@contextmanager
def idle() -> Iterator[None]:
    """Within a call: the thread is only waiting for others, who speak for themselves."""
    call = _calls.pop(threading.get_ident(), None)
    try:
        yield
    finally:
        if call:
            _calls[threading.get_ident()] = call[0], time.monotonic()


def posts() -> list[str]:
    """A line for each process of this job that is in a long call."""
    keys = internal_kv._internal_kv_list(_prefix())
    texts = [internal_kv._internal_kv_get(key) or b"" for key in sorted(keys)]
    return [line for text in texts for line in text.decode().splitlines()]


def clear() -> None:
    """A dead process cannot take its post down. The living put theirs up again."""
    internal_kv._internal_kv_del(_prefix(), del_by_prefix=True)


def _prefix() -> str:
    return f"twinloop/{ray.get_runtime_context().get_job_id()}/"


@cache
def _start_posting() -> None:
    threading.Thread(target=_post, args=(f"{_prefix()}{own_name()}/{os.getpid()}",), daemon=True).start()


def _post(key: str) -> None:
    posted = False
    while True:
        time.sleep(POST_SECONDS)
        lines = [
            f"{role} (process {os.getpid()} on {own_name()}) has worked for {duration(seconds)}: at {position(thread)}"
            for thread, (role, began) in list(_calls.items())
            if (seconds := time.monotonic() - began) > POST_SECONDS
        ]
        if lines:
            internal_kv._internal_kv_put(key, "\n".join(lines))
        elif posted:
            internal_kv._internal_kv_del(key)
        posted = bool(lines)
