"""Writing the report: one self-contained page, its figures as PNG and PDF, and its table as LaTeX."""

import io
import json
import warnings
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from twinloop import atomic
from twinloop.results.blocks import Block
from twinloop.results.tables import Results
from twinloop.results.text import to_latex

DPI = 160
MOST_TABLE_ROWS = 500
DRAWN = ".drawn.json"
"""Lists the figures that we wrote, so that we can replace them and leave the user's own."""

STYLE: Any = {
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,
    # A dollar sign in a user's text is a dollar sign.
    "text.parse_math": False,
}


def remove(folder: Path) -> None:
    """Delete an earlier report, which would no longer match the tables."""
    drawn = folder / "figures" / DRAWN
    figures = [drawn.with_name(name) for name in json.loads(drawn.read_bytes())] if drawn.exists() else []
    for path in (folder / "report.html", folder / "table.tex", *figures, drawn):
        path.unlink(missing_ok=True)


def write(results: Results, blocks: Sequence[Block], metrics: Sequence[str]) -> None:
    figures = results.folder / "figures"
    names = [f"{block.name}.{suffix}" for block in blocks if block.draw for suffix in ("png", "pdf")]
    atomic.write(figures / DRAWN, json.dumps(names))
    images = {block.name: _draw(block, figures) for block in blocks if block.draw}
    latex = ""
    if results.records:
        summary = results.summary(metrics)
        atomic.write(results.folder / "table.tex", latex := to_latex(summary, len(results.keys)))
        text = "The mean ± standard deviation over the seeds. Also in table.tex; runs.csv has every run and column."
        blocks = [*blocks, Block("table", "Results", text, table=summary)]
    if results.overview.nodes:
        blocks = [*blocks, _nodes(results)]
    page = render(
        "report.html.j2",
        results=results,
        blocks=blocks,
        images=images,
        latex=latex,
        most_rows=MOST_TABLE_ROWS,
        data=list(results.overview.data.values()),
        settings=json.dumps(results.manifest.first_point, indent=2, ensure_ascii=False),
    )
    atomic.write(results.folder / "report.html", page)


def render(template: str, **values: object) -> str:
    from jinja2 import Environment, PackageLoader

    return (
        Environment(loader=PackageLoader("twinloop.results", "."), autoescape=True)
        .get_template(template)
        .render(values)
    )


def _nodes(results: Results) -> Block:
    text = (
        "What each node of the cluster did. A server call plays a stretch of rounds, a worker call trains or scores "
        "for the workers of one actor, and a task is one piece of another method. Seconds are those of worker calls "
        "and tasks. Work that a crash undid is left out."
    )
    table = results.nodes.round(1).map(lambda cell: cell if isinstance(cell, str) else f"{cell:,}")
    return Block("nodes", "Nodes", text, table=table)


def _draw(block: Block, folder: Path) -> dict[str, Any]:
    from matplotlib import style
    from matplotlib.figure import Figure

    assert block.draw
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        block.draw(figure := Figure(layout="constrained"))
        figure.savefig(png := io.BytesIO(), format="png", dpi=DPI)
        # The layout is settled, and working it out is half the cost of saving.
        figure.set_layout_engine("none")
        figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    atomic.write(folder / f"{block.name}.png", png.getvalue())
    atomic.write(folder / f"{block.name}.pdf", pdf.getvalue())
    return {"png": b64encode(png.getvalue()).decode(), "width": round(figure.get_figwidth() * 105)}
