"""A long run's state between two rounds, kept beside the records until the run is stored."""

import time
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from twinloop import atomic

LEAST_SECONDS = 5.0
"""Between two checkpoints, and before the first."""
MOST_SHARE = 0.02
"""Of a run's time that may go to checkpoints. A large state is stored less often."""


class CheckpointFile:
    """The state, after its SHA-256. A file that is cut short or damaged counts as none."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._due = time.monotonic() + LEAST_SECONDS

    def load(self) -> bytes | None:
        stored = self._path.read_bytes() if self._path.exists() else b""
        return stored[32:] if stored[:32] == sha256(stored[32:]).digest() else None

    def save(self, make: Callable[[], bytes]) -> None:
        if (started := time.monotonic()) >= self._due:
            state = make()
            atomic.write(self._path, sha256(state).digest() + state)
            self._due = time.monotonic() + max(LEAST_SECONDS, (time.monotonic() - started) / MOST_SHARE)
