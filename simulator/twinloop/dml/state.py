"""All that passes from one round to the next."""

from dataclasses import dataclass, field, replace
from typing import Any

from twinloop.arrays import Floats

SNAPSHOT_BYTES = 64_000_000
FEWEST_SNAPSHOTS = 4


@dataclass(frozen=True)
class Progress:
    """What a rollback undoes."""

    weights: Floats
    round: int = 0
    """How many rounds the weights hold."""
    aggregator: dict[str, Any] = field(default_factory=dict)
    momentum: dict[int, Floats] = field(default_factory=dict)
    """By sub-dataset."""


@dataclass(frozen=True)
class State:
    progress: Progress
    executed: int = 0
    """How many rounds were played, undone ones included."""
    defense: dict[str, Any] = field(default_factory=dict)
    snapshots: tuple[Progress, ...] = ()
    """Earlier progress: always the start, and for a defense that rolls back, as many more as fit."""

    def moved_to(self, progress: Progress, *, keep: bool) -> State:
        snapshots = list(self.snapshots)
        if keep or not snapshots:
            snapshots.append(self.progress)
        size = progress.weights.nbytes * (1 + len(self.progress.momentum))
        if len(snapshots) > max(SNAPSHOT_BYTES // size, FEWEST_SNAPSHOTS):
            gaps = [later.round - earlier.round for earlier, later in zip(snapshots, snapshots[2:], strict=False)]
            del snapshots[1 + gaps.index(min(gaps))]
        return replace(self, progress=progress, snapshots=tuple(snapshots))

    def rolled_back(self, number: int) -> State:
        """To the last snapshot at or before round `number`. To go back further costs work, and changes no guarantee."""
        *earlier, progress = [kept for kept in (*self.snapshots, self.progress) if kept.round <= max(number, 0)]
        return replace(self, progress=progress, snapshots=tuple(earlier))
