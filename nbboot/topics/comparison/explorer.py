"""The comparison under each metric."""

from collections.abc import Iterator

from nbboot.charts.controls import Tab
from nbboot.topics.comparison.figures import behind_best, comparison, difference
from nbboot.topics.comparison.standing import has_field
from nbboot.topics.error.explorer import ERROR_TAB, by_metric
from nbboot.topics.reading import Result


def tabs(result: Result) -> Iterator[Tab]:
    gaps = behind_best if has_field(result) else difference
    yield Tab(ERROR_TAB, [by_metric(result, chart) for chart in (comparison, gaps)])
