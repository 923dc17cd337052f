"""`ds.nbboot.explore()`: a tab for each thing that a result can show. Nothing here refits."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import ipywidgets as widgets
import xarray as xr

from nbboot.charts import catalog, local, performance
from nbboot.jupyter import board
from nbboot.jupyter.bootstrap_page import BootstrapPage
from nbboot.jupyter.classes_page import ClassesPage
from nbboot.jupyter.cube import Cube
from nbboot.jupyter.cube_page import CubePage
from nbboot.jupyter.panel import Panel
from nbboot.jupyter.selection_page import SelectionPage
from nbboot.results import schema
from nbboot.results.wording import name_of
from nbboot.topics.integrity import check_whole
from nbboot.topics.reading import Result


class _JudgedBy(Result):
    """A result whose charts show another of its metrics."""

    def __init__(self, ds: xr.Dataset, metric: str) -> None:
        super().__init__(ds)
        self.metric = metric

    @property
    def main_metric(self) -> str:
        return self.metric


def explore(ds: xr.Dataset) -> board.Board:
    if schema.kind_of(ds) == "bootstrap":
        check_whole(ds)
        return board.Board([BootstrapPage(ds).widget()])
    pages = dict(_pages(Result(ds)))
    if len(pages) == 1:
        return board.Board(list(pages.values()))
    return board.Board([widgets.Tab(list(pages.values()), titles=list(pages))])


def _pages(result: Result) -> Iterator[tuple[str, Any]]:
    if "prediction" in result.ds:
        cube = CubePage(Cube(result))
        yield "Bias and variance", cube.widget()
        if result.has_classes:
            yield "Decisions", ClassesPage(cube.cube, cube.output).widget()
    if "score" in result.ds and (result.has_choice or result.kind == "selection"):
        yield "Complexity", SelectionPage(result).widget()
    if "performance" in result.ds:
        yield "Error", _error_page(result)


def _error_page(result: Result) -> Any:
    known = result.ds["performance"].dropna("metric", how="all")["metric"].values.tolist()
    metric = board.picker("Metric", map(name_of, known), known.index(result.main_metric))

    @cache
    def judged_by(place: int) -> Result:
        return _JudgedBy(result.ds, known[place])

    def following(chart: Any) -> board.Link:
        return lambda place: Panel.of(chart(judged_by(place))), [metric]

    if result.kind == "comparison":
        charts = (performance.comparison, performance.difference)
        return board.page([metric], board.linked(*map(following, charts)))
    kinds = [kind for kind in ("learning", "populations") if kind in catalog.kinds(result)]
    figures = [figure for kind in kinds for figure in catalog.figures(result, kind)]
    figures += local.local_errors(result)[:1]
    links = [following(performance.estimates), *map(board.fixed, figures)]
    return board.page([metric], board.linked(*links))
