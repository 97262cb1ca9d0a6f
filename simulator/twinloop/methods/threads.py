"""The backend behind a class's `n_jobs`."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from joblib import effective_n_jobs
from threadpoolctl import threadpool_limits

from twinloop.backend import Inline


class Threads(Inline):
    """Tasks on threads of this process. Trees and boosting release the interpreter's lock."""

    def __init__(self, n_jobs: int | None) -> None:
        self.lanes = effective_n_jobs(n_jobs)

    def map[T](self, function: Callable[..., T], calls: Iterable[Sequence[Any]]) -> list[T]:
        if self.lanes == 1:
            return super().map(function, calls)
        with threadpool_limits(1), ThreadPoolExecutor(self.lanes) as threads:
            return list(threads.map(lambda arguments: function(*arguments), calls))
