"""The comparison under each metric."""

from collections.abc import Iterator

from nbboot.charts.controls import Tab
from nbboot.topics.comparison.figures import comparison, difference
from nbboot.topics.error.explorer import ERROR_TAB, by_metric
from nbboot.topics.reading import Result


def tabs(result: Result) -> Iterator[Tab]:
    yield Tab(ERROR_TAB, [by_metric(result, chart) for chart in (comparison, difference)])
