"""The defenses of one run, side by side on the same classifier and the same attacked rows."""

from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil
from operator import call
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from torch import nn

from twinloop.arrays import Floats, Ints
from twinloop.backend import Shared
from twinloop.data.encoding import Encoder
from twinloop.data.unlabeled import read_unlabeled
from twinloop.kinds import Context
from twinloop.methods import networks
from twinloop.methods.intrinsic_dimension import defense
from twinloop.methods.intrinsic_dimension.config import Config
from twinloop.methods.intrinsic_dimension.defense import Labeled, Victim
from twinloop.methods.intrinsic_dimension.inputs import Scale, numbers
from twinloop.methods.intrinsic_dimension.models import Own
from twinloop.models.neural import module_shape
from twinloop.results.record import Outcome, Row
from twinloop.streams import stream

STRIP = 8
STRIP_SIDE = 64


@dataclass(frozen=True)
class Trial:
    config: Config
    context: Context
    x: NDArray[Any]
    encoder: Encoder | None
    train: Ints
    test: Ints

    @cached_property
    def scale(self) -> Scale:
        return Scale.fit(self.x[self.train], by_column=self.x.ndim == 2)

    def run(self, dimension: int) -> Outcome:
        config, backend, dataset = self.config, self.context.backend, self.context.dataset
        attack, seed, methods = config.attack, config.seed, config.defenses(dataset)
        shuffled = stream(seed, "attacked rows").permutation(self.test)
        train, test = self._shared(self.train), self._shared(shuffled)
        victim = self._victim(train)
        self.context.progress(0.25)

        sizes = {method: config.purifier.size(method, dimension, len(dataset.classes)) for method in methods}
        purify = partial(defense.train_purifier, train, victim, attack.epsilon, config.purifier, seed)
        # The slowest come first, so that no core idles at the end.
        trainings = {method: (purify, method, sizes[method]) for method in reversed(methods)}
        attacks = {epsilon: (defense.oblivious_attacks, victim, test, epsilon, attack) for epsilon in attack.budgets}
        made = self._map(trainings | attacks)
        self.context.progress(0.65)

        oblivious = {epsilon: backend.share(made[epsilon]) for epsilon in attacks}
        scorings: dict[Any, Any] = {}
        for method in trainings:
            for epsilon, seen in oblivious.items():
                scene = victim, made[method], test, seen, epsilon, attack, seed
                scorings[method, epsilon] = (defense.attacked_accuracy, *scene)
            scorings[method, 0.0] = (defense.clean_accuracy, victim, made[method], test)
        scores = self._map(scorings)

        rows: list[Row] = []
        curve: list[Row] = []
        for method in methods:
            clean, attacked = scores[method, 0.0], scores[method, attack.epsilon]
            size = None if method == "none" else sizes[method]
            rows.append({"method": method, "dimension": dimension, "latent_size": size, **clean, **attacked})
            curve.append({"method": method, "epsilon": 0.0, **dict.fromkeys(attacked, clean["clean_accuracy"])})
            curve += [{"method": method, "epsilon": epsilon, **scores[method, epsilon]} for epsilon in attack.budgets]
        purifiers = {method: made[method] for method in methods}
        strip = self._strip(victim, purifiers, shuffled[: min(STRIP, attack.rows)], made[attack.epsilon]["bim"])
        return Outcome(
            rows=rows,
            tables={"accuracy": pd.DataFrame(curve).to_dict("list")},
            details={"strip": strip} if strip else {},
            warnings=self._warnings(rows),
            files=self._applied(victim, purifiers[methods[-1]]),
        )

    def _map(self, tasks: dict[Any, Any]) -> dict[Any, Any]:
        return dict(zip(tasks, self.context.backend.map(call, tasks.values()), strict=True))

    def _shared(self, rows: Ints) -> Shared[Labeled]:
        return self.context.backend.share((self.scale.to_unit(self.x[rows]), self.context.dataset.y[rows]))

    def _victim(self, train: Shared[Labeled]) -> Victim:
        config, dataset = self.config, self.context.dataset
        model, classes = config.classifier(dataset), len(dataset.classes)
        if isinstance(model, Own) and model.fitted:
            unit = 255 if self.x.dtype == np.uint8 else 1
            units = self.scale.low / unit, self.scale.span / unit
            return Victim(model, module_shape(self.scale.shape), classes, units=units)
        training = model, train, classes, config.model_steps, config.seed
        return self.context.backend.map(defense.train_victim, [training])[0]

    def _warnings(self, rows: list[Row]) -> list[str]:
        """Always naming one class withstands any attack, so a robust accuracy means nothing unless it is higher."""
        floor = np.bincount(self.context.dataset.y[self.test]).max() / len(self.test)
        return [
            f"With {row['method']!r}, clean accuracy is hardly above that of always naming the most common class."
            + (" Lower attack.epsilon." if row["method"] == "hardened" else "")
            for row in rows
            if row["clean_accuracy"] < floor + 0.05 * (1 - floor)
        ]

    def _strip(self, victim: Victim, purifiers: dict[str, nn.Module], shown: Ints, attacked: Floats) -> list[Row]:
        """The first attacked images at each stage, with the class that the classifier gives them."""
        clean, attacked, dataset = self.scale.to_unit(self.x[shown]), attacked[: len(shown)], self.context.dataset
        if clean.ndim != 4:
            return []
        stages = {"clean": clean, "attacked": attacked}
        stages |= {
            method: networks.outputs(network, attacked) for method, network in purifiers.items() if method != "none"
        }
        step = ceil(max(clean.shape[2:]) / STRIP_SIDE)
        strip = []
        for stage, images in stages.items():
            predicted = defense.predictions(victim, nn.Identity(), images)
            small = images[..., ::step, ::step]
            pixels = np.moveaxis(small[:, :3], 1, 3) if small.shape[1] > 2 else small[:, 0]
            strip.append(
                {
                    "stage": stage,
                    "images": np.rint(255 * pixels.clip(0, 1)).astype(int).tolist(),
                    "predicted": [dataset.classes[position] for position in predicted],
                    "right": (predicted == dataset.y[shown]).tolist(),
                }
            )
        return strip

    def _applied(self, victim: Victim, purifier: nn.Module) -> dict[str, bytes]:
        if not self.config.apply:
            return {}
        new = read_unlabeled(self.config.apply, self.context.dataset, self.config.data)
        x, classes = self.scale.to_unit(numbers(new.x, self.encoder)), np.array(self.context.dataset.classes)
        columns = {
            "predicted": classes[defense.predictions(victim, purifier, x)],
            "predicted_unpurified": classes[defense.predictions(victim, nn.Identity(), x)],
            "reconstruction_error": np.square(networks.outputs(purifier, x) - x).reshape(len(x), -1).mean(axis=1),
        }
        return {"applied.csv": new.to_csv(columns).encode()}
