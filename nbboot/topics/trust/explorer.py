"""The input with the worst range, beside the error."""

from collections.abc import Iterator

from nbboot.charts.controls import Tab, fixed
from nbboot.topics.error.explorer import ERROR_TAB
from nbboot.topics.reading import Result
from nbboot.topics.trust.figures import local_errors


def tabs(result: Result) -> Iterator[Tab]:
    yield Tab(ERROR_TAB, [fixed(figure) for figure in local_errors(result, most=1)])
