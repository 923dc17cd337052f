"""`ds.nbboot.explore()`: the tabs that a result's topics describe. Nothing here refits."""

import ipywidgets as widgets
import xarray as xr

from nbboot.charts.controls import Tab
from nbboot.jupyter import board
from nbboot.present.findings import topics
from nbboot.present.result import Result
from nbboot.words.language import gettext


def explore(ds: xr.Dataset) -> board.Board:
    result = Result(ds, show_rows=True)  # it draws the rows, so it is the owner's
    tabs = [tab for topic in topics(result) for tab in topic.tabs(result)]
    by_title: dict[str, list[Tab]] = {}
    for tab in sorted(tabs, key=lambda tab: tab.place):
        by_title.setdefault(tab.title, []).append(tab)
    pages = [board.joined(same) for same in by_title.values()]
    titles = [gettext(title) for title in by_title]
    return board.Board(pages if len(pages) == 1 else [widgets.Tab(pages, titles=titles)])
