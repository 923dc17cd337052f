"""The page's section on where the error is larger."""

from collections.abc import Iterator

from nbboot.topics.protocol import Block, Heading, Page, Plot
from nbboot.topics.reading import Result
from nbboot.topics.trust.regions import ranked_inputs, worst_region


def _section(result: Result) -> Iterator[Block]:
    worst = (
        worst_region(result)
        if ranked_inputs(result)
        else "There are too few rows to map the error."
    )
    yield Heading("trust", "Where should it not be trusted?")
    beyond = "Nothing here vouches for inputs outside the observed range, or for a new category."
    yield f"{worst} {beyond}"
    yield Plot("local_error")


PAGE = Page(section=_section)
