"""The page's section on where the error is larger."""

from collections.abc import Iterator

from nbboot.topics.privacy.words import too_few
from nbboot.topics.protocol import Block, Heading, Page, Plot
from nbboot.topics.reading import Result
from nbboot.topics.trust.regions import ranked_inputs, worst_region


def _section(result: Result) -> Iterator[Block]:
    worst = (
        worst_region(result)
        if ranked_inputs(result)
        else f"A map of the error would describe {too_few(result)}."
    )
    yield Heading("trust", "Where should it not be trusted?")
    beyond = "Nothing here vouches for inputs outside the observed range, or for a new category."
    yield f"{worst} {beyond}"
    yield Plot("local_error")


PAGE = Page(section=_section)
