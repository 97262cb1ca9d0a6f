"""Saying where a thread is, for the message about a run that makes no progress."""

import sys
import sysconfig
import traceback
from pathlib import Path

_OURS = str(Path(__file__).parent)
_INSTALLED = (*(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")), "<frozen")


def position(thread: int) -> str:
    """Such as 'my.py, line 12, in train': the user's innermost frame below twinloop, or else twinloop's own."""
    stack = traceback.extract_stack(sys._current_frames().get(thread))
    ours = [depth for depth, frame in enumerate(stack) if frame.filename.startswith(_OURS)] or [len(stack) - 1]
    theirs = [frame for frame in stack[ours[0] :] if not frame.filename.startswith((_OURS, *_INSTALLED))]
    frame = theirs[-1] if theirs else stack[ours[-1]]
    return f"{frame.filename}, line {frame.lineno}, in {frame.name}"


def duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds >= 120 else f"{seconds:.0f} s"
