"""The page's section on more rows."""

from collections.abc import Iterator

from nbboot.results.numbers import percent_figures
from nbboot.topics.error.reading import is_exact
from nbboot.topics.protocol import Block, Heading, Page, Plot, Tile
from nbboot.topics.reading import Result


def _tiles(result: Result) -> Iterator[Tile]:
    if "gain" in result and not is_exact(result):
        units = "groups" if result.settings["groups"] else "rows"
        yield Tile(f"Gain at twice the {units}", *percent_figures(*result.with_bounds("gain")))


def _section(result: Result) -> Iterator[Block]:
    if "learning_curve" in result:
        yield Heading("more-data", "Would more data help?")
        yield Plot("learning", mail=True)


PAGE = Page(_tiles, _section)
