"""One run: split and scale the data, select with each method, then test each subset."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from twinloop.data.dataset import Dataset, take
from twinloop.data.encoding import Encoder
from twinloop.data.formulas import to_csv
from twinloop.data.splits import train_test
from twinloop.kinds import Context
from twinloop.methods.robusta import trial
from twinloop.methods.robusta.examples import Examples, rescaled, shuffled
from twinloop.methods.robusta.selection import Selection, select
from twinloop.results.record import Outcome, Row

if TYPE_CHECKING:
    from twinloop.methods.robusta.config import Config


def run(config: Config, context: Context) -> Outcome:
    backend, seed = context.backend, config.seed
    encoder, *parts = prepare(context.dataset, config.data.test_share, seed)
    train, test = map(backend.share, parts)
    del parts
    selection = select(backend, train, config, config.methods, seed, lambda share: context.progress(0.75 * share))
    attacked, checks = backend.map(trial.attack_test_rows, [(train, test, config, seed)])[0]
    shared = backend.share(attacked)
    context.progress(0.8)
    distinct = sorted(set(selection.subsets.values()), key=lambda chosen: (-len(chosen), chosen))
    scored = backend.map(trial.score, [(train, test, shared, chosen, config, seed) for chosen in distinct])
    rows = [{"method": method, **scored[distinct.index(chosen)]} for method, chosen in selection.subsets.items()]
    constant = trial.score(train, test, shared, (), config, seed)["mean_accuracy"]
    features = _features(selection, encoder)
    tables = {"episodes": _episodes(selection), "undo": checks}
    return Outcome(
        rows=rows,
        tables={"features": features, **{name: pd.DataFrame(table).to_dict("list") for name, table in tables.items()}},
        details={"shape": list(encoder.shape)},
        warnings=_warnings(rows, constant),
        files={"features.csv": to_csv(pd.DataFrame(features)).encode()},
    )


def prepare(dataset: Dataset, test_share: float, seed: int) -> tuple[Encoder, Examples, Examples]:
    """The training and the test rows, scaled by the training rows' range. The pixels of an image share one range."""
    train, test = train_test(dataset, test_share, seed)
    train, cuts = shuffled(dataset, train, seed)
    encoder = Encoder.fit(raw := take(dataset.x, train))
    known, unseen = encoder.transform(raw), encoder.transform(take(dataset.x, test))
    axis = 0 if len(encoder.shape) == 1 else None
    limits, classes = (known.min(axis), known.max(axis)), len(dataset.classes)
    return (
        encoder,
        Examples(rescaled(known, *limits), dataset.y[train], classes, cuts),
        Examples(rescaled(unseen, *limits), dataset.y[test], classes),
    )


def _features(selection: Selection, encoder: Encoder) -> dict[str, list[Any]]:
    """A row per feature: its scores, and 1 under each method that chose it."""
    positions = np.arange(len(encoder.names))
    return {
        "feature": list(encoder.names),
        **{f"score.{name}": score.tolist() for name, score in selection.scores.items()},
        **{
            method: np.isin(positions, chosen).astype(int).tolist()
            for method, chosen in selection.subsets.items()
            if method not in ("all-features", "constant")
        },
    }


def _episodes(selection: Selection) -> list[Row]:
    return [
        {
            "method": agent,
            "episode": number,
            **selection.marks[episode.chosen]._asdict(),
            "features": len(episode.chosen),
        }
        for agent, played in selection.episodes.items()
        for number, episode in enumerate(played, 1)
    ]


def _warnings(rows: list[Row], constant: float) -> list[str]:
    searched = [row for row in rows if row["method"] in ("refined", "robusta")]
    warnings = []
    if searched and all(row["mean_accuracy"] <= constant for row in searched):
        warnings.append("At this epsilon, the search found no subset that beats always guessing the commonest class.")
    if any(row["white_box_accuracy"] < row["adversarial_accuracy"] / 2 for row in searched):
        warnings.append(
            "An attacker who has the final model more than halves the adversarial accuracy of a searched subset. "
            "If that attacker matters, raise `search.white_box_weight`."
        )
    return warnings
