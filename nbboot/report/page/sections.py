"""The page, from top to bottom: pieces of HTML and charts."""

from collections.abc import Iterator
from dataclasses import dataclass

from nbboot.charts.figure import Figure
from nbboot.report.page import fragments
from nbboot.topics import catalog, findings, parts_of, provenance
from nbboot.topics.privacy.view import public
from nbboot.topics.protocol import Page, Plot
from nbboot.topics.reading import Result

MOST_MAILED = 3


@dataclass(frozen=True)
class Picture:
    figure: Figure
    mail: bool


def pieces(source: Result) -> Iterator[str | Picture]:
    result = public(source)
    pages: list[Page] = [module.PAGE for module in parts_of(result.kind, "page")]
    tiles = [tile for page in pages for tile in page.tiles(result)]
    yield fragments.verdict(findings.paragraphs(result), tiles)
    yield fragments.cautions(findings.cautions(result))
    mailed = 0
    for block in (block for page in pages for block in page.section(result) if block):
        if not isinstance(block, Plot):
            yield fragments.block(block)
        elif block.kind in catalog.kinds(result):
            first, *others = catalog.figures(result, block.kind)
            mailed += block.mail
            yield Picture(first, block.mail and mailed <= MOST_MAILED)
            yield from (Picture(other, mail=False) for other in others)
    yield fragments.methods(
        findings.methods(result),
        findings.references(result),
        provenance.record(result),
        provenance.command(result),
    )
