"""What a reader must know about the rows before reading any figure."""

from collections.abc import Iterator

from nbboot.topics.protocol import Block, Page
from nbboot.topics.reading import Result
from nbboot.topics.run.text import TEXT, handling


def _section(result: Result) -> Iterator[Block]:
    if not TEXT.applies(result):
        return
    if result.outcome.has_threshold:
        negative, positive = result.facts["labels"]
        yield f"The positive class is '{positive}', not '{negative}': every probability is of it."
    yield handling(result)


PAGE = Page(section=_section)
