"""Pieces of HTML, from the macros in templates/report/fragments.html.j2. All text is escaped."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from nbboot.report.resources import resource
from nbboot.results.caution import Caution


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


def verdict(paragraphs: Sequence[str], tiles: Sequence[tuple[str, str, str]]) -> str:
    """Each tile is a label, a figure and a line under it."""
    return str(_macros().verdict(paragraphs, tiles))


def cautions(found: Sequence[Caution]) -> str:
    return str(_macros().cautions(found))


def heading(anchor: str, text: str, *paragraphs: str) -> str:
    return str(_macros().heading(anchor, text, paragraphs))


def paragraph(text: str) -> str:
    return str(_macros().paragraph(text))


def note(text: str) -> str:
    return str(_macros().note(text))


def table(
    caption: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[str]],
    notes: Iterable[str] = (),
    *,
    marked: int | None = None,
) -> str:
    """Each row's first cell is its heading; `marked` is the row to stress."""
    return str(_macros().table(caption, columns, list(rows), list(notes), marked))


def folded(summary: str, markup: str) -> str:
    """Detail for a reviewer, out of a quick reader's way."""
    return str(_macros().folded(summary, Markup(markup)))


def methods(text: str, references: Sequence[str], record: Mapping[str, str], command: str) -> str:
    return str(_macros().methods(text, references, record, command))
