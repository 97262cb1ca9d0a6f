import itertools

import pandas as pd
import pytest
from matplotlib.figure import Figure

from twinloop.results.curves import Layout, draw_curves, interval


def grid(keys):
    table = pd.DataFrame(itertools.product(*keys.values(), [0, 1]), columns=[*keys, "seed"])
    return table.assign(accuracy=0.5 + table.seed / 10)


def test_interval_is_students():
    assert interval(pd.Series([1.0, 2.0, 3.0])) == pytest.approx(4.3027 / 3**0.5, abs=1e-4)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, (None, (), ())),
        ({"defense": "ab"}, ("defense", (), ())),
        ({"defense": "ab", "training.learning_rate": [0.001, 0.01, 1]}, ("training.learning_rate", ("defense",), ())),
        ({"model": "ab", "defense": "ab", "attacker.count": [0, 1, 2]}, ("attacker.count", ("defense",), ("model",))),
        ({"n": range(9), "case": "abc", "attacker.count": [0, 1, 2]}, ("attacker.count", ("case",), ("n",))),
    ],
)
def test_layout_suits_the_swept_keys(keys, expected):
    table = grid(keys)
    layout = Layout.choose(table, list(keys), ["attacker.count"])
    assert (layout.x, layout.lines, layout.panels) == expected
    panels = draw_curves(Figure(), table, layout, {"accuracy": ""})
    assert sum(len(rows) for _, rows in panels) == len(table)
    assert {round(y, 9) for axes, _ in panels for y in axes.lines[0].get_ydata()} == {0.55}


def test_a_point_without_the_panels_key_is_in_every_panel():
    table = pd.DataFrame({"loops": [None, 1, 2], "defense": ["none", "twins", "twins"]})
    panels = Layout(None, ("defense",), ("loops",)).split(table)
    assert [(title, list(rows.index)) for title, rows in panels] == [("loops=1", [0, 1]), ("loops=2", [0, 2])]
