"""The explorer's tabs and controls that several topics share. Get one through `result.once`."""

from collections.abc import Callable

import numpy as np

from nbboot.charts.controls import Choice, View, numbered, picker
from nbboot.charts.figure import Figure
from nbboot.present.readings import has_headline, known_metrics, lead_metric
from nbboot.present.result import Result
from nbboot.words.language import N_
from nbboot.words.messages import say
from nbboot.words.names import name_of
from nbboot.words.numbers import confidence_text

ERROR_TAB, THRESHOLD_TAB = N_("Error"), N_("Decisions")


def metric_picker(result: Result) -> Choice:
    known = known_metrics(result)
    labels = [label for label, _ in numbered([name_of(metric) for metric in known])]
    leads = has_headline(result) and not result.asked_metrics
    first = lead_metric(result) if leads else result.main_metric
    return Choice(say("Metric"), list(zip(labels, known, strict=True)), first)


def by_metric(result: Result, chart: Callable[[Result, str], Figure]) -> View:
    return View(lambda metric: chart(result, metric), [result.once(metric_picker)])


def threshold_slider(result: Result) -> Choice:
    own = float(result.settings["threshold"])
    values = np.union1d(np.arange(1, 100) / 100, [own]).tolist()
    options = [(confidence_text(value), value) for value in values]
    return Choice(say("Threshold"), options, own, slider=True, main=True)


def class_picker(result: Result) -> Choice:
    """Its value is an output's place."""
    names = result.facts["labels"] or [result.target]
    return picker(say("Class"), names[-result.outcome.outputs :])
