"""The explorer's controls that several topics share."""

from collections.abc import Callable

import numpy as np

from nbboot.charts.controls import Choice, View, numbered, picker
from nbboot.charts.figure import Figure
from nbboot.present.readings import has_headline, known_metrics, lead_metric
from nbboot.present.result import Result
from nbboot.words.names import name_of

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


THRESHOLD_TAB = "Decisions"


def threshold_slider(result: Result) -> Choice:
    """Shared through `result.once`."""
    own = float(result.settings["threshold"])
    values = np.union1d(np.arange(1, 100) / 100, [own]).tolist()
    options = [(f"{100 * value:g}%", value) for value in values]
    return Choice("Threshold", options, own, slider=True, main=True)


def class_picker(result: Result) -> Choice:
    """Shared through `result.once`. Its value is an output's place."""
    names = result.facts["labels"] or [result.target]
    return picker("Class", names[-result.outcome.outputs :])
