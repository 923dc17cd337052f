"""`ds.nbboot.explore()`: the tabs that a result's topics describe. Nothing here refits."""

from html import escape

import ipywidgets as widgets
import xarray as xr

from nbboot.charts.controls import Tab
from nbboot.jupyter import board, card
from nbboot.present.findings import cautions, topics
from nbboot.present.result import Result
from nbboot.results.language import in_its_language
from nbboot.results.schema import Results
from nbboot.results.targets import by_target, plain
from nbboot.words.language import gettext
from nbboot.words.messages import say_n


def _lead(result: Result) -> str:
    """The verdict's first paragraph, which is any decision, and the gravest caution."""
    messages = [caution.message for caution in cautions(result)]
    html = card.words(card.verdict(result)[:1])
    if messages:
        html += f'<div class="nbboot-doubt">{card.words(messages[:1])}</div>'
    if others := messages[1:]:
        more = say_n("{n} further caution", "{n} further cautions", n=len(others))
        summary = f'<summary class="nbboot-text">{escape(more)}</summary>'
        html += f'<details class="nbboot-doubt">{summary}{card.words(others)}</details>'
    return html


@in_its_language
def explore(ds: Results, lead: bool = True) -> board.Board:
    """Under a card, which has said the same, it needs no `lead`. Targets get a tab each."""
    if isinstance(ds := plain(ds), xr.DataTree):
        each = by_target(ds)
        tab = widgets.Tab(
            [widgets.VBox(_parts(one, lead)) for one in each.values()], titles=[*each]
        )
        return board.Board([tab])
    return board.Board(_parts(ds, lead))


def _parts(ds: xr.Dataset, lead: bool) -> list[widgets.Widget]:
    result = Result(ds, show_rows=True)  # it draws the rows, so it is the owner's
    tabs = [tab for topic in topics(result) for tab in topic.tabs(result)]
    by_title: dict[str, list[Tab]] = {}
    for tab in sorted(tabs, key=lambda tab: tab.place):
        by_title.setdefault(tab.title, []).append(tab)
    pages = [board.joined(same) for same in by_title.values()]
    titles = [gettext(title) for title in by_title]
    body = pages[0] if len(pages) == 1 else widgets.Tab(pages, titles=titles)
    return [widgets.HTML(_lead(Result(ds))), body] if lead else [body]
