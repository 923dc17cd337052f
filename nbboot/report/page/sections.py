"""The page, from top to bottom: pieces of HTML and charts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from nbboot.charts.figure import Figure
from nbboot.present import findings
from nbboot.present.privacy import public
from nbboot.present.result import Result
from nbboot.present.topic import Folded, Heading, Plot, Table, Tile
from nbboot.report.resources import resource
from nbboot.results.caution import Caution
from nbboot.words.messages import Finding


@cache
def _macros() -> Any:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resource("templates") / "report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template("fragments.html.j2").module


def without_maths(markup: str) -> str:
    """Jupyter would otherwise typeset whatever lies between two dollar signs."""
    return str(_macros().without_maths(Markup(markup)))


def header(title: str, subtitle: str) -> str:
    return str(_macros().header(title, subtitle))


def verdict(paragraphs: Sequence[str], tiles: Sequence[Tile]) -> str:
    return str(_macros().verdict(paragraphs, tiles))


def cautions(found: Sequence[Caution]) -> str:
    return str(_macros().cautions(found))


def note(text: str) -> str:
    return str(_macros().note(text))


def _block(part: str | Finding | Heading | Table | Folded) -> str:
    if isinstance(part, Heading):
        return str(_macros().heading(part))
    if isinstance(part, Table):
        return str(_macros().table(part))
    if isinstance(part, Folded):
        return str(_macros().folded(part))
    return str(_macros().paragraph(part))


def methods(text: str, references: Sequence[str], record: Mapping[str, str], command: str) -> str:
    return str(_macros().methods(text, references, record, command))


MOST_MAILED = 3


@dataclass(frozen=True)
class Picture:
    figure: Figure
    mail: bool


def pieces(source: Result) -> Iterator[str | Picture]:
    result = public(source)
    pages = findings.topics(result)
    tiles = [tile for page in pages for tile in page.tiles(result)]
    yield verdict(findings.paragraphs(result), tiles)
    yield cautions(findings.cautions(result))
    mailed = 0
    for block in (block for page in pages for block in page.section(result) if block):
        if not isinstance(block, Plot):
            yield _block(block)
        elif block.kind in findings.kinds(result):
            first, *others = findings.figures(result, block.kind)
            mailed += block.mail
            yield Picture(first, block.mail and mailed <= MOST_MAILED)
            yield from (Picture(other, mail=False) for other in others)
    yield methods(
        findings.methods(result),
        findings.references(result),
        findings.provenance(result),
        findings.command(result),
    )
