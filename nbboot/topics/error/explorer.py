"""The tab on the error, to which other topics add their own views."""

from collections.abc import Callable, Iterator

from nbboot.charts.controls import Choice, Tab, View, numbered
from nbboot.charts.figure import Figure
from nbboot.results.wording import name_of
from nbboot.topics.error.figures import estimates
from nbboot.topics.error.reading import has_headline, known_metrics, lead_metric
from nbboot.topics.reading import Result

ERROR_TAB = "Error"


def metric_picker(result: Result) -> Choice:
    """Shared through `result.once`."""
    known = known_metrics(result)
    labels = [label for label, _ in numbered([name_of(metric) for metric in known])]
    first = (
        lead_metric(result)
        if has_headline(result) and not result.asked_metrics
        else result.main_metric
    )
    return Choice("Metric", list(zip(labels, known, strict=True)), first)


def by_metric(result: Result, chart: Callable[[Result, str], Figure]) -> View:
    return View(lambda metric: chart(result, metric), [result.once(metric_picker)])


def tabs(result: Result) -> Iterator[Tab]:
    views = [by_metric(result, estimates)] if "estimates" in result else []
    yield Tab(ERROR_TAB, views, [[result.once(metric_picker)]], place=4)
