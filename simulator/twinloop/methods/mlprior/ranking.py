"""Learning which rows the target gets wrong, by each method, and scoring new rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import entr

from twinloop.arrays import Bools, Floats, Ints
from twinloop.backend import Backend, Shared
from twinloop.data.dataset import take
from twinloop.methods.classifiers import Classifier, Xgboost
from twinloop.methods.mlprior.input_mutants import Blanks
from twinloop.methods.mlprior.probe import Probe, Sighting
from twinloop.methods.mlprior.settings import FEATURES, Mutants
from twinloop.methods.pool import Pool
from twinloop.methods.study import CrossFitted, Form, Inputs, Study, by_block, form_of
from twinloop.methods.trained import Trained
from twinloop.streams import derive, stream

TRUST = (0.6, 0.4, 0, 0)
"""Before any error is seen: in the second model, the target's confidence, the model mutants and the input mutants."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """The target and the rankers that were learned for it."""

    probe: Probe
    rankers: dict[str, Trained]
    """The published ranker and its ablations."""
    errors_seen: int | None = None
    """How many errors those had to learn from."""
    second: CrossFitted | None = None
    pool: Pool | None = None

    def scores(self, inputs: Inputs, backend: Backend) -> tuple[Sighting, dict[str, Floats]]:
        """What the target does on these rows, and each method's score: the higher, the likelier an error."""
        sightings, parts = zip(*by_block(backend, self._scores, inputs), strict=True)
        sighting = Sighting.join(sightings)
        scores = {method: np.concatenate([part[method] for part in parts]) for method in parts[0]}
        scores["random"] = stream(self.probe.seed, "random order").random(len(inputs))
        return sighting, scores | confidence(sighting.probabilities)

    def _scores(self, inputs: Inputs) -> tuple[Sighting, dict[str, Floats]]:
        sighting = self.probe(inputs, mutate=bool(self.rankers or self.pool))
        scores = {
            method: ranker.probabilities(_features(method, inputs, sighting))[:, 1]
            for method, ranker in self.rankers.items()
        }
        if self.pool and self.second:
            opinion = self.second.members[0].probabilities(inputs.form(self.second.form))
            scores["cross-fitted"] = self.pool(_opinions(opinion, sighting.predictions, sighting.assurance()))[:, 1]
        return sighting, scores


def confidence(probabilities: Floats) -> dict[str, Floats]:
    """The baselines that read the target's probabilities alone. With two classes they are one ranking."""
    ordered = np.sort(probabilities, axis=1)
    return {
        "deepgini": 1 - np.square(ordered).sum(axis=1),
        "softmax": 1 - ordered[:, -1],
        "margin": 1 - (ordered[:, -1] - ordered[:, -2]),
        "entropy": entr(ordered).sum(axis=1),
    }


def learn(
    study: Study, model: Classifier, methods: Sequence[str], settings: Mutants, second: CrossFitted | None
) -> Ranking:
    """A fitted `model` is left as it is, and the study's rows count as held out from it. Any other is trained.

    `second` is the second model on the study's folds, for `cross-fitted`.
    """
    form = form_of(model) if study.inputs.coded is None else "coded"
    blanks = Blanks.of(study.inputs, form, study.encoder)
    probe_of = partial(Probe, form=form, blanks=blanks, settings=settings, seed=study.seed)
    backend, published = study.backend, [method for method in methods if method in FEATURES]
    if model.is_fitted:
        probe = probe_of(model.load(study.dataset.classes))
    else:
        train = partial(_train, model, form, probe_of, study.shared, study.y, study.classes, study.seed)
        probe, *copies = backend.map(train, [(np.arange(len(study.y)), None), *(study.folds if second else [])])
    if published or (second and model.is_fitted):
        seen = Sighting.join(by_block(backend, probe, study.inputs))

    ranking = Ranking(probe, {})
    if published:
        wrong = seen.predictions != study.y
        common = study.shared, backend.share(seen), wrong, derive(study.seed, "ranker")
        rankers = backend.map(_rank, [(method, *common) for method in published])
        ranking = Ranking(probe, dict(zip(published, rankers, strict=True)), int(wrong.sum()))
    if not second:
        return ranking
    if model.is_fitted:
        predictions, assurance = seen.predictions[second.held], seen.assurance()[second.held]
    else:
        predictions, assurance = map(np.concatenate, zip(*copies, strict=True))
    errors = (predictions != study.y[second.held]).astype(int)
    pool = Pool.fit(_opinions(second.probabilities, predictions, assurance), errors, TRUST)
    return replace(ranking, second=replace(second, members=second.members[:1]), pool=pool)


def _train(
    model: Classifier,
    form: Form,
    probe_of: Callable[[Trained], Probe],
    inputs: Shared[Inputs],
    y: Ints,
    classes: Sequence[str],
    seed: int,
    fitted: Ints,
    held: Ints | None,
) -> Any:
    """The target itself, or else the predictions and the assurance of a copy on the rows that it was not given."""
    probe = probe_of(model.fit(take(inputs.get().form(form), fitted), y[fitted], classes, derive(seed, "target")))
    if held is None:
        return probe
    sighting = probe(inputs.get().take(held))
    return sighting.predictions, sighting.assurance()


def _rank(method: str, inputs: Shared[Inputs], seen: Shared[Sighting], wrong: Bools, seed: int) -> Trained:
    return Xgboost().fit(_features(method, inputs.get(), seen.get()), wrong.astype(int), ("right", "wrong"), seed)


def _features(method: str, inputs: Inputs, sighting: Sighting) -> Floats:
    attributes = inputs.encoded if inputs.coded is None else inputs.coded
    families = {"attributes": attributes, "models": sighting.models, "inputs": sighting.inputs}
    return np.hstack([families[name] for name in FEATURES[method]], dtype=np.float32)


def _opinions(second: Floats, predictions: Ints, assurance: Floats) -> list[Floats]:
    """Four opinions, each (rows, 2), on whether the prediction is right or wrong.

    A copy's mutants are not the target's own, so they count by the share that agree, and not bit by bit.
    """
    chances = [second[np.arange(len(second)), predictions], *assurance.T]
    return [np.clip(np.column_stack([right, 1 - right]), 0, 1) for right in chances]
