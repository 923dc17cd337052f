"""The held-out decisions as the threshold moves. Of several classes, one against the rest."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Tab, View
from nbboot.charts.figure import Figure
from nbboot.charts.marks import BAND, drawn, interval, rows
from nbboot.results.numbers import percent
from nbboot.topics.decisions.figures import net_benefit
from nbboot.topics.decisions.reading import Decisions, share_text
from nbboot.topics.reading import Result
from nbboot.topics.split.thresholds import THRESHOLD_TAB, class_picker, threshold_slider

_RATES = {"Sensitivity": theme.ACCENT, "Specificity": theme.TRUTH}


def _note(found: Decisions, output: int, sensitivity: np.ndarray, specificity: np.ndarray) -> str:
    label, prevalence = marks.label(found.outputs[output]), found.prevalence[output]
    if not 0 < prevalence < 1:
        return f"The held-out rows do not hold both '{label}' and other cases."
    true, false = prevalence * sensitivity[0], (1 - prevalence) * (1 - specificity[0])
    flagged = "It flags none."
    if true + false > 1e-9:
        flagged = f"Of those that it flags, {percent(true / (true + false))} are '{label}'."
    return (
        f"On held-out rows it finds {share_text(sensitivity)} of the '{label}' cases and clears "
        f"{share_text(specificity)} of the others. {flagged}"
    )


def _trade(found: Decisions, threshold: float, output: int) -> Figure:
    curves = [found.figures(f"{name.lower()}_curve", output) for name in _RATES]
    value, lower, upper = np.hstack(curves).round(4)
    series, along = np.repeat(list(_RATES), len(found.thresholds)), np.tile(found.thresholds, 2)
    table = pd.DataFrame({"x": along, "y": value, "lower": lower, "upper": upper, "series": series})
    here = [curve[:, found.nearest(threshold)] for curve in curves]
    dots = rows(x=threshold, y=[figures[0] for figures in here], series=list(_RATES))
    x, y = marks.share("x", "Threshold"), marks.share("y", "Share")
    encoding = {"x": x, "y": y, "color": marks.legend(_RATES)}
    layers = [
        drawn("bands", BAND, None, **encoding | interval(y)),
        drawn("rates", {"type": "line", "strokeWidth": 2.2}, None, **encoding),
        drawn("cursor", marks.dashed(), rows(x=threshold), x=x),
        drawn("here", marks.dot(90), dots, **encoding),
    ]
    note = _note(found, output, *here)
    return Figure(table, "What the threshold finds and clears", layers, 240, caption=note)


def tabs(result: Result) -> Iterator[Tab]:
    if "sensitivity_curve" not in result.ds:
        return
    found = result.once(Decisions)
    controls = (result.once(threshold_slider), result.once(class_picker))
    views = [View(lambda threshold, output: _trade(found, threshold, output), controls)]
    if "net_benefit" in result:
        curve = cache(lambda output: net_benefit(result, output))
        x = {"field": "x", "type": "quantitative", "title": "Threshold"}

        def marked(threshold: float, output: int) -> Figure:
            return curve(output).under(drawn("cursor", marks.dashed(), rows(x=threshold), x=x))

        views.append(View(marked, controls))
    # With a cube, the tab already has the controls.
    yield Tab(THRESHOLD_TAB, views, [] if "zero_one" in result.ds else [controls], place=2)
