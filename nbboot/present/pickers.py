"""The tabs, controls and colours that several topics share. Get one through `result.once`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nbboot.charts import theme
from nbboot.charts.controls import Choice, View, numbered, picker
from nbboot.charts.figure import Figure
from nbboot.charts.marks import Rows, Spec, dashed, drawn, rows
from nbboot.present.readings import has_headline, known_metrics, lead_metric
from nbboot.present.result import Result
from nbboot.words.language import N_
from nbboot.words.messages import say
from nbboot.words.names import name_of
from nbboot.words.numbers import confidence_text

ERROR_TAB, THRESHOLD_TAB = N_("Error"), N_("Decisions")
# In place of a threshold: of several classes, the model predicts the likeliest.
LIKELIEST = -1.0


def metric_picker(result: Result) -> Choice:
    known = known_metrics(result)
    labels = [label for label, _ in numbered([name_of(metric) for metric in known])]
    leads = has_headline(result) and not result.asked_metrics
    first = lead_metric(result) if leads else result.main_metric
    return Choice(say("Metric"), list(zip(labels, known, strict=True)), first)


def by_metric(result: Result, chart: Callable[[Result, str], Figure]) -> View:
    return View(lambda metric: chart(result, metric), [result.once(metric_picker)])


def threshold_slider(result: Result) -> Choice:
    """It opens on the rule by which the result's own figures were counted."""
    own = own_threshold(result)
    named = {
        say("likeliest class") if value == LIKELIEST else confidence_text(round(value, 4)): value
        for value in [*(step / 100 for step in range(1, 100)), own]
    }
    options = sorted(named.items(), key=lambda option: option[1])
    return Choice(say("Threshold"), options, own, slider=True, main=True)


def own_threshold(result: Result) -> float:
    return float(result.settings["threshold"]) if result.outcome.has_threshold else LIKELIEST


def at_threshold(threshold: float, **columns: Any) -> Rows:
    """Marks at a threshold. The likeliest class has no place on that axis."""
    return [] if threshold == LIKELIEST else rows(x=threshold, **columns)


def threshold_cursor(threshold: float, x: Spec) -> Spec:
    return drawn("cursor", dashed(), at_threshold(threshold), x=x)


def class_colours(result: Result) -> list[str]:
    """By output, for every chart. When the colours run out, the rarest classes are grey."""
    if result.outcome.has_order:
        return theme.in_order(result.outcome.outputs)
    held = result.ds["confusion"].sum("predicted") if "confusion" in result.ds else [1]
    counts = np.array(result.facts.get("class_counts") or held)[-result.outcome.outputs :]
    commonest = np.sort(np.argsort(-counts, kind="stable")[: len(theme.SERIES)])
    colours = dict(zip(commonest.tolist(), theme.SERIES, strict=False))
    return [colours.get(output, theme.MUTED) for output in range(result.outcome.outputs)]


def class_picker(result: Result) -> Choice:
    """Its value is an output's place."""
    names = result.labels or [result.target]
    return picker(say("Class"), names[-result.outcome.outputs :])
