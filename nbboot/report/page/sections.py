"""The page, from top to bottom: the first screen, the main questions, and then the folds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from nbboot.charts.figure import Figure
from nbboot.present import findings, privacy, trust
from nbboot.present.result import Result
from nbboot.present.topic import Block, Folded, Heading, Plot, Table
from nbboot.report.resources import templates
from nbboot.results.caution import Caution, Severity
from nbboot.words.messages import say, say_n

# The first screen has the first of these charts that a result holds.
LEADING = ("held_out", "calibration")
# The sections of a validation that stay open, each as far as the first of these charts.
OPEN = {
    "follow-up": ("risk_groups",),
    "benefit": ("net_benefit",),
    "complexity": ("complexity",),
    "split": ("split", "fits"),
    "drivers": ("importance", "effects"),
    "subgroups": ("subgroups",),
}
CLOSING = "</details>"
_DETAIL = (Plot, Table, Folded)
_MACROS = {Heading: "heading", Table: "table", Folded: "folded"}


@dataclass(frozen=True)
class Picture:
    figure: Figure
    mail: bool = False


class Opening(str):
    """The markup that starts a fold, which runs to the next `CLOSING`."""

    summary: str
    anchor: str

    @classmethod
    def of(cls, summary: str, anchor: str = "") -> Self:
        opening = cls(fragment("opening", summary, anchor))
        opening.summary, opening.anchor = summary, anchor
        return opening


def fragment(macro: str, *values: Any) -> str:
    """The markup that a macro of `fragments.html.j2` makes of these values."""
    return str(getattr(templates().get_template("report/fragments.html.j2").module, macro)(*values))


def sections(result: Result) -> dict[Heading, list[Block]]:
    """What comes before the first heading is about the table."""
    heading, kinds = Heading("table", say("How was the table read?")), findings.kinds(result)
    found: dict[Heading, list[Block]] = {heading: []}
    topics = (topic for topic in findings.topics(result) if topic is not privacy.TOPIC)
    for block in (block for topic in topics for block in topic.section(result) if block):
        if isinstance(block, Heading):
            found[heading := block] = []
        elif not isinstance(block, Plot) or block.kind in kinds:
            found[heading].append(block)
    table = next(iter(found))
    found[table] = found.pop(table)  # it goes last, beside the methods
    return found


def leading_kind(source: Result) -> str:
    """The chart of the first screen."""
    result = privacy.public(source)
    blocks = (block for blocks in result.once(sections).values() for block in blocks)
    marked = (block.kind for block in blocks if isinstance(block, Plot) and block.mail)
    kinds = findings.kinds(result)
    return next(kind for kind in (*LEADING, *marked, *kinds) if kind in kinds)


def pieces(source: Result) -> Iterator[str | Picture]:
    result, lead = privacy.public(source), leading_kind(source)
    yield from _first_screen(result, lead)
    opened = OPEN | ({"trust": ("local_error",)} if trust.has_worst_region(result) else {})
    folds: list[str | Picture] = []
    for heading, all_blocks in result.once(sections).items():
        blocks = [b for b in all_blocks if not (isinstance(b, Plot) and b.kind == lead)]
        is_main = any(isinstance(block, Plot) and block.mail for block in all_blocks)
        if not blocks:
            continue
        if heading.anchor in opened and (result.kind == "validation" or not is_main):
            yield fragment("heading", heading)
            yield from _abridged(result, blocks, opened[heading.anchor])
        elif is_main and result.kind != "validation":  # what the analysis was run for
            yield from _pieces(result, [heading, *blocks])
        else:
            folds += _fold(heading.text, _pieces(result, unfolded(blocks)), heading.anchor)
    yield fragment("heading", Heading("more", say("In more detail")))
    yield from folds
    record = findings.references(result), findings.provenance(result), findings.command(result)
    methods = fragment("methods", findings.methods(result), *record)
    yield from _fold(say("Methods"), [methods], "methods")


def _first_screen(result: Result, lead: str) -> Iterator[str | Picture]:
    tiles = [tile for topic in findings.topics(result) for tile in topic.tiles(result)]
    decision, cautions = findings.decision(result), findings.cautions(result)
    yield fragment("verdict", findings.paragraphs(result), tiles, decision)
    yield caution_list(cautions)
    first, *rest = findings.figures(result, lead)
    yield Picture(first, mail=True)
    yield from map(Picture, rest)
    yield from _pieces(result, privacy.TOPIC.section(result))


def caution_list(cautions: list[Caution]) -> str:
    """No caution that the figures may be plain wrong is ever folded."""
    shown = max(1, sum(caution.severity is Severity.MISLEADING for caution in cautions))
    others = cautions[shown:]
    summary = say_n("{n} more caution", "{n} more cautions", n=len(others))
    return fragment("cautions", cautions[:shown], others, summary)


def _abridged(
    result: Result, blocks: list[Block], kinds: tuple[str, ...]
) -> Iterator[str | Picture]:
    """The main chart with the section's first words, and then a fold of the rest."""
    main = [k for k, block in enumerate(blocks) if isinstance(block, Plot) and block.kind in kinds]
    end = main[0] if main else len(blocks)
    words = next((k for k, block in enumerate(blocks) if isinstance(block, _DETAIL)), end)
    chart = list(_pieces(result, blocks[end : end + 1]))
    rest = unfolded([*blocks[words:end], *blocks[end + 1 :]])
    tables = [block for block in rest if isinstance(block, Table) and block.leads]
    yield from [*_pieces(result, blocks[:words]), *chart[:1], *_pieces(result, tables)]
    folded = _pieces(result, (block for block in rest if block not in tables))
    yield from _fold(say("More on this"), [*chart[1:], *folded])


def unfolded(blocks: list[Block]) -> list[Block]:
    """One click opens a fold whole."""
    return [one for b in blocks for one in (b.tables if isinstance(b, Folded) else [b])]


def _fold(summary: str, inside: Iterable[str | Picture], anchor: str = "") -> list[str | Picture]:
    held = list(inside)
    return [Opening.of(summary, anchor), *held, CLOSING] if held else []


def _pieces(result: Result, blocks: Iterable[Block]) -> Iterator[str | Picture]:
    for block in blocks:
        if isinstance(block, Plot):
            yield from map(Picture, findings.figures(result, block.kind))
        else:
            yield fragment(_MACROS.get(type(block), "paragraph"), block)
