"""The docs' examples run, page by page and in order, and their links lead somewhere."""

import re
import runpy
import shlex
import sys
from contextlib import nullcontext
from pathlib import Path
from types import ModuleType

import pytest

import twinloop
from twinloop.backend import Inline

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def examples(page):
    return [block for block in BLOCK.findall(page.read_text()) if block[0] == "python" or block[1]]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
def test_examples_run(page, cli, monkeypatch):
    """A block with a title is a file, and on a page that has files, the shell commands that name one are run too."""
    monkeypatch.setattr("twinloop.runner.open_backend", lambda resources: nullcontext(Inline()))
    monkeypatch.setattr("twinloop.results.page.DPI", 20)
    # As in a notebook, whose main module has no file.
    monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))
    for language, title, code in BLOCK.findall(page.read_text()):
        if title:
            Path(title).write_text(code)
        elif language == "python":
            exec(compile(code, page.name, "exec"), vars(main))
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith("python -c"):
                exec(shlex.split(line)[2], {})
            elif line.startswith("twinloop") and any(file.name in line.split() for file in Path().glob("*.yaml")):
                result = cli(line.removeprefix("twinloop"))
                assert result.exit_code == 0, result.output
    if page.stem == "extending":
        runs = twinloop.load("results/mine").runs.set_index(["defense", "attacker.attack.strength"])
        assert runs.accuracy["none", 10] < 0.2 < runs.accuracy["traced", 10] == runs.clean_accuracy["traced", 10]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_the_reference_is_up_to_date():
    """If not, run `make docs`."""
    for name, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text() == text
