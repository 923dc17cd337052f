"""A batch's front page."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import shorten
from typing import Any
from urllib.parse import quote

import xarray as xr

from nbboot.checks import arguments
from nbboot.errors import FitError, InputError
from nbboot.options.run import Run
from nbboot.present import findings, targets
from nbboot.present.readings import quoted_metric
from nbboot.present.result import Result
from nbboot.report.batch.file import INDEX, Job
from nbboot.report.destination import Destination, may_replace_page
from nbboot.report.notebook.execution import KernelDiedError
from nbboot.report.resources import templates
from nbboot.results import schema
from nbboot.results.files import replacing
from nbboot.results.language import in_its_language
from nbboot.words.messages import say, say_n
from nbboot.words.names import metric_estimate, name_of
from nbboot.words.numbers import Estimate

GENERATOR = "nbboot batch"
_QUOTED = re.compile(r"""(?<!\w)(?P<mark>['"])(?:\\.|[^\\])*?(?P=mark)""")
_PIECE = re.compile(_QUOTED.pattern + r"|\S+")
_WORD, _PLAIN = re.compile(r"[^\W\d_]+"), re.compile(r"\(?[A-Za-z_-]*\)?[.,:;]?")


@dataclass(frozen=True)
class Row:
    """`status` is waiting, done, unchanged or failed. A finished run's `problem` is its mail."""

    job: Job
    status: str = "waiting"
    record: dict[str, Any] = field(default_factory=dict)
    problem: str = ""

    @property
    def page(self) -> Path:
        return Destination.of(self.job.run).page

    @property
    def about(self) -> str:
        cautions = self.record.get("cautions")
        counted = cautions and say_n("{n} caution", "{n} cautions", n=cautions)
        table = Path(str(self.job.run.table)).name
        return " · ".join(filter(None, [table, self.record.get("model"), counted]))


@in_its_language
def record(ds: schema.Results) -> dict[str, Any]:
    """What the index says of a result, in a form that the ledger can keep."""
    if isinstance(ds, xr.DataTree):
        each = targets.read(ds)
        rows = [record(one.ds) | {"target": one.target} for one in each]
        count = len(targets.cautions(each))
        return {"verdict": targets.lead(each), "cautions": count, "targets": rows}
    found: dict[str, Any] = {
        "verdict": findings.verdict(ds).splitlines()[0],
        "cautions": len(findings.cautions(ds)),
    }
    kind = schema.kind_of(ds)
    if decision := findings.decision(ds):
        found["decision"] = {"code": decision.code, "title": decision.title}
    if kind == "validation":
        result = Result(ds)
        metric = quoted_metric(result)
        figures = str(metric_estimate(metric, result.with_bounds("performance", metric=metric)))
        baseline = result.estimate(metric).beside(result.baseline(metric))
        measure = say(
            "{metric}; {baseline} with no model", metric=name_of(metric), baseline=baseline
        )
        found |= {"measure": measure, "figures": figures, "model": result.model_phrase}
    elif kind == "bootstrap" and ds["estimate"].ndim == 0:
        figures = str(Estimate(float(ds["estimate"]), *ds["interval"].values))
        found |= {"measure": say("Estimate"), "figures": figures}
    return found


def problem(error: Exception, job: Job) -> str:
    """The index may be published, so it quotes names but no folder or cell."""
    if isinstance(error, KernelDiedError):
        return str(error)
    if not isinstance(error, InputError | FitError):
        return say("The run broke off. The command's output has the details.")
    public = {repr(name): repr(name) for name in _column_names(job.run)} | _given_texts(job.run)
    if isinstance(error, FitError):
        return _without_cells(str(error), job.run, public)
    return _QUOTED.sub(lambda quoted: public.get(quoted[0], "'...'"), str(error))


def _without_cells(message: str, run: Run, public: dict[str, str]) -> str:
    """A model's own error may hold anything, so only plain words that no cell has are kept."""
    try:
        cells = run.open(str(run.table)).cells().to_numpy().ravel()
    except InputError:
        return say("The model could not be fitted. The command's output has the details.")
    private = set(_WORD.findall(" ".join(set(cells)).casefold()))

    def shown(found: re.Match[str]) -> str:
        text = found[0]
        if found["mark"]:
            return public.get(text, "'...'")
        is_plain = _PLAIN.fullmatch(text) and private.isdisjoint(_WORD.findall(text.casefold()))
        return text if is_plain else "..."

    line = _PIECE.sub(shown, message.partition("\n")[0])
    return shorten(re.sub(r"\.\.\.( \.\.\.)+", "...", line), 300, placeholder=" ...")


def _column_names(run: Run) -> list[str]:
    try:
        return run.open(str(run.table)).names
    except Exception:  # the run has failed already, perhaps for this very reason
        return []


def _given_texts(run: Run) -> dict[str, str]:
    """How the index quotes each text of the batch file: as it stands, or a path by its name."""
    quoted = {}
    for name, option in run.options().items():
        for text in map(str, arguments.several(getattr(run, name))):
            if option.kind is arguments.path:
                quoted[repr(text)] = repr(Path(text).name)
            elif option.scope == "page":
                parts = [text, *(part.strip() for part in text.split(","))]
                quoted |= {repr(part): repr(part) for part in parts}
    return quoted


def check(folder: Path) -> None:
    index = folder / f"{INDEX}.html"
    if not may_replace_page(index, GENERATOR):
        raise InputError(
            f"output={str(folder)!r} holds an {index.name} that nbboot did not write. "
            "Give another folder, or move that file."
        )


def write(folder: Path, title: str, rows: list[Row]) -> None:
    def link(page: Path) -> str:
        return quote(Path(os.path.relpath(page, folder)).as_posix())

    ready, failed = sum(bool(row.record) for row in rows), sum(r.status == "failed" for r in rows)
    values = {
        "title": say("Reports: {name}", name=title),
        "ready": say_n(
            "{ready} of {n} report is ready.",
            "{ready} of {n} reports are ready.",
            n=len(rows),
            ready=ready,
        ),
        "failed": failed and say_n("{n} failed.", "{n} failed.", n=failed),
    }
    page = templates().get_template("batch/index.html.j2").render(values, rows=rows, link=link)
    with replacing(folder / f"{INDEX}.html") as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
