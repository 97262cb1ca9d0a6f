"""The report of `kind: u3dal`."""

from twinloop.methods.reporting import applied
from twinloop.methods.u3dal.report import figures, paper
from twinloop.results.blocks import Block
from twinloop.results.tables import Results


def blocks(results: Results) -> list[Block]:
    return [
        *applied(results, "applied.csv", "each with its prediction, its scores and its flags"),
        figures.found(results),
        *paper.ranking(results),
        *figures.curves(results),
        figures.plane(results),
        paper.quadrants(results),
        *figures.gallery(results),
        paper.accuracy(results),
        *paper.grids(results),
        *paper.detectors(results),
    ]
