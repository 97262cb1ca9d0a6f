"""Memory and time at scale, on Ray.

    python benchmarks/scale.py workers   peak memory of 1,000 workers on Fashion-MNIST with `traced`
    python benchmarks/scale.py sweep     memory and time per run over 5,000 tiny runs
    python benchmarks/scale.py growth    time with ten times the rows, the workers or the rounds

Memory is the proportional set size of the command and every process below it, so shared pages count once.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from twinloop.backend import Resources
from twinloop.plan import make_plan
from twinloop.runner import Runner
from twinloop.scenario.document import override


class Sample(NamedTuple):
    seconds: float
    cpu_seconds: float
    stored: int
    command_mb: float
    all_mb: float


def watch(scenario: dict, folder: Path, every: float) -> Iterator[Sample]:
    """Run the command as a user would, with its report, and sample it until it ends."""
    (folder / "s.yaml").write_text(json.dumps(scenario))
    arguments = [sys.executable, "-m", "twinloop", "run", folder / "s.yaml", "--out", folder / "out"]
    started, cpu = time.perf_counter(), {}
    command = psutil.Popen(arguments, stdout=subprocess.DEVNULL)
    while command.poll() is None:
        sizes = []
        with suppress(psutil.Error):
            for process in [command, *command.children(recursive=True)]:
                with suppress(psutil.Error):
                    sizes.append(process.memory_full_info().pss / 1e6)
                    cpu[process.pid] = sum(process.cpu_times()[:2])
        stored = len(os.listdir(runs)) if (runs := folder / "out" / "runs").exists() else 0  # noqa: PTH208
        if sizes:
            yield Sample(time.perf_counter() - started, sum(cpu.values()), stored, sizes[0], sum(sizes))
        time.sleep(every)
    assert command.returncode == 0


def cpu_seconds(name: str = "") -> float:
    """Of this process and those below it, or of those among them whose name starts so."""
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:2]) for process in family if process.name().startswith(name))


def workers(folder: Path, args: argparse.Namespace) -> None:
    print("| model | peak memory | seconds | CPU seconds |\n|---|---|---|---|")
    for model in args.models:
        scenario = {
            "kind": "dml",
            "data": "fashion-mnist",
            "model": model,
            "training": {"rounds": 3},
            "workers": {"count": 1000},
            "attacker": {"count": 200},
            "defense": "traced",
        }
        samples = list(watch(scenario, folder, 0.2))
        peak = max(sample.all_mb for sample in samples) / 1000
        print(f"| {model} | {peak:.2f} GB | {samples[-1].seconds:.1f} | {samples[-1].cpu_seconds:.1f} |", flush=True)


def sweep(folder: Path, args: argparse.Namespace) -> None:
    """The runs do next to nothing, so their whole time is an upper bound on the overhead."""
    scenario = {
        "kind": "dml",
        "data": {"name": "synthetic", "rows": 100, "features": 4},
        "repeats": args.runs // 10,
        "training": {"epochs": 1},
        "workers": {"count": 4},
        "defense": "none",
        "clean_reference": False,
        "sweep": {"training.learning_rate": [step / 20 for step in range(1, 11)]},
    }
    samples = list(watch(scenario, folder, 0.5))
    during = [sample for sample in samples if 0 < sample.stored < args.runs]
    print("| runs stored | the command | all processes |\n|---|---|---|")
    for share in (0.1, 0.25, 0.5, 0.75, 1):
        sample = min(during, key=lambda sample: abs(sample.stored - share * args.runs))
        print(f"| {sample.stored:,} | {sample.command_mb:.0f} MB | {sample.all_mb:.0f} MB |")
    print(f"Peak of the command, which comes with the report: {max(sample.command_mb for sample in samples):.0f} MB")
    first, last, end = during[0], during[-1], samples[-1]
    runs = last.stored - first.stored
    print(
        f"Per run: {1000 * (last.seconds - first.seconds) / runs:.1f} ms, with "
        f"{1000 * (last.cpu_seconds - first.cpu_seconds) / runs:.1f} ms of CPU. With the plan, Ray's start and the "
        f"report: {1000 * end.seconds / args.runs:.1f} ms, with {1000 * end.cpu_seconds / args.runs:.1f} ms of CPU."
    )


def growth(folder: Path, args: argparse.Namespace) -> None:
    """The time of the run alone, with Ray and its actors already up."""
    base = {
        "kind": "dml",
        "data": {"name": "synthetic", "rows": 50_000, "features": 100},
        "training": {"rounds": 10, "epochs": 1},
        "workers": {"count": 50},
        "attacker": {"count": 10},
        "defense": args.defense,
        "clean_reference": False,
    }
    changes = {
        "warm-up": ["training.rounds=1"],
        "base": [],
        "10 × rows": ["data.rows=500000"],
        "10 × workers": ["workers.count=500", "attacker.count=100"],
        "10 × rounds": ["training.rounds=100"],
    }
    seconds, cpu = {}, {}
    with Runner(Resources()) as runner:
        for name, settings in changes.items():
            plan = make_plan(base, [override(setting) for setting in settings])
            started, used = time.perf_counter(), cpu_seconds()
            assert not runner.execute(plan, folder / name, share=False, report=False).manifest.failures
            seconds[name], cpu[name] = time.perf_counter() - started, cpu_seconds() - used
    print("| change | seconds | times the base | CPU seconds | times the base |\n|---|---|---|---|---|")
    for name in list(changes)[1:]:
        print(f"| {name} |", *(f"{of[name]:.2f} | {of[name] / of['base']:.1f} |" for of in (seconds, cpu)))


def main() -> None:
    benchmarks = {benchmark.__name__: benchmark for benchmark in (workers, sweep, growth)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--models", nargs="+", default=["logistic", "mlp"], help="for workers")
    parser.add_argument("--runs", type=int, default=5000, help="for sweep")
    parser.add_argument("--defense", default="traced", help="for growth")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        benchmarks[args.benchmark](Path(folder), args)


if __name__ == "__main__":
    main()
