"""How often a stealthy pair escapes the audits of `traced`: the formula beside real runs."""

from tempfile import TemporaryDirectory

import twinloop

WORKERS, ROUNDS, SEEDS = 20, 50, 200
SCENARIO = {
    "kind": "dml",
    "repeats": SEEDS,
    "data": {"name": "synthetic", "rows": 500, "features": 4},
    "training": {"rounds": ROUNDS, "local_steps": 1},
    "workers": {"count": WORKERS},
    "attacker": {"count": 2, "timing": "stealth"},
    "clean_reference": False,
    "sweep": {"server.budget": [0.1, 0.2, 0.5]},
}

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        table = twinloop.run(SCENARIO, folder, backend="inline", report=False).runs
    print("| Budget | Formula | Simulation |\n|---|---|---|")
    for budget, runs in table.groupby("server.budget"):
        escaped = runs["convicted"] == 0
        formula = (1 - 2 / (WORKERS - 1) * budget) ** ROUNDS
        print(f"| {budget} | {formula:.3f} | {escaped.mean():.3f} ± {1.96 * escaped.sem():.3f} |")
