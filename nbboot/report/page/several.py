"""The page of several targets: a table of their decisions, and then the page of each."""

from collections.abc import Iterator

from nbboot.present import findings, targets
from nbboot.present.result import Result
from nbboot.report.page.sections import Opening, Picture, caution_list, fragment, pieces


def joined(results: list[Result]) -> Iterator[str | Picture]:
    yield fragment("decisions", targets.lead(results), targets.rows(results))
    yield caution_list(targets.cautions(results))
    for place, result in enumerate(results, 1):
        anchor = f"target-{place}"
        yield fragment("target", anchor, findings.title(result), findings.subtitle(result))
        yield from (_within(anchor, piece) for piece in pieces(result))


def _within(anchor: str, piece: str | Picture) -> str | Picture:
    """With anchors of its own, and out of the mail. The quotes of any text are escaped."""
    if isinstance(piece, Picture):
        return Picture(piece.figure)
    if isinstance(piece, Opening):
        return Opening.of(piece.summary, piece.anchor and f"{anchor}-{piece.anchor}")
    return piece.replace(' id="', f' id="{anchor}-')
