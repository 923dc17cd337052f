"""Why a page leaves sections off."""

from collections.abc import Iterator

from nbboot.topics.privacy.words import TO_SHOW, small_class, too_few
from nbboot.topics.protocol import Block, Page
from nbboot.topics.reading import Result


def _section(result: Result) -> Iterator[Block]:
    if result.withheld.small:
        why = small_class(result)
    elif result.withheld.everything:
        why = f"{result.subject} differs from its usual value in {too_few(result)}"
    else:
        return
    yield f"{why}, so this page leaves off the figures that would describe them. {TO_SHOW}"


PAGE = Page(section=_section)
