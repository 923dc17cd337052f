"""The tab on the groups of one column."""

from collections.abc import Iterator

from nbboot.charts.controls import Tab
from nbboot.topics.error.explorer import by_metric, metric_picker
from nbboot.topics.reading import Result
from nbboot.topics.subgroups.figures import subgroups
from nbboot.topics.subgroups.reading import has_subgroups


def tabs(result: Result) -> Iterator[Tab]:
    if has_subgroups(result):
        yield Tab("Groups", [by_metric(result, subgroups)], [[result.once(metric_picker)]], place=6)
