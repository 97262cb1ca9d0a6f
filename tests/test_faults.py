"""Faults that need no Ray. tests/ray/ has those of processes and nodes, and test_commands.py those of folders."""

import errno
import json
import os
import re
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

import twinloop
from twinloop import host, lanes
from twinloop.backend import Inline, Resources
from twinloop.dml.config import Config
from twinloop.layout import Node, lay_out
from twinloop.results import checkpoint, tables
from twinloop.results.record import Outcome

SMALL = (
    "kind: dml\ndata: {name: synthetic, rows: 300}\nrepeats: 3\nworkers: {count: 6}\nsweep: {attacker.count: [0, 2]}"
)
RUN = "run s.yaml --backend inline --out out"
GB = 10**9


@pytest.fixture(autouse=True)
def scenario(scratch):
    Path("s.yaml").write_text(SMALL)


def quick(out="out", **options):
    return twinloop.run("s.yaml", out, backend="inline", report=False, **options)


def timeless(results):
    return results.runs.drop(columns="seconds")


@pytest.mark.parametrize("side_by_side", [1, 3])
def test_a_full_disk_ends_the_command_and_spares_the_finished_runs(cli, monkeypatch, side_by_side):
    real = Path.open

    def filling(path, mode="r", *args, **kwargs):
        file = real(path, mode, *args, **kwargs)
        if mode == "wb" and len(list(Path("out").glob("runs/*.json"))) >= 2:
            with file:
                file.write(b'{"rows": [')
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return file

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", filling)
        patch.setattr(Inline, "lanes", side_by_side)
        result = cli(RUN)
    assert result.exit_code == 1
    assert re.search(r"Cannot write out/runs/\w+\.json: No space left on device\. Finished runs", result.stderr)
    whole = [json.loads(path.read_text()) for path in Path("out/runs").iterdir()]
    assert 2 <= len(whole) == quick().resumed < 6
    pd.testing.assert_frame_equal(timeless(quick()), timeless(quick("undisturbed")))


@pytest.mark.parametrize("kept", [0, 5, 300])
def test_a_manifest_that_is_cut_short_loses_no_run(kept):
    quick()
    os.truncate("out/resolved.json", kept)
    Path("out/runs/.0a.json.77.twinloop-partial").write_text("{")
    assert quick().resumed == 6
    assert len(list(Path("out/runs").iterdir())) == 6


def test_a_file_of_the_users_with_the_manifests_name_is_left_alone():
    Path("out").mkdir()
    Path("out/resolved.json").write_text('{"mine": 1}')
    with pytest.raises(twinloop.InputError, match="not twinloop's"):
        quick()
    assert Path("out/resolved.json").read_text() == '{"mine": 1}'


def test_a_checkpoint_is_taken_when_due_and_read_only_if_whole(monkeypatch):
    file = checkpoint.CheckpointFile(Path("state"))
    file.save(lambda: 1 / 0)
    assert file.load() is None
    later = time.monotonic() + checkpoint.LEAST_SECONDS
    monkeypatch.setattr(checkpoint.time, "monotonic", lambda: later)
    file.save(lambda: b"round 7")
    file.save(lambda: b"round 8")
    assert file.load() == b"round 7"
    os.truncate("state", 35)
    assert file.load() is None


def test_code_that_exits_fails_its_own_point_only(monkeypatch):
    real = Config.run
    monkeypatch.setattr(Config, "run", lambda self, context: real(self, context) if self.seed else exit(3))
    with pytest.raises(twinloop.RunError, match="seed=0: SystemExit: 3"):
        quick()
    assert twinloop.load("out").runs.seed.tolist() == [1, 2, 1, 2]


def test_a_hang_in_this_process_is_named(cli, monkeypatch):
    Path("mine.py").write_text(
        "import time, twinloop\nclass Stuck(twinloop.Aggregator):\n"
        "    def aggregate(self, updates, view):\n        time.sleep(1)\n        return updates[0]\n"
    )
    monkeypatch.setattr(lanes, "PATIENCE", 0.2)
    err = cli(f"{RUN} --set aggregator=mine.py:Stuck --set defense=none --shard 1/6").stderr
    assert re.search(r"attacker.count=0, seed=0 has not advanced for \d s: at .*mine.py, line 4, in aggregate", err)


@pytest.mark.parametrize("indices", [(1, 2, 3, 4), (0, 1, 2, 3)])
def test_shards_merge_into_the_whole_sweep(cli, monkeypatch, indices):
    monkeypatch.setattr(Config, "report", lambda results: [])
    shards = [quick(None, shard=f"{index}/4") for index in indices]
    assert sorted(len(shard.runs) for shard in shards) == [1, 1, 2, 2]
    assert "This is shard 1/4" in twinloop.load("results/s-1-of-4").warnings()[-1]
    folders = [str(shard.folder) for shard in shards]
    assert "add the missing shards" in cli(f"report {' '.join(folders[1:])} --out part").stdout
    assert "not stored" not in cli(f"report {' '.join(folders)} --out all").stdout
    pd.testing.assert_frame_equal(timeless(twinloop.load("all")), timeless(quick()))


def test_a_shard_with_no_runs_is_no_error(cli):
    assert cli(f"{RUN} --shard 9/9").exit_code == 0
    assert not Path("out/runs").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{RUN} --shard 5/4", "with I from 1 to N"),
        (f"{RUN} --shard 1/0", "with I from 1 to N"),
        (f"{RUN} --shard half", "with I from 1 to N"),
        (f"{RUN} --set workers.count=100001", "100000"),
        (f"{RUN} --set repeats=500001", "the limit is 1,000,000"),
        (f"{RUN} --set 'seed={'- ' * 5000}'", "nested too deeply"),
        ("run s.yaml --out out --actors-per-gpu 0", "from 1 to 100"),
        ("node", "either --head"),
    ],
    ids=lambda value: value[-24:],
)
def test_what_is_beyond_a_limit_is_refused_at_once(cli, line, message):
    result = cli(line)
    assert (result.exit_code, Path("out").exists()) == (2, False)
    assert message in result.stderr


def test_a_run_that_cannot_fit_is_refused_with_its_estimate(cli, monkeypatch):
    monkeypatch.setattr("twinloop.layout.available_memory", lambda: 8 * GB)
    many = cli("check s.yaml --set workers.count=100 --actors per-worker")
    assert many.exit_code == 2
    assert "10.4 GB for 100 worker actors and Ray), and this machine allows 8.0 GB. Lower --actors." in many.stderr
    monkeypatch.setattr(Config, "memory", lambda self, dataset: 50 * GB * self.attacker.count)
    large = cli(RUN)
    assert (large.exit_code, Path("out").exists()) == (2, False)
    assert "(100.0 GB for one run" in large.stderr
    assert Config.memory_advice in large.stderr


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/memory.max": "500000000", "job/step/memory.max": "max"}),
        (
            "3:cpu,cpuacct:/job\n2:memory:/job",
            {
                "cpu,cpuacct/job/cpu.cfs_quota_us": "250000",
                "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
                "cpu,cpuacct/cpu.cfs_quota_us": "-1",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "500000000",
            },
        ),
    ],
)
def test_the_limits_of_a_container_or_a_job_are_found(monkeypatch, membership, files):
    for name, text in {**files, "membership": membership}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.setattr(host, "CGROUPS", Path())
    monkeypatch.setattr(host, "MEMBERSHIP", Path("membership"))
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    assert (host.available_cores(), host.available_memory()) == (3, 500_000_000)


def test_a_memory_cap_lowers_the_actors_and_the_runs_in_flight(cli, monkeypatch):
    monkeypatch.setattr("twinloop.layout.available_cores", lambda: 64)
    monkeypatch.setattr("twinloop.layout.available_memory", lambda: 3 * GB)
    assert "3 worker actors playing 6 workers" in cli("check s.yaml").stdout
    # Of 8 GB, Ray takes 0.4 and four actors 1.6.
    lanes = [lay_out(Resources(workers=9, memory=gb * GB), [Node("a", 4, 8 * GB)]).lanes for gb in (0, 2, 4, 7)]
    assert lanes == [5, 3, 1, 1]


@given(st.lists(st.integers(1, 8), min_size=1, max_size=5), st.integers(1, 50))
def test_actors_spread_over_the_nodes_and_never_outnumber_the_cores(cores, workers):
    nodes = [Node(str(number), count, 64 * GB) for number, count in enumerate(cores)]
    actors = lay_out(Resources(workers=workers), nodes).actors
    assert len(actors) == min(workers, sum(cores))
    assert len(set(actors)) == min(workers, len(nodes))
    assert all(actors.count(node) <= node.cores for node in nodes)


def test_actors_that_use_a_gpu_are_capped_with_the_server_counted():
    plain, single, double = Node("plain", 32, 99 * GB), Node("single", 32, 64 * GB, 1), Node("double", 32, 32 * GB, 2)
    wanted = Resources(workers=100, gpu=True, actors_per_gpu=3)
    layout = lay_out(wanted, [plain, single, double])
    assert (layout.server, layout.gpu_share) == (single, 0.3333)
    assert [layout.actors.count(node) for node in (plain, single, double)] == [0, 2, 6]
    assert lay_out(wanted, [plain]).gpu_share == lay_out(replace(wanted, gpu=False), [single]).gpu_share == 0
    with pytest.raises(twinloop.InputError, match="raise --actors-per-gpu"):
        lay_out(replace(wanted, actors=3), [single])


def test_a_sweeps_records_are_never_all_in_memory(monkeypatch):
    def bulky(self, context):
        return Outcome(rows=[{"accuracy": 1.0}], details={"padding": "x" * 1_000_000})

    monkeypatch.setattr(Config, "run", bulky)
    quick("imports")
    tracemalloc.start()
    try:
        assert len(quick(overrides={"repeats": 25}).runs) == 50
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_tables_do_not_depend_on_the_size_of_their_pieces(monkeypatch):
    def ragged(self, context):
        rows = [{"accuracy": 0.5, "rate": 0.25 if self.seed else None, "word": "é" if self.seed == 1 else None}]
        return Outcome(rows=[{**row, "seconds": 1.0, **({"late": 3} if self.seed == 2 else {})} for row in rows])

    monkeypatch.setattr(Config, "run", ragged)
    whole = quick("whole").runs
    monkeypatch.setattr(tables, "PIECE_ROWS", 1)
    pd.testing.assert_frame_equal(quick("pieces").runs, whole)
    assert Path("pieces/runs.csv").read_bytes() == Path("whole/runs.csv").read_bytes()


class Bomb:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_data_that_holds_a_pickle_is_refused_unread(cli):
    np.savez("rows.npz", x=np.array([Bomb()] * 50), y=np.arange(50) % 2)
    Path("s.yaml").write_text("kind: dml\ndata: {path: rows.npz}")
    assert (cli(RUN).exit_code, Path("unpickled").exists()) == (2, False)


def test_the_compose_file_publishes_no_port_and_has_no_secret_of_its_own():
    root = Path(__file__).parents[1]
    services = YAML(typ="safe").load(root / "docker-compose.yml")["services"]
    assert set(services) == {"head", "worker", "runner"}
    for service in services.values():
        assert not {"ports", "network_mode", "user"} & set(service)
        assert service["environment"]["RAY_AUTH_TOKEN"].startswith("${RAY_AUTH_TOKEN:?")
    assert re.findall("^USER (.*)", (root / "workers/Dockerfile").read_text(), re.MULTILINE) == ["twinloop"]
