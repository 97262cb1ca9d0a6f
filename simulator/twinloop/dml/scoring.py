"""Setting the server's minutes against the truth. All costs come from the ledger."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Any

from twinloop.dml import loop_model
from twinloop.dml.attacker import Attacker
from twinloop.dml.jobs import REFERENCE, SERVER
from twinloop.dml.round import Entry
from twinloop.dml.simulation import Played
from twinloop.results.record import Outcome, Row


def score(executed: Sequence[Played], compromised: Collection[int]) -> Outcome:
    """A round's row describes its last execution, and bears the cost and the flags of all of them."""
    kept = {played.minutes.round: played for played in executed}
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    ledger = []
    for played in executed:
        number = played.minutes.round
        counts[number].update(_count(played, is_undone := played is not kept[number]))
        ledger += [
            (number + 1, *entry, ticket in played.poisoned, is_undone)
            for ticket, entry in enumerate(played.minutes.ledger)
        ]
    rounds = [
        {"round": number + 1, **played.scores, **counts[number], **_standing(played, compromised)}
        for number, played in kept.items()
    ]
    total = {name: sum(count[name] for count in counts.values()) for name in counts[0]}
    row = {
        **executed[-1].scores,
        "compromised": len(compromised),
        **total,
        **_standing(executed[-1], compromised),
        "detection_rate": _share(total["flagged"] - total["false_alarms"], total["attacked"]),
        "false_alarm_rate": _share(total["false_alarms"], total["honest_pairs"]),
        "poisoned_share": _share(total["poisoned_accepted"], sum(len(p.minutes.accepted) for p in kept.values())),
    }
    metrics = defaultdict(list)
    for line, played in zip(rounds, kept.values(), strict=True):
        for name, value in played.minutes.verdict.metrics.items():
            # A defense cannot replace a score with a figure of its own.
            column = f"defense_{name}" if name in (*row, "clean_accuracy", "round", "seed", "seconds", "run") else name
            line[column] = float(value)
            metrics[column].append(float(value))
    row |= {name: sum(values) if name.endswith("_rows") else fmean(values) for name, values in metrics.items()}
    columns = ("round", *Entry._fields, "poisoned", "undone")
    return Outcome(
        rows=[row],
        rounds=rounds,
        tables={"ledger": dict(zip(columns, map(list, zip(*ledger, strict=True)), strict=False))},
        details={"compromised": sorted(compromised), "first_round": _picture(executed[0])},
        warnings=list(dict.fromkeys(text for played in kept.values() for text in played.minutes.verdict.warnings)),
    )


def score_loops(picture: dict[str, Any], attacker: Attacker, miss_cost: float) -> Row:
    """The loop model beside what the first pass did. A loop that holds poison and raises no alarm is a miss."""
    sizes, loop_of = list(map(len, picture["loops"])), {w: n for n, loop in enumerate(picture["loops"]) for w in loop}
    alarmed, poisoned = (
        {loop_of[edge["workers"][0]] for edge in picture["edges"] if edge[state]} for state in ("flagged", "poisoned")
    )
    cost = sum(sizes[loop] * (1 if loop in alarmed else miss_cost) for loop in alarmed | poisoned)
    row: Row = {"loops": len(sizes), "threat_found": float(poisoned <= alarmed), "loop_cost": cost / sum(sizes)}
    if attacker.placement == "random" and (rate := attacker.probability) is not None:
        row["predicted_found"] = loop_model.found_at_rate(sizes, rate)
        row["predicted_loop_cost"] = sum(loop_model.loop_cost(size, rate, miss_cost) for size in sizes) / sum(sizes)
    elif attacker.placement == "random":
        row["predicted_found"] = loop_model.found_with_count(sizes, attacker.count or 0)
    return row


def _first_pass(ledger: Sequence[Entry]) -> dict[int, list[int]]:
    """By sub-dataset, the tickets of the workers' first trainings."""
    tickets = defaultdict(list)
    for ticket, entry in enumerate(ledger):
        if entry.purpose in ("first", "twin") and entry.rows:
            tickets[entry.sub_dataset].append(ticket)
    return tickets


def _count(played: Played, is_undone: bool) -> dict[str, int]:
    minutes, first_pass = played.minutes, _first_pass(played.minutes.ledger)
    attacked = {key for key, tickets in first_pass.items() if not played.poisoned.isdisjoint(tickets)}
    rows: Counter[str] = Counter()
    for entry in minutes.ledger:
        if entry.worker != SERVER:
            rows["repeated" if is_undone or entry.purpose == "relearn" else "first"] += entry.rows
        else:
            rows[
                "calibrate" if entry.sub_dataset == REFERENCE else "learn" if entry.purpose == "learn" else "check"
            ] += entry.rows
    poisoned = sum(not played.poisoned.isdisjoint(tickets) for tickets in minutes.accepted.values())
    return {
        "attacked": len(attacked),
        "honest_pairs": sum(len(tickets) > 1 for key, tickets in first_pass.items() if key not in attacked),
        "flagged": len(minutes.verdict.flagged),
        "false_alarms": len(set(minutes.verdict.flagged) - attacked),
        "poisoned_accepted": 0 if is_undone else poisoned,
        "dropped": 0 if is_undone else minutes.dropped,
        "undone_rounds": int(is_undone),
        "worker_rows": rows["first"] + rows["repeated"],
        "server_rows": rows["learn"] + rows["check"],
        "calibration_rows": rows["calibrate"],
        "total_rows": rows.total(),
        "learned_rows": rows["learn"],
        "repeated_rows": rows["repeated"],
        "idle_rows": minutes.idle_rows,
        "wasted_rows": rows["repeated"] + minutes.idle_rows,
    }


def _standing(played: Played, compromised: Collection[int]) -> Row:
    verdict = played.minutes.verdict
    return {
        "convicted": len(verdict.convicted),
        "honest_convicted": len(set(verdict.convicted).difference(compromised)),
        "suspected": len(verdict.suspected),
    }


def _picture(played: Played) -> dict[str, Any]:
    """What the report needs to draw a round's loops."""
    minutes, verdict = played.minutes, played.minutes.verdict
    ledger, flagged = minutes.ledger, set(verdict.flagged)
    checked = {entry.sub_dataset for entry in ledger if entry.worker == SERVER}
    return {
        "loops": verdict.loops,
        "convicted": verdict.convicted,
        "suspected": verdict.suspected,
        "edges": [
            {
                "sub_dataset": key,
                "workers": [ledger[ticket].worker for ticket in tickets],
                "poisoned": sum(ticket in played.poisoned for ticket in tickets),
                "flagged": key in flagged,
                "checked": key in checked,
                "accepted": not set(minutes.accepted.get(key, ())).isdisjoint(tickets),
            }
            for key, tickets in _first_pass(ledger).items()
            if len(tickets) == 2
        ],
    }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
