"""A result as a page: shown in a notebook, or written to a file with no kernel and no refit."""

from collections.abc import Iterator
from itertools import takewhile
from os import PathLike
from pathlib import Path
from typing import Any

import xarray as xr
from markupsafe import Markup

from nbboot.charts import painter
from nbboot.charts.figure import WIDTH
from nbboot.charts.render import mime_bundle
from nbboot.checks.limits import can_draw_pictures
from nbboot.errors import InputError
from nbboot.present import findings, targets
from nbboot.present.result import Result
from nbboot.relay import usable_cores
from nbboot.report.page.sections import CLOSING, Opening, Picture, fragment, pieces
from nbboot.report.page.several import joined
from nbboot.results.files import ANYONE, OWNER, replacing
from nbboot.results.language import in_its_language
from nbboot.results.schema import Results
from nbboot.results.targets import plain


@in_its_language
def show(ds: Results, *, title: str | None = None, show_rows: bool = False) -> None:
    """Display a result's page as the outputs of the current notebook cell.

    Parameters
    ----------
    ds : xarray.Dataset or xarray.DataTree
        A result, fresh or loaded. Nothing is refitted.
    title : str, optional
        The heading. By default it names the target or the statistic.
    show_rows : bool, default False
        Whether to show at most 1,000 of the rows, and figures about fewer than five people.

    Examples
    --------
    >>> import nbboot
    >>> from nbboot.report.page import show
    >>> ds = nbboot.bootstrap([3, 1, 4, 1, 5, 9, 2, 6], "mean", rng=0)
    >>> show(ds, title="Eight digits")  # doctest: +ELLIPSIS
    {'text/html': ...Eight digits...
    """
    from IPython.display import display

    for output in outputs(ds, title, show_rows):
        display(output["data"], metadata=output["metadata"], raw=True)


@in_its_language
def write_page(
    ds: Results,
    path: str | PathLike[str],
    *,
    title: str | None = None,
    show_rows: bool = False,
    static: bool = False,
) -> Path:
    """Write one self-contained HTML file. An earlier file stays whole if this fails."""
    from nbboot.report.notebook.export import export

    target = Path(path).expanduser()
    if target.is_dir() or not target.parent.is_dir():
        problem = "is a folder" if target.is_dir() else "is in a folder that does not exist"
        raise InputError(f"path={str(path)!r} {problem}. Name a file, such as 'report.html'.")
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"path={str(path)!r} is not a page's name. Give one that ends in .html.")
    cell = {"cell_type": "code", "metadata": {}, "outputs": list(outputs(ds, title, show_rows))}
    page = export({"cells": [cell]}, static=static)
    with replacing(target, OWNER if show_rows else ANYONE) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    return target


def hire_painters() -> None:
    """For a page that is to come, if there is a core to spare: they get ready meanwhile."""
    if (cores := usable_cores()) > 1 and can_draw_pictures():
        painter.hire(cores)


def outputs(ds: Results, title: str | None, show_rows: bool) -> Iterator[dict[str, Any]]:
    """Notebook outputs; under the key "nbboot", their metadata tells `export` what each is."""
    if isinstance(ds := plain(ds), xr.DataTree):
        results = targets.read(ds, show_rows)
        usual, subtitle, rest = targets.title(results), targets.subtitle(results), joined(results)
    else:
        result = Result(ds, show_rows)
        usual, subtitle, rest = findings.title(result), findings.subtitle(result), pieces(result)
    title = str(title or usual)
    yield _html(fragment("header", title, subtitle), title=title)
    rest = iter(list(map(_ordered, rest)))
    for piece in rest:
        if isinstance(piece, Opening):
            yield _fold(piece, list(takewhile(lambda inner: inner != CLOSING, rest)))
            continue
        yield _output(piece)
        if isinstance(piece, Picture):
            yield _html(fragment("note", piece.figure.caption), notebook_only=True)


def _ordered(piece: str | Picture) -> str | Picture:
    if isinstance(piece, Picture):
        painter.order(piece.figure.spec)
    return piece


def _output(piece: str | Picture) -> dict[str, Any]:
    if isinstance(piece, str):
        return _html(piece)
    data, metadata = mime_bundle(piece.figure.spec, piece.figure.alt)
    role = {"caption": piece.figure.caption, "mail": piece.mail}
    return {"data": data, "metadata": metadata | {"nbboot": role}}


def _fold(opening: Opening, inside: list[str | Picture]) -> dict[str, Any]:
    """A fold cannot span outputs. A notebook gets one with pictures, and `export` its parts."""
    parts = list(map(_output, inside))
    markup = (
        piece
        if isinstance(piece, str)
        else fragment("picture", part["data"].get("image/png"), piece.figure, WIDTH)
        for piece, part in zip(inside, parts, strict=True)
    )
    fold = {"summary": opening.summary, "anchor": opening.anchor, "outputs": parts}
    return _html("".join([opening, *markup, CLOSING]), fold=fold)


def _html(markup: str, **role: Any) -> dict[str, Any]:
    data = {"text/html": fragment("without_maths", Markup(markup))}
    return {"data": data, "metadata": {"nbboot": role}}
