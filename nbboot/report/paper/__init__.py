"""A result's page as files for a paper: its figures, tables, captions and words."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

from nbboot.charts.render import for_print
from nbboot.checks.limits import can_draw_pictures
from nbboot.errors import InputError
from nbboot.present import findings, privacy
from nbboot.present.result import Result
from nbboot.present.topic import Plot, Table
from nbboot.report.folder import check_folder, write_folder
from nbboot.report.page.sections import leading_kind, sections, unfolded
from nbboot.report.paper import tripod
from nbboot.report.spreadsheet import table_as_csv
from nbboot.results.files import ANYONE, OWNER
from nbboot.results.language import in_its_language
from nbboot.results.schema import Results
from nbboot.results.targets import each_result, plain
from nbboot.words.messages import paragraph, say

LONGEST_NAME = 30


@in_its_language
def export(ds: Results, folder: str | PathLike[str], *, show_rows: bool = False) -> Path:
    """Every file is made before any is written, so a failure leaves an earlier export whole."""
    path = check_folder(folder)
    if not can_draw_pictures():
        raise InputError("ulimit -v leaves no room to draw figures. Use ulimit -d instead.")
    results = [privacy.public(Result(one, show_rows)) for one in each_result(plain(ds))]
    files: dict[str, bytes] = {}
    for place, result in enumerate(results, 1):
        files |= _files(result, _safe(f"{place} {result.target}") + "-" if results[1:] else "")
    write_folder(folder, files, OWNER if show_rows else ANYONE)
    return path


def _safe(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", letters[:LONGEST_NAME]))


def _files(result: Result, prefix: str) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    captions: list[str] = []
    # The files of each section, and its tables alone, for the checklist to point to.
    places = {name: [f"{prefix}{name}.txt"] for name in ("methods", "results")}
    parts = [(h.anchor, b) for h, blocks in result.once(sections).items() for b in unfolded(blocks)]
    plots = {block.kind: anchor for anchor, block in parts if isinstance(block, Plot)}
    kinds = dict.fromkeys([leading_kind(result), *plots])
    figures = [(kind, figure) for kind in kinds for figure in findings.figures(result, kind)]
    for n, (kind, figure) in enumerate(figures, 1):
        name = f"{prefix}figure-{n:02}-{_safe(kind)}"
        files[f"{name}.svg"], files[f"{name}.png"] = for_print(figure.spec)
        title = say("Figure {n}. {title}", n=n, title=figure.title)
        caption = paragraph([figure.caption, figure.key])
        captions.append(_lines(f"{name}.svg, {name}.png", title, caption))
        places.setdefault(plots.get(kind, kind), []).append(f"{name}.png")
    tables = [(anchor, block) for anchor, block in parts if isinstance(block, Table)]
    for n, (anchor, table) in enumerate(tables, 1):
        name = f"{prefix}table-{n:02}-{'columns' if anchor == 'table' else anchor}.csv"
        files[name] = table_as_csv(table.columns, table.rows)
        title = say("Table {n}. {title}", n=n, title=table.caption)
        captions.append(_lines(name, title, *table.notes))
        for part in (anchor, f"{anchor}.csv"):
            places.setdefault(part, []).append(name)
    texts = {"captions": captions, "methods": _methods(result), "results": _results(result)}
    if tripod.applies(result):
        texts["tripod-ai"] = tripod.checklist(result, places)
    head = _lines(findings.title(result), findings.subtitle(result))
    return files | {f"{prefix}{name}.txt": _text([head, *text]) for name, text in texts.items()}


def _methods(result: Result) -> Iterable[str]:
    record = findings.provenance(result) | {say("To repeat"): findings.command(result)}
    entries = (f"{name}: {value}" for name, value in record.items() if value)
    return findings.methods(result), _lines(*findings.references(result)), _lines(*entries)


def _results(result: Result) -> Iterator[str]:
    """The page's words, so that no figure travels without its cautions."""
    yield from findings.paragraphs(result)
    yield from (say("Caution: {text}", text=one.message) for one in findings.cautions(result))
    yield from map(str, privacy.TOPIC.section(result))
    for heading, blocks in result.once(sections).items():
        if words := [str(b) for b in unfolded(blocks) if not isinstance(b, Plot | Table)]:
            yield _lines(heading.text, *words)


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))


def _text(paragraphs: Iterable[str]) -> bytes:
    return ("\n\n".join(filter(None, paragraphs)) + "\n").encode(errors="replace")
