import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_source_file_and_scenario(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info" not in name}
    expected = {f"twinloop/{path.relative_to(ROOT).as_posix()}" for path in (ROOT / "scenarios").rglob("*.yaml")}
    for root in (ROOT / "simulator", ROOT / "workers"):
        files = (path for path in root.rglob("*") if path.suffix in (".py", ".j2", ".typed"))
        expected |= {path.relative_to(root).as_posix() for path in files}
    assert shipped == expected
