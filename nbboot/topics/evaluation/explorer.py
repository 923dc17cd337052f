"""The tab of a test on other rows."""

from collections.abc import Iterator

from nbboot.charts.controls import Tab, fixed
from nbboot.topics.error.explorer import ERROR_TAB, by_metric, metric_picker
from nbboot.topics.evaluation.figures import against_promise, shift
from nbboot.topics.reading import Result


def tabs(result: Result) -> Iterator[Tab]:
    views = [by_metric(result, against_promise), fixed(shift(result))]
    yield Tab(ERROR_TAB, views, [[result.once(metric_picker)]], place=1)
