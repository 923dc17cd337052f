"""The page's section on a classifier's probabilities."""

from collections.abc import Iterator

from nbboot.results.numbers import percent
from nbboot.topics.protocol import Block, Heading, Page, Plot
from nbboot.topics.reading import Result


def flips(result: Result) -> str:
    many = "label" in result.ds.dims
    where = "" if many else f" at a threshold of {result.settings['threshold']:g}"
    return (
        f"Refitted to another sample, the model would change its decision{where} for about "
        f"{percent(result.ds['flip_share'])} of cases."
    )


def _section(result: Result) -> Iterator[Block]:
    if "calibration" in result or "flip" in result:
        yield Heading("calibration", "Are its probabilities calibrated and stable?")
        yield flips(result) if "flip_share" in result else ""
        yield Plot("calibration")
        yield Plot("instability")


PAGE = Page(section=_section)
