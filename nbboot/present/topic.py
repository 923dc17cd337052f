"""What a topic offers to the verdict, the page, `plot` and the explorer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, TypeVar

import pandas as pd

from nbboot.charts.controls import Tab
from nbboot.charts.figure import Figure
from nbboot.present.result import Result
from nbboot.words.messages import Finding, paragraph

T = TypeVar("T")
Reader = Callable[[Result], T]
Paragraph = Finding | list[Finding]
Code = Literal["use", "unproven", "do_not_use", "invalid"]


def _nothing(result: Result) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Method:
    """Sentences for a paper, and the works that they cite. Those that are `closing` go last."""

    text: str
    cites: tuple[str, ...] = ()
    closing: bool = False


class Judgement(NamedTuple):
    """Whether to use the model, why, and what to do next. The verdict puts the code into words."""

    code: Code
    reason: Paragraph
    next_step: Paragraph


class Tile(NamedTuple):
    label: str
    figure: str
    detail: str


@dataclass(frozen=True)
class Heading:
    anchor: str
    text: str


class Passage(str):
    """A section's first paragraph, with the findings that it is made of."""

    findings: list[Finding]

    def __new__(cls, findings: list[Finding]) -> Self:
        text = super().__new__(cls, paragraph(findings))
        text.findings = findings
        return text


@dataclass(frozen=True)
class Table:
    """Each row's first cell is its heading; `marked` is the row to stress. One that `leads` is
    never folded away in an open section."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    marked: int | None = None
    leads: bool = False


@dataclass(frozen=True)
class Folded:
    """Detail for a reviewer, out of a quick reader's way."""

    summary: str
    tables: Sequence[Table]


@dataclass(frozen=True)
class Plot:
    """The chart of this kind, if the result has it. `mail` marks one that may lead a page."""

    kind: str
    mail: bool = False


# A finding or plain text is a paragraph, and is left out when empty.
Block = str | Finding | Heading | Table | Folded | Plot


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


@dataclass(frozen=True)
class Topic:
    """One question's part in results of these `kinds`. Its words are silent unless it `applies`.

    The first topic with a `title`, `decision` or `summary` gives it; the others are joined. The
    `postscript` follows every topic's verdict. The `cautions` whose codes begin alike, as "leak"
    and "leak.identifier" do, make one caution. `record` yields the keys and values of `--json`.
    """

    kinds: tuple[str, ...]
    question: str = ""  # if only the outcomes that list it have this topic
    applies: Reader[bool] = lambda result: True
    title: Reader[str] = lambda result: ""
    decision: Reader[Judgement | None] = lambda result: None
    verdict: Reader[Iterable[Paragraph]] = _nothing
    postscript: Reader[Iterable[Paragraph]] = _nothing
    cautions: Reader[Iterable[Finding]] = _nothing
    methods: Reader[Iterable[Method]] = _nothing
    summary: Reader[pd.DataFrame | None] = lambda result: None
    record: Reader[Iterable[tuple[str, Any]]] = _nothing
    tiles: Reader[Iterable[Tile]] = _nothing
    section: Reader[Iterable[Block]] = _nothing
    charts: tuple[Chart, ...] = ()
    tabs: Reader[Iterable[Tab]] = _nothing
