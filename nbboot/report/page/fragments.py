"""Pieces of HTML, from the macros in templates/report/fragments.html.j2. All text is escaped."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from nbboot.report.resources import resource
from nbboot.results.caution import Caution
from nbboot.topics.protocol import Folded, Heading, Table, Tile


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


def block(part: str | Heading | Table | Folded) -> str:
    if isinstance(part, Heading):
        return str(_macros().heading(part))
    if isinstance(part, Table):
        return str(_macros().table(part))
    if isinstance(part, Folded):
        return str(_macros().folded(part))
    return str(_macros().paragraph(part))


def methods(text: str, references: Sequence[str], record: Mapping[str, str], command: str) -> str:
    return str(_macros().methods(text, references, record, command))
