"""Stream-based active learning: query or skip each point, and retrain at checkpoints."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from twinloop.arrays import Ints
from twinloop.methods.u3dal.judge import CHUNK, Judge, Reading
from twinloop.methods.u3dal.pacing import Pacer, Quota, Window
from twinloop.methods.u3dal.points import Points, joined
from twinloop.methods.u3dal.policy import Policy
from twinloop.streams import derive

Oracle = Callable[[Ints], Ints]
"""From the positions of queried points to their classes."""


class Learner:
    """It keeps the labeled points and windows of recent scores, and nothing else of the stream."""

    def __init__(self, policy: Policy, initial: Points, y: Ints, classes: Sequence[str], pacer: Pacer | Quota) -> None:
        self.policy, self.classes = policy, classes
        self.queries = self.pending = 0
        self._pacer, self._initial = pacer, len(y)
        self._windows = [Window(policy.thresholds.window, derive(policy.seed, "rank", axis)) for axis in range(2)]
        self._labeled, self._y = [initial], [y]
        self.retrain()

    def observe(self, points: Points, oracle: Oracle | None = None) -> Iterator[Reading]:
        """The readings of successive stretches of `points`, each with `queried`.

        With an oracle, a stretch ends at a checkpoint, and the model is retrained before the next point is read.
        """
        done = 0
        while done < len(points):
            reading = self.judge.read(points.take(slice(done, done + CHUNK)))
            room = min(self.policy.retrain_every - self.pending, self.policy.budget - self.queries)
            queried: list[bool] = []
            for u, d in zip(reading["uncertainty"].tolist(), reading["diversity"].tolist(), strict=True):
                queried.append(wanted := self.queries < self.policy.budget and self._wants(u, d))
                self.queries += wanted
                room -= wanted
                if oracle and wanted and not room:
                    break
            if oracle and len(asked := done + np.flatnonzero(queried)):
                self.teach(points.take(asked), oracle(asked))
            done += len(queried)
            yield {name: values[: len(queried)] for name, values in reading.items()} | {"queried": np.array(queried)}

    def teach(self, points: Points, y: Ints) -> None:
        """Retrain once `retrain_every` labels are new, and when the budget's last label arrives."""
        self._labeled.append(points)
        self._y.append(y)
        self.pending += len(y)
        before = len(self.judge.y) - self._initial
        if self.pending >= self.policy.retrain_every or before < self.policy.budget <= before + self.pending:
            self.retrain()

    def retrain(self) -> None:
        self._labeled, self._y = [joined(self._labeled)], [np.concatenate(self._y)]
        self.judge = Judge(self.policy, self._labeled[0], self._y[0], self.classes, self._initial)
        self.pending = 0

    def _wants(self, u: float, d: float) -> bool:
        acquisition, thresholds = self.policy.acquisition, self.policy.thresholds
        if acquisition == "random":
            return self._pacer.picks(0)
        if not thresholds.adaptive:
            unsure, far = u >= thresholds.uncertainty, d > thresholds.diversity
            return {"uncertainty": unsure, "diversity": far, "both": unsure and far}[acquisition]
        if acquisition == "both":
            return self._pacer.picks(min(self._windows[0].rank(u), self._windows[1].rank(d)))
        return self._pacer.picks(u if acquisition == "uncertainty" else d)
