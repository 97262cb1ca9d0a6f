"""A report in a real browser, wide and narrow."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import twinloop

HOSTILE = "<img src=x onerror=alert(1)> $a_b$"
PROBE = """<iframe src="out/report.html" width="1200"></iframe><iframe src="out/report.html" width="360"></iframe>
<script>onload = () => { document.body.textContent = JSON.stringify([0, 1].map(n => frames[n].document).map(page => ({
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  images: [...page.images].map(image => image.naturalWidth > 0 && image.width > 0),
  dead_links: [...page.links].filter(link => !page.getElementById(link.hash.slice(1))).length,
  named: [...page.querySelectorAll("td")].filter(cell => cell.textContent.startsWith("<img src=x")).length,
}))) }</script>"""


def test_a_report_fits_shows_its_figures_and_keeps_text_as_text():
    # A browser calls its makers when it starts, so it gets no network.
    isolate = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    if not shutil.which("chromium") or subprocess.run([*isolate, "true"], capture_output=True).returncode:
        assert not os.environ.get("CI"), "CI must have chromium and network namespaces."
        pytest.skip("needs chromium and network namespaces")
    cases = {HOSTILE: {"defense": "traced"}, "bare": {"defense": "none"}}
    twinloop.run({"kind": "dml", "data": "digits", "attacker": {"count": 4}, "cases": cases}, "out", backend="inline")
    Path("probe.html").write_text(PROBE)
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--allow-file-access-from-files",
        "--user-data-dir=profile",
    ]
    command = [*isolate, "chromium", *options, "--dump-dom", Path("probe.html").absolute().as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    figures = len(list(Path("out/figures").glob("*.png")))
    expected = {"overflow": 0, "images": [True] * figures, "dead_links": 0, "named": 1}
    assert figures >= 4
    assert json.loads(re.search(r"\[\{.*\}\]", shown).group()) == [expected, expected]
