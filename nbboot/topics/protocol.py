"""What a topic's folder offers to the verdict, the page, `plot` and the explorer.

Each module is optional, as is each field:

    text.py      TEXT, a `Text`
    page.py      PAGE, a `Page`
    figures.py   CHARTS, a tuple of `Chart`
    explorer.py  tabs(result), which yields each `charts.controls.Tab`
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from nbboot.charts.figure import Figure
from nbboot.results.caution import Severity
from nbboot.topics.reading import Result

T = TypeVar("T")
Reader = Callable[[Result], T]


def _nothing(result: Result) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Doubt:
    """A possible caution. `explain` says what it saw and then the remedy, or else nothing."""

    code: str
    severity: Severity
    explain: Reader[str]


@dataclass(frozen=True)
class Method:
    """Sentences for a paper, and the works that they cite. Those that are `closing` go last."""

    text: str
    cites: tuple[str, ...] = ()
    closing: bool = False


@dataclass(frozen=True)
class Text:
    """The first topic with a `title` or a `summary` gives it; the other fields are joined.

    `verdict` yields paragraphs, and `postscript` those that follow every topic's verdict. `record`
    yields the keys and values that `--json` prints. A topic is silent where `applies` is false.
    """

    applies: Reader[bool] = lambda result: True
    title: Reader[str] = lambda result: ""
    verdict: Reader[Iterable[str]] = _nothing
    postscript: Reader[Iterable[str]] = _nothing
    doubts: tuple[Doubt, ...] = ()
    methods: Reader[Iterable[Method]] = _nothing
    summary: Reader[pd.DataFrame | None] = lambda result: None
    record: Reader[Iterable[tuple[str, Any]]] = _nothing


class Tile(NamedTuple):
    label: str
    figure: str
    detail: str


@dataclass(frozen=True)
class Heading:
    anchor: str
    text: str


@dataclass(frozen=True)
class Table:
    """Each row's first cell is its heading; `marked` is the row to stress."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    marked: int | None = None


@dataclass(frozen=True)
class Folded:
    """Detail for a reviewer, out of a quick reader's way."""

    summary: str
    tables: Sequence[Table]


@dataclass(frozen=True)
class Plot:
    """The chart of this kind, if the result has it. A mail shows the first few marked `mail`."""

    kind: str
    mail: bool = False


# Plain text is a paragraph, and is left out when empty.
Block = str | Heading | Table | Folded | Plot


@dataclass(frozen=True)
class Page:
    """The key figures under the verdict, and the topic's own section."""

    tiles: Reader[Iterable[Tile]] = _nothing
    section: Reader[Iterable[Block]] = _nothing


@dataclass(frozen=True)
class Chart:
    """A `kind` of `plot`. The main chart is the first that `leads`, or else the first of all.

    `remedy` tells someone who asks for it where it does not apply how to get it.
    """

    kind: str
    draw: Reader[Figure | list[Figure]]
    applies: Reader[bool]
    leads: Reader[bool] = lambda result: False
    remedy: str = ""


def holding(variable: str) -> Reader[bool]:
    return lambda result: variable in result
