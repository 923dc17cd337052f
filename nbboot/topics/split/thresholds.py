"""The refits' decisions as the threshold moves. Of several classes, one against the rest."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Choice, Tab, View, picker
from nbboot.charts.figure import Figure
from nbboot.charts.marks import drawn, evenly, line_key, rows
from nbboot.results.numbers import percent
from nbboot.topics.reading import Result
from nbboot.topics.split.arrays import CubeArrays

THRESHOLD_TAB = "Decisions"
MOST_CASES = 120
_STEADINESS = {"Steady": theme.VARIANCE, "Either way": theme.WARNING}
_RATES = {
    "Sensitivity": theme.ACCENT,
    "Specificity": theme.TRUTH,
    "Changed": theme.WARNING,
}


@dataclass(frozen=True, eq=False)
class _Decisions:
    """For one class: `rates` is (rate, threshold); `cases` is (fit, lower, upper) by case."""

    rates: np.ndarray
    cases: np.ndarray


def _decide(cube: CubeArrays, output: int, thresholds: np.ndarray) -> _Decisions:
    """The refits are scored against the pilot: on their own labels they would look too good."""
    level = cube.result.focus
    refits = cube.prediction[:, level, :, output]
    refits = np.sort(refits[np.isfinite(refits[:, 0])], axis=0)
    fitted, truth = cube.fitted[level, :, output], cube.truth[:, output]
    if not len(refits):
        return _Decisions(np.full((3, len(thresholds)), np.nan), np.empty((3, 0)))
    below = [np.searchsorted(column, thresholds, side="right") for column in refits.T]
    flagged = 1 - np.array(below) / len(refits)
    changed = np.where(fitted[:, None] > thresholds, 1 - flagged, flagged).mean(axis=0)
    with np.errstate(invalid="ignore"):
        found = truth @ flagged / truth.sum()
        cleared = (1 - truth) @ (1 - flagged) / (1 - truth).sum()
    shown = np.argsort(fitted)[evenly(len(fitted), MOST_CASES)]
    cases = np.vstack([fitted[shown], np.quantile(refits[:, shown], [0.05, 0.95], axis=0)])
    return _Decisions(np.array([found, cleared, changed]), cases)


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


class Thresholds:
    def __init__(self, cube: CubeArrays, output: Choice) -> None:
        """`output` is the control that picks a class, which the tabs share."""
        self.cube, self.result, self.output = cube, cube.result, output
        self.threshold = self.result.once(threshold_slider)
        self.thresholds = np.array([value for _, value in self.threshold.options])
        self.decisions = cache(lambda output: _decide(cube, output, self.thresholds))

    def tab(self) -> Tab:
        controls = (self.threshold, self.output)
        views = [View(self._cases, controls)]
        if "sensitivity_curve" not in self.result.ds:  # without held-out rows, the pilot must do
            views.append(View(self._rates, controls))
        return Tab(THRESHOLD_TAB, views, [controls], place=2)

    def _at(self, threshold: float, output: int) -> np.ndarray:
        return self.decisions(output).rates[:, np.searchsorted(self.thresholds, threshold)]

    def _cases(self, threshold: float, output: int) -> Figure:
        fit, lower, upper = self.decisions(output).cases
        steady, unsure = _STEADINESS
        series = np.where((lower <= threshold) & (upper > threshold), unsure, steady)
        place = (np.arange(len(fit)) + 0.5) / max(len(fit), 1)
        spans = pd.DataFrame(
            {"x": place.round(4), "y": lower.round(4), "upper": upper.round(4), "series": series}
        )
        x = marks.share("x", "Cases, from least to most likely")
        y = marks.share("y", self.cube.output_title(output))
        x["axis"]["grid"] = False
        span = {"x": x, "y": y, "y2": {"field": "upper"}, "color": line_key(_STEADINESS)}
        layers = [
            drawn("spans", {"type": "rule", "strokeWidth": 2}, None, **span),
            drawn("fits", marks.dot(7), rows(x=place.round(4), y=fit.round(4)), x=x, y=y),
            drawn("threshold", marks.dashed(), rows(y=threshold), y=y),
        ]
        note = (
            "Each bar holds 90% of a case's refits. On another sample, "
            f"{percent(self._at(threshold, output)[2])} of the decisions would change."
        )
        title = f"How steady is {marks.label(self.result.model_phrase, 50)}?"
        return Figure(spans, title, layers, 240, caption=note)

    def _rates(self, threshold: float, output: int) -> Figure:
        rates, here = self.decisions(output).rates, self._at(threshold, output)
        x, y = marks.share("x", "Threshold"), marks.share("y", "Share")
        series = np.repeat(list(_RATES), len(self.thresholds))
        curves = pd.DataFrame(
            {"x": np.tile(self.thresholds, 3), "y": rates.ravel().round(4), "series": series}
        )
        encoding = {"x": x, "y": y, "color": marks.legend(_RATES)}
        layers = [
            drawn("rates", {"type": "line", "strokeWidth": 2.2}, None, **encoding),
            drawn("cursor", marks.dashed(), rows(x=threshold), x=x),
            drawn("here", marks.dot(90), rows(x=threshold, y=here, series=[*_RATES]), **encoding),
        ]
        note = (
            f"By the pilot's probabilities, a refit finds {percent(here[0])} of the "
            f"'{marks.label(self.cube.output_names[output])}' cases and clears "
            f"{percent(here[1])} of the others."
        )
        return Figure(curves, "What the threshold trades", layers, 240, caption=note)
