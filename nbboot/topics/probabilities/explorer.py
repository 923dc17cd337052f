"""Calibration, beside the decisions at each threshold."""

from collections.abc import Iterator

from nbboot.charts import marks
from nbboot.charts.controls import Tab, View
from nbboot.charts.figure import Figure
from nbboot.charts.marks import drawn, rows
from nbboot.topics.probabilities.figures import calibration
from nbboot.topics.reading import Result
from nbboot.topics.split.thresholds import THRESHOLD_TAB, threshold_slider


def tabs(result: Result) -> Iterator[Tab]:
    if "calibration" not in result:
        return
    curve = calibration(result)
    x = {"field": "x", "type": "quantitative", "title": "Predicted probability"}

    def marked(threshold: float) -> Figure:
        return curve.under(drawn("cursor", marks.dashed(), rows(x=threshold), x=x))

    yield Tab(THRESHOLD_TAB, [View(marked, [result.once(threshold_slider)])])
