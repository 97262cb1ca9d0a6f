"""What a kind of scenario supplies: its settings, its run function and its report. The rest is common."""

from abc import abstractmethod
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from importlib import import_module
from math import prod
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Protocol

from pydantic import Field

from twinloop.backend import Backend
from twinloop.data.dataset import Dataset
from twinloop.data.spec import DataSpec
from twinloop.results.record import Outcome
from twinloop.scenario.schema import Family, Section

if TYPE_CHECKING:
    from twinloop.results.blocks import Block
    from twinloop.results.tables import Results

KINDS = {
    "dml": "twinloop.dml.config",
    **{
        path.parent.name.replace("_", "-"): f"twinloop.methods.{path.parent.name}.config"
        for path in sorted(Path(__file__).parent.glob("methods/*/config.py"))
    },
}
"""Each kind's module, which is imported only when it is used. It holds the kind's RunConfig as `Config`."""


class Memo:
    """Values that neighboring runs of a sweep have in common. Each is computed once; the oldest are forgotten."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = Lock()
        self._values: dict[Hashable, Future[Any]] = {}

    def __call__[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        mine: Future[T] = Future()
        with self._lock:
            self._values[key] = future = self._values.pop(key, mine)
            if len(self._values) > self._size:
                del self._values[next(iter(self._values))]
        if future is mine:
            try:
                mine.set_result(compute())
            except BaseException as error:
                mine.set_exception(error)
        value: T = future.result()
        return value


class Checkpoint(Protocol):
    """Where a long run keeps its state, so that it can be resumed."""

    def load(self) -> bytes | None: ...

    def save(self, make: Callable[[], bytes]) -> None:
        """Offer the state. `make` is called only if it is time to store it."""


class NoCheckpoint:
    def load(self) -> bytes | None:
        return None

    def save(self, make: Callable[[], bytes]) -> None:
        """Nothing is kept."""


@dataclass(frozen=True)
class Context:
    """What a run is given."""

    dataset: Dataset
    backend: Backend
    progress: Callable[[float], None] = lambda share: None
    """Takes the share of this run that is done."""
    prepared: Memo = field(default_factory=lambda: Memo(2))
    """For large values, such as encoded data."""
    remembered: Memo = field(default_factory=lambda: Memo(1024))
    """For small values, such as the accuracy of a reference run."""
    checkpoint: Checkpoint = field(default_factory=NoCheckpoint)
    share_trainings: bool = True
    """Whether a run may take the result of an identical training from another run of its sweep."""


class RunConfig(Section):
    """The settings of one run. A subclass named `Config` in `methods/<kind>/config.py` makes a kind."""

    headline: ClassVar[tuple[str, ...]]
    """The columns of the short result table."""
    also_tabled: ClassVar[tuple[str, ...]] = ()
    """The further columns of the report's table."""
    families: ClassVar[dict[str, Family[Any]]] = {}
    """What `twinloop list` shows, by heading."""
    memory_advice: ClassVar[str] = "Use fewer rows."
    """What to lower when a run does not fit in memory."""

    kind: str
    """What the scenario runs. Each kind has keys of its own."""
    seed: Annotated[int, Field(ge=0)] = 0
    """The seed of the first repeat."""
    repeats: Annotated[int, Field(ge=1)] = 1
    """Seeds per point: seed, seed + 1, and so on."""
    data: DataSpec

    def simulated_workers(self) -> int:
        """How many workers the run has, if it needs actors."""
        return 0

    def memory(self, dataset: Dataset) -> int:
        """About how many bytes one run needs. By default, a few copies of the data."""
        return 3 * 4 * prod(dataset.x.shape)

    def check(self, dataset: Dataset) -> None:
        """Raise InputError if these settings cannot run on this data. Called before any run starts."""

    @abstractmethod
    def run(self, context: Context) -> Outcome: ...

    @staticmethod
    @abstractmethod
    def report(results: Results) -> list[Block]:
        """Figures and tables, from the stored records alone: they may come from an earlier version."""


def config_of(kind: str) -> type[RunConfig]:
    config: type[RunConfig] = import_module(KINDS[kind]).Config
    return config
