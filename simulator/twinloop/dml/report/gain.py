"""What each defense gains over no defense, in points of accuracy."""

from typing import Any

import numpy as np
import pandas as pd

from twinloop.results.blocks import Block
from twinloop.results.curves import groups, interval, label
from twinloop.results.tables import Results
from twinloop.results.text import show

PUBLISHED = {"svm": "20%", "logistic": "60%"}
"""The paper's largest gains. It does not say whether they are points or relative."""
MOST_ROWS = 16


def blocks(results: Results) -> list[Block]:
    along = next((key for key in ("attacker.count", "attacker.probability") if key in results.keys), None)
    if along is None:
        return []
    described = {record.id: (_problem(record.config), _is_undefended(record.config)) for _, record in results.stored}
    problems, bare = zip(*(described[run] for run in results.runs["run"]), strict=True)
    if all(bare) or not any(bare):
        return []
    runs, is_bare = results.runs.assign(problem=problems), np.array(bare)
    baseline = runs[is_bare].groupby("problem")["accuracy"].first()
    runs = runs[~is_bare].assign(gain=lambda rows: 100 * (rows["accuracy"] - rows["problem"].map(baseline)))
    lines = []
    for point, rows in groups(runs.dropna(subset=["gain", along]), [key for key in results.keys if key != along]):
        if rows.empty:
            continue
        gains, config = rows.groupby(along)["gain"].agg(["mean", interval]), results.records[rows["run"].iloc[0]].config
        published = PUBLISHED.get(config["model"]["name"]) if config["defense"]["name"] == "cross-learning" else None
        cells = {show(at): f"{mean:+.1f}" + f" ± {half:.1f}" * bool(half) for at, mean, half in gains.itertuples()}
        lines.append({"": label(point), "largest": f"{gains['mean'].max():+.1f}", "paper": published or "–", **cells})
    if not 0 < len(lines) <= MOST_ROWS:
        return []
    text = (
        f"Points of accuracy over the same run with no defense and no budget, by {along}, with 95% intervals. A "
        "case whose training differs from the undefended one's is left out. The "
        "paper claims gains of up to 20% for the SVM and 60% for logistic regression; it describes neither its attack "
        "nor whether those are points."
    )
    return [Block("gain", "Gain over no defense", text, table=pd.DataFrame(lines).fillna("–"))]


def _problem(config: dict[str, Any]) -> int:
    return hash(repr([value for key, value in config.items() if key not in ("defense", "aggregator", "server")]))


def _is_undefended(config: dict[str, Any]) -> bool:
    is_plain = config["aggregator"]["name"] == "mean" and config["aggregator"]["pre"]["name"] == "none"
    return bool(config["defense"]["name"] == "none" and is_plain and not config["server"]["budget"])
