"""Each kind from end to end, small and large, through the command line and Python; and the commands that must be quick.

The command starts Ray, reads the data, does one seed and draws the report. The Python call is the same from a new
process, on the inline backend and with no report, so it shows the method's own cost on one core.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from scale import watch

ESTIMATE = {"kind": "intrinsic-dimension", "methods": "auto"}
SELECT = {"kind": "robusta", "methods": "refined"}
DEFEND = {"kind": "dml", "model": "mlp", "training": {"rounds": 10, "epochs": 1}, "attacker": {"count": 6}}
SCENARIOS = [
    {**DEFEND, "data": "digits"},
    {**DEFEND, "data": "fashion-mnist"},
    {"kind": "mlprior", "data": "breast-cancer"},
    {"kind": "mlprior", "data": "adult"},
    {"kind": "decision", "data": "breast-cancer"},
    {"kind": "decision", "data": "phishing"},
    {**ESTIMATE, "data": "manifold-4"},
    {**ESTIMATE, "data": "fashion-mnist"},
    {**SELECT, "data": "breast-cancer"},
    {**SELECT, "data": "spambase"},
    {"kind": "u3dal", "data": "digits"},
    {"kind": "u3dal", "data": "fashion-mnist"},
]
CALL = "import json, sys, twinloop; twinloop.run(json.loads(sys.argv[1]), sys.argv[2], backend='inline', report=False)"


def seconds(*arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def main():
    print("| Command | Seconds |\n|---|---|")
    for line in ("--help", "check basic-dml", "check traced", "check u3dal", "check mlprior", "check decision"):
        print(
            f"| `twinloop {line}` | {min(seconds('-m', 'twinloop', *line.split()) for _ in range(3)):.2f} |", flush=True
        )
    print("\n| Kind | Data | Command, s | Its peak memory, GB | `report` again, s | Python, s |\n" + "|---" * 6 + "|")
    for scenario in SCENARIOS:
        with TemporaryDirectory() as folder:
            samples = list(watch(scenario, Path(folder), 0.5))
            cells = [samples[-1].seconds, max(sample.all_mb for sample in samples) / 1000]
            cells += [seconds("-m", "twinloop", "report", Path(folder, "out"))]
            cells += [seconds("-c", CALL, json.dumps(scenario), Path(folder, "python"))]
        print(
            f"| {scenario['kind']} | {scenario['data']} | {' | '.join(f'{cell:.1f}' for cell in cells)} |", flush=True
        )


if __name__ == "__main__":
    main()
