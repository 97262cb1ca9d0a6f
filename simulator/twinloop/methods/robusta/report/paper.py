"""The paper's four tables, with our runs beside the settings that they match."""

from collections.abc import Mapping
from math import isclose
from typing import NamedTuple

import pandas as pd

from twinloop.results.blocks import Block
from twinloop.results.record import Record
from twinloop.results.text import mean_and_sd, show

PUBLISHED = ("stable", "lasso", "concrete", "robusta")
Figures = tuple[float | None, float, float, float]
"""One for each of the published methods."""


class Setting(NamedTuple):
    title: str
    data: str
    """A part of the data's name."""
    epsilon: float
    benign_accuracy: Figures
    adversarial_accuracy: Figures
    mean_accuracy: Figures
    trade_off: Figures
    caveat: str = ""


SETTINGS = (
    Setting(
        "Spambase, ε 8/255", "spambase", 8 / 255,
        (0.917, 0.8006, 0.8036, 0.7727), (0.1810, 0.5536, 0.4973, 0.6803),
        (0.5490, 0.6771, 0.6505, 0.7265), (5.07, 1.45, 1.62, 1.13),
    ),
    Setting(
        "ISOLET, ε 0.1", "isolet", 0.1,
        (0.917, 0.7665, 0.8154, 0.8199), (0.2598, 0.4274, 0.2413, 0.4802),
        (0.5950, 0.5970, 0.5284, 0.6501), (3.58, 1.79, 3.38, 1.71), "all 7,797 rows",
    ),
    Setting(
        "MNIST, ε 0.1", "mnist", 0.1,
        (None, 0.9455, 0.9721, 0.9576), (None, 0.7782, 0.7793, 0.8319),
        (None, 0.8619, 0.8757, 0.8948), (None, 1.21, 1.24, 1.15),
    ),
    Setting(
        "MNIST, ε 0.2", "mnist", 0.2,
        (None, 0.9454, 0.9724, 0.9571), (None, 0.3827, 0.2710, 0.4487),
        (None, 0.6641, 0.6217, 0.7029), (None, 2.47, 3.60, 2.13),
    ),
    Setting(
        "MNIST, ε 0.3", "mnist", 0.3,
        (None, 0.9458, 0.9722, 0.9568), (None, 0.1414, 0.0467, 0.1811),
        (None, 0.5436, 0.5095, 0.5690), (None, 6.68, 20.82, 5.28),
    ),
    Setting(
        "CIFAR, ε 8/255", "cifar", 8 / 255,
        (None, 0.9443, 0.9444, 0.9092), (None, 0.0725, 0.1429, 0.3674),
        (None, 0.5084, 0.5437, 0.6383), (None, 13.02, 6.61, 2.47), "not comparable",
    ),
)  # fmt: skip

TABLES = {
    "benign_accuracy": (
        "Table 1: benign accuracy",
        "The four tables of Wang et al. (2021). A row of ours follows the paper's row for the same data and ε, and "
        "comes first if there is none. The paper's models and subset sizes are not known, so ours differ. Its "
        "CIFAR row is for deep features that it does not describe, so no run compares with it.",
    ),
    "adversarial_accuracy": ("Table 2: adversarial accuracy", "Under the transfer attack."),
    "mean_accuracy": (
        "Table 3: mean of the two",
        "For the lasso on MNIST, these are the means of Tables 1 and 2. The paper prints 0.413, 0.356 and 0.326.",
    ),
    "trade_off": ("Table 4: trade-off ratio", "Benign over adversarial accuracy. The closer to 1, the better."),
}


def matching(record: Record) -> Setting | None:
    name, epsilon = record.data["name"].lower(), record.config["epsilon"]
    return next(
        (
            setting
            for setting in SETTINGS
            if name.startswith(setting.data) and isclose(epsilon, setting.epsilon, rel_tol=0.02)
        ),
        None,
    )


def blocks(points: list[tuple[str, pd.DataFrame]], records: Mapping[str, Record]) -> list[Block]:
    methods = [*PUBLISHED, "refined"]
    found = []
    for number, (metric, (title, text)) in enumerate(TABLES.items(), 1):
        rows = []
        for setting in (None, *SETTINGS):
            if setting:
                digits = 2 if metric == "trade_off" else 3
                cells = ["–" if value is None else f"{value:.{digits}f}" for value in getattr(setting, metric)]
                rows.append([setting.title, "paper", *cells, "–", setting.caveat])
            for name, runs in points:
                if matching(record := records[runs["run"].iloc[0]]) == setting:
                    cells = [mean_and_sd(runs[metric][runs["method"] == method], runs[metric]) for method in methods]
                    own = f"{record.data['name']}, ε {show(round(record.config['epsilon'], 4))}"
                    rows.append([own, "ours", *cells, name])
        table = pd.DataFrame(rows, columns=["setting", "source", *methods, "note"])
        found.append(Block(f"table-{number}", title, text, table=table))
    return found
