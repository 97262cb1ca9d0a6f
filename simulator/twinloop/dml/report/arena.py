"""Many attacks against many defenses: a heatmap, and each defense's worst case with its cost."""

import re
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from twinloop.results.blocks import Block
from twinloop.results.curves import MOST_PANELS, PANEL_KEYS, groups, label
from twinloop.results.tables import Results
from twinloop.results.text import describe, mean_and_sd

FEWEST = 3
"""Attacks and defenses. Fewer are clearer as curves."""


def blocks(results: Results) -> list[Block]:
    keys = results.keys
    attack_keys = [key for key in keys if key.startswith("attacker")]
    defense_keys = [key for key in keys if key.startswith(("defense", "aggregator", "server"))]
    # Cases that change the problem get a heatmap each.
    cases = results.manifest.scenario.get("cases") or {}
    if "case" in keys and not any(key.startswith(PANEL_KEYS) for case in cases.values() for key in case or ()):
        defense_keys.insert(0, "case")
    attacks = [key for key in attack_keys if key in ("attacker", "attacker.attack", "attacker.attack.name")]
    if not attacks or not defense_keys or results.runs[attacks[0]].nunique() < FEWEST:
        return []
    runs = results.runs.assign(attack_=_names(results.runs[attack_keys]), defense_=_names(results.runs[defense_keys]))
    if runs["defense_"].nunique() < FEWEST:
        return []
    found = []
    problems = list(groups(runs, [key for key in keys if key not in (*attack_keys, *defense_keys)]))
    for number, (point, rows) in enumerate(problems[:MOST_PANELS], 1):
        where = f": {label(point)}" if point else ""
        clean = f" Clean training gives {rows['clean_accuracy'].mean():.3f}." if "clean_accuracy" in rows else ""
        text = f"Test accuracy, the mean of {rows['seed'].nunique()} seeds.{clean}"
        found.append(
            Block(
                f"arena-{number}",
                f"Attacks and defenses{where}",
                text,
                partial(_draw, rows=rows, title=describe(point)),
            )
        )
        text = "Each defense under the attack that hurts it most, as mean ± SD. Cost is all rows trained, as a "
        text += "multiple of the cheapest defense's: the mean over the attacks, and the most under any."
        text += " Backdoor is the highest success of any." * ("backdoor_success" in rows)
        found.append(Block(f"worst-{number}", f"Worst cases{where}", text, table=_worst_cases(rows)))
    return found


def _names(settings: pd.DataFrame) -> list[str]:
    names = [label(dict(zip(settings, row, strict=True))) for row in settings.to_numpy(object)]  # type: ignore[arg-type]
    return ["no attacker" if name == "count=0" else re.sub(r"attack(\.name=|=|\.)", "", name) for name in names]


def _grid(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    return rows.pivot_table(metric, "attack_", "defense_", sort=False)


def _worst_cases(rows: pd.DataFrame) -> pd.DataFrame:
    accuracy, cost = _grid(rows, "accuracy"), _grid(rows, "total_rows")
    cost /= cost.mean().min()
    lines = []
    for defense in accuracy.min().sort_values(ascending=False, kind="stable").index:
        worst, own = accuracy[defense].idxmin(), rows[rows["defense_"] == defense]
        scores = own.loc[own["attack_"] == worst, "accuracy"]
        line = {"defense": defense, "worst": mean_and_sd(scores, scores), "under": worst}
        line["next worst"] = f"{accuracy[defense].nsmallest(2).iloc[-1]:.3f}"
        line["mean"] = f"{accuracy[defense].mean():.3f}"
        if "backdoor_success" in own and own["backdoor_success"].notna().any():
            line["backdoor"] = f"{own.groupby('attack_')['backdoor_success'].mean().max():.3f}"
        lines.append(line | {"cost": f"{cost[defense].mean():.1f}×, up to {cost[defense].max():.1f}×"})
    return pd.DataFrame(lines)


def _draw(figure: Figure, rows: pd.DataFrame, title: str) -> None:
    grid, cost = _grid(rows, "accuracy"), _grid(rows, "total_rows").mean()
    grid.loc["worst case"] = grid.min()
    figure.set_size_inches(1.3 + 0.075 * grid.index.str.len().max() + 0.5 * grid.shape[1], 1.9 + 0.27 * len(grid))
    axes = figure.add_subplot(title=title)
    image = axes.imshow(grid, cmap="viridis", vmin=0, vmax=1, aspect="auto")
    for (down, across), value in np.ndenumerate(grid.to_numpy()):
        ink = "black" if value > 0.6 else "white"
        axes.text(across, down, "" if np.isnan(value) else f"{value:.2f}", color=ink, size=8, ha="center", va="center")
    for across, multiple in enumerate(cost / cost.min()):
        axes.text(across, len(grid), f"{multiple:.1f}×", size=8, ha="center", va="center")
    axes.axhline(len(grid) - 1.5, color="white", linewidth=3)
    axes.set_xticks(range(grid.shape[1]), grid.columns, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(grid) + 1), [*grid.index, "cost"])
    axes.set_ylim(len(grid) + 0.5, -0.5)
    axes.grid(visible=False)
    figure.colorbar(image, label="Test accuracy", aspect=40, pad=0.02)
