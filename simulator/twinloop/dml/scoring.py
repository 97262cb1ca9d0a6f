"""Setting the server's minutes against the truth. All costs come from the ledger."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from twinloop.dml.jobs import SERVER
from twinloop.dml.round import Entry
from twinloop.dml.simulation import Played, Simulation
from twinloop.results.record import Outcome


def score(simulation: Simulation, rounds: Sequence[Played]) -> Outcome:
    counts = [_count(played, len(simulation.server.sizes)) for played in rounds]
    total = {name: sum(count[name] for count in counts) for name in counts[0]}
    names = dict.fromkeys(name for played in rounds for name in played.minutes.metrics)
    row = {
        "accuracy": rounds[-1].accuracy,
        "compromised": len(simulation.compromised),
        **total,
        "detection_rate": _share(total["flagged"] - total["false_alarms"], total["attacked"]),
        "false_alarm_rate": _share(total["false_alarms"], total["honest_pairs"]),
        **{name: fmean(p.minutes.metrics[name] for p in rounds if name in p.minutes.metrics) for name in names},
    }
    ledger = [
        (played.minutes.round + 1, *entry, ticket in played.poisoned)
        for played in rounds
        for ticket, entry in enumerate(played.minutes.ledger)
    ]
    columns = ("round", *Entry._fields, "poisoned")
    return Outcome(
        rows=[row],
        rounds=[
            {"round": played.minutes.round + 1, "accuracy": played.accuracy, **count, **played.minutes.metrics}
            for played, count in zip(rounds, counts, strict=True)
        ],
        tables={"ledger": dict(zip(columns, map(list, zip(*ledger, strict=True)), strict=False))},
        details={"compromised": simulation.compromised, "first_round": _picture(rounds[0])},
        warnings=list(dict.fromkeys(warning for played in rounds for warning in played.minutes.warnings)),
    )


def _first_pass(minutes_ledger: Sequence[Entry]) -> dict[int, list[int]]:
    """By sub-dataset, the tickets of the workers' first trainings."""
    tickets = defaultdict(list)
    for ticket, entry in enumerate(minutes_ledger):
        if entry.purpose in ("first", "twin"):
            tickets[entry.sub_dataset].append(ticket)
    return tickets


def _count(played: Played, sub_datasets: int) -> dict[str, int]:
    minutes, first_pass = played.minutes, _first_pass(played.minutes.ledger)
    attacked = {key for key, tickets in first_pass.items() if not played.poisoned.isdisjoint(tickets)}
    rows: Counter[str] = Counter()
    for entry in minutes.ledger:
        rows[entry.purpose] += entry.rows
    return {
        "attacked": len(attacked),
        "honest_pairs": sum(len(tickets) > 1 for key, tickets in first_pass.items() if key not in attacked),
        "flagged": len(minutes.flagged),
        "false_alarms": len(set(minutes.flagged) - attacked),
        "poisoned_accepted": sum(not played.poisoned.isdisjoint(tickets) for tickets in minutes.accepted.values()),
        "dropped": sub_datasets - len(minutes.accepted),
        "worker_rows": sum(entry.rows for entry in minutes.ledger if entry.worker != SERVER),
        "server_rows": sum(entry.rows for entry in minutes.ledger if entry.worker == SERVER) - rows["calibrate"],
        "calibration_rows": rows["calibrate"],
        "wasted_rows": rows["relearn"],
    }


def _picture(played: Played) -> dict[str, Any]:
    """What the report needs to draw a round's loops."""
    ledger, flagged = played.minutes.ledger, set(played.minutes.flagged)
    return {
        "edges": [
            {
                "sub_dataset": sub_dataset,
                "workers": [ledger[ticket].worker for ticket in tickets],
                "poisoned": sum(ticket in played.poisoned for ticket in tickets),
                "flagged": sub_dataset in flagged,
            }
            for sub_dataset, tickets in _first_pass(ledger).items()
            if len(tickets) == 2
        ]
    }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
