"""A result at a glance, and other words for a notebook. All text is escaped."""

import base64
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import xarray as xr
from markupsafe import Markup

from nbboot.charts import render, theme
from nbboot.present import findings, targets
from nbboot.present.result import Result
from nbboot.report.page.sections import leading_kind
from nbboot.results.language import in_its_language
from nbboot.results.schema import Results
from nbboot.results.targets import plain
from nbboot.words.language import gettext
from nbboot.words.messages import say


@cache
def _macros() -> Any:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    return environment.get_template("text.html.j2", globals={"gettext": gettext}).module


def words(paragraphs: Sequence[str], code: str = "") -> str:
    return str(_macros().words(paragraphs, code))


def problem(error: Exception) -> str:
    """An error of nbboot's own speaks for itself; any other needs its name."""
    ours = type(error).__module__.startswith("nbboot.")
    named = say("That did not work. {kind}: {error}", kind=type(error).__name__, error=error)
    return str(_macros().words([str(error) if ours else named], problem=True))


def first_rows(table: pd.DataFrame, most: int) -> str:
    """A numbered table of so many rows."""
    shown = table.head(most)
    cells = shown.map(lambda cell: f"{cell:.5g}" if isinstance(cell, float) else str(cell))
    return str(_macros().rows(list(table.columns), cells.to_numpy().tolist(), len(table)))


def verdict(result: Result) -> list[str]:
    """Its paragraphs, with any decision first and in bold."""
    said = findings.paragraphs(result)
    if findings.decision(result):
        said[0] = Markup("<b>{}</b>").format(said[0])
    return said


@in_its_language
def card(ds: Results, chart: bool = True) -> str:
    """The verdict, the cautions and the first chart. It needs no script, so it survives saving."""
    if isinstance(ds := plain(ds), xr.DataTree):
        each = targets.read(ds)
        lines: list[str] = [Markup("<b>{}</b>").format(targets.lead(each))]
        lines += [row.line for row in targets.rows(each)]
        heading = targets.title(each), targets.subtitle(each)
        return str(_macros().card(*heading, lines, targets.cautions(each), {}, ""))
    result = Result(ds)
    said, cautions = verdict(result), findings.cautions(result)
    pictures, alt = _pictures(result) if chart else ({}, "")
    title, subtitle = findings.title(result), findings.subtitle(result)
    return str(_macros().card(title, subtitle, said, cautions, pictures, alt))


def _pictures(result: Result) -> tuple[dict[str, tuple[str, int]], str]:
    """Without altair, which takes seconds to import."""
    figures = findings.figures(result, leading_kind(result))
    charts = [figure.plain for figure in figures]
    spec = {"vconcat": charts} if len(charts) > 1 else charts[0]
    pictures = {}
    for shade in ("light", "dark"):
        picture, width, _ = render.png(spec | {"config": theme.config(dark=shade == "dark")})
        pictures[shade] = base64.b64encode(picture).decode(), width
    return pictures, " ".join(figure.alt for figure in figures)
