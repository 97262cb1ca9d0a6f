"""The steps of a round of `traced`: whom to ask for what. docs/traced.md has the reasons."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from twinloop.dml.allocators.packing import first_fit
from twinloop.dml.defenses.evidence import Evidence
from twinloop.dml.jobs import SERVER, Purpose
from twinloop.dml.round import Round
from twinloop.dml.topology import Pair

MOST_WORK = 30
"""Trainings per round, as a multiple of T. No step takes more than 2T, and the audits no more than 3T."""


class Inquiry:
    def __init__(self, round_: Round, evidence: Evidence) -> None:
        self._round = round_
        self._evidence = evidence
        self._sizes = round_.terms.sizes
        self._called: set[int] = set()
        self._inferred: int | None = None
        """A border on which some workers were judged by their segment, without being asked."""

    def first_pass(self, pairs: Mapping[int, Pair], learned: Sequence[int]) -> list[int]:
        """Returns the borders: the sub-datasets whose twins disagree."""
        purposes: tuple[Purpose, Purpose] = ("first", "twin")
        asks = [(pair[copy], key, purposes[copy]) for key, pair in pairs.items() for copy in (0, 1)]
        self._evidence.ask([*asks, *((SERVER, key, "learn") for key in learned)])
        return sorted(filter(self._evidence.is_disputed, pairs))

    def trace(self, pairs: Mapping[int, Pair], borders: Sequence[int]) -> None:
        """Settle one border, with one worker to speak for each segment. A segment whose speaker lied is then heard."""
        import networkx as nx

        evidence = self._evidence
        graph: nx.Graph[int] = nx.empty_graph(evidence.good(range(self._round.count)))
        agreed = {key: pairs[key] for key in pairs.keys() - set(borders) if len(evidence.results[key]) == 2}
        graph.add_edges_from(agreed.values())
        segments = sorted(map(sorted, nx.connected_components(graph)))
        segment_of = {worker: number for number, segment in enumerate(segments) for worker in segment}
        rows = np.zeros(len(segments), int)
        for key, (worker, _) in agreed.items():
            rows[segment_of[worker]] += self._sizes[key]
        sides = {key: {segment_of[worker] for worker in pairs[key]} for key in borders}
        border = self._check({key: int(self._sizes[key] + rows[list(sides[key])].sum()) for key in borders})
        if any(len(both) == 1 for both in sides.values()):
            # A border inside a segment: somebody lies only sometimes, so nobody can speak for anybody.
            self._roll_call(border)
            return
        speakers = {min(segment, key=lambda worker: worker not in pairs[border]): segment for segment in segments}
        self._hear(speakers, border)
        liars = evidence.rule(border, {speaker: len(segment) for speaker, segment in speakers.items()})
        self._hear([worker for liar in sorted(liars) for worker in speakers[liar]], border)
        evidence.rule(border, {speaker: len(speakers[speaker]) for speaker in speakers.keys() - liars})
        self._inferred = border

    def settle(self) -> None:
        """Until every sub-dataset has two agreeing results from workers in good standing, or the work runs out."""
        while len(self._round.ledger) <= (MOST_WORK - 5) * self._round.count:
            unasked = [key for key in self._round.sub_datasets if key not in self._called]
            if disputed := list(filter(self._evidence.is_disputed, unasked)):
                # If inference left a liar in good standing, its verdict is the first to doubt.
                inferred, self._inferred = self._inferred, None
                settles = {key: int(self._sizes[key]) for key in disputed}
                self._roll_call(self._check(settles) if inferred is None else inferred)
            elif not self._redo():
                return

    def audit(self) -> bool:
        """Spend what is left: on sub-datasets with no accepted result, then at random. Returns whether it ruled."""
        evidence = self._evidence
        if not self._round.budget:
            return False
        order = self._round.stream("audit").permutation(self._round.sub_datasets).tolist()
        accepted = {key: evidence.accepted(key) for key in order if key not in evidence.proofs}
        # Agreeing on a result that is not finite is no offense, but one such result ends the model.
        sound = {key for key, copies in accepted.items() if copies and np.isfinite(np.sum(copies[0].vector))}  # type: ignore[arg-type]
        chosen = first_fit(sorted(accepted, key=lambda key: key in sound), self._sizes, self._round.left)
        evidence.ask((SERVER, key, "audit" if accepted[key] else "verify") for key in chosen)
        if not evidence.proofs:
            return False
        hearing = next(iter(evidence.proofs))
        self._hear(sorted(evidence.suspected), hearing)
        good = set(evidence.good(range(self._round.count)))
        failed = [key for key in dict.fromkeys([hearing, *chosen]) if evidence.rule(key) & good]
        if failed:
            self._roll_call(failed[0])
        return True

    def _check(self, settles: Mapping[int, int]) -> int:
        """The sub-dataset to settle next. The server trains it if it can afford to."""
        key = self._round.terms.allocator.check(settles, self._sizes, self._round.left)
        if key is None:
            return min(settles, key=lambda key: self._sizes[key])
        self._evidence.ask([(SERVER, key, "verify")])
        return key

    def _hear(self, workers: Iterable[int], key: int) -> None:
        self._evidence.ask((worker, key, "relearn") for worker in workers)

    def _roll_call(self, key: int) -> None:
        self._called.add(key)
        self._hear(range(self._round.count), key)
        self._evidence.rule(key)

    def _redo(self) -> bool:
        """Bring each sub-dataset up to two holders in good standing, like with like. Returns whether any was short."""
        evidence, fingerprint = self._evidence, self._round.fingerprint
        holders = {key: evidence.good(evidence.results[key]) for key in self._round.sub_datasets}
        short = {key: held for key, held in holders.items() if len(held) < 2 and key not in evidence.proofs}
        if not short:
            return False
        everyone = deque(evidence.good(self._round.stream("redo").permutation(self._round.count).tolist()))
        if len(everyone) < 2:
            return False
        alike: dict[str, deque[int]] = defaultdict(deque)
        for worker in everyone:
            alike[fingerprint(worker)].append(worker)
        for held in short.values():
            while len(held) < 2:
                queue = alike[fingerprint(held[0])] if held and len(alike[fingerprint(held[0])]) > 1 else everyone
                queue.rotate()
                held += {queue[0]} - set(held)
        evidence.ask((worker, key, "relearn") for key, held in short.items() for worker in held)
        return True
