"""The page, from top to bottom: pieces of HTML and charts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nbboot.charts.figure import Figure
from nbboot.present import findings
from nbboot.present.privacy import public
from nbboot.present.result import Result
from nbboot.present.topic import Folded, Heading, Plot, Table
from nbboot.report.resources import templates

MOST_MAILED = 3
_MACROS = {Heading: "heading", Table: "table", Folded: "folded"}


@dataclass(frozen=True)
class Picture:
    figure: Figure
    mail: bool


def fragment(macro: str, *values: Any) -> str:
    """The markup that a macro of `fragments.html.j2` makes of these values."""
    return str(getattr(templates().get_template("report/fragments.html.j2").module, macro)(*values))


def pieces(source: Result) -> Iterator[str | Picture]:
    result = public(source)
    pages = findings.topics(result)
    tiles = [tile for page in pages for tile in page.tiles(result)]
    yield fragment("verdict", findings.paragraphs(result), tiles)
    yield fragment("cautions", findings.cautions(result))
    mailed = 0
    for block in (block for page in pages for block in page.section(result) if block):
        if not isinstance(block, Plot):
            yield fragment(_MACROS.get(type(block), "paragraph"), block)
        elif block.kind in findings.kinds(result):
            first, *others = findings.figures(result, block.kind)
            mailed += block.mail
            yield Picture(first, block.mail and mailed <= MOST_MAILED)
            yield from (Picture(other, mail=False) for other in others)
    yield fragment(
        "methods",
        findings.methods(result),
        findings.references(result),
        findings.provenance(result),
        findings.command(result),
    )
