"""The choice of complexity, under a penalty and a prior of the user's own."""

import copy
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Factor, Tab, View, fixed
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, drawn, rows
from nbboot.results.numbers import figure, percent
from nbboot.results.wording import name_of
from nbboot.stats.choice import lowest
from nbboot.topics import axes
from nbboot.topics.complexity.figures import complexity, criteria
from nbboot.topics.error.reading import has_headline
from nbboot.topics.reading import Result

_COSTS = {"Training error": theme.MUTED, "Penalty": theme.ACCENT}
_BELIEFS = {"Prior": theme.MUTED, "Posterior": theme.ACCENT}
_HEIGHT = 170
_DECADES = 3


class _Rules:
    def __init__(self, result: Result) -> None:
        self.result, self.names = result, axes.level_names(result)
        scores = result.ds["score"].transpose("criterion", "complexity").values
        self.scores = dict(zip(result.names("criterion"), scores, strict=True))
        self.usable = ~np.isnan(self.scores["cv"])
        self.penalty = self._penalty_slider() if "regularized" in self.scores else None
        self.prior = self._prior_slider() if "bayes" in self.scores else None

    def _penalty_slider(self) -> Factor:
        usual = self.result.settings["penalty"] or float(self.result.ds["penalty"].median())
        powers = (math.log10(usual) - _DECADES, math.log10(usual) + _DECADES, 0.05)
        return Factor("Penalty", usual, powers, "The price of each effective degree of freedom")

    def _prior_slider(self) -> Factor:
        tooltip = "Each step up in complexity divides the run's prior by this"
        return Factor("Prior", 1, (-2, 5, 0.1), tooltip)

    def tab(self) -> Tab:
        sliders = [slider for slider in (self.penalty, self.prior) if slider is not None]
        views = [View(self._regularized, [self.penalty])] if self.penalty else []
        views += [View(self._bayes, [self.prior])] if self.prior else []
        views += [fixed(complexity(self.result)), View(self._criteria, sliders)]
        return Tab("Complexity", views, [sliders], place=3)

    def _costs(self, penalty: float) -> np.ndarray:
        return np.array([self.scores["train"], penalty * self.result.ds["effective_df"].values])

    def _log_prior(self, step: float) -> np.ndarray:
        with np.errstate(divide="ignore"):  # a level that the prior rules out stays ruled out
            log = np.log(self.result.ds["prior"].values) - np.arange(len(self.names)) * np.log(step)
        return np.asarray(log - np.logaddexp.reduce(log))

    def _bayes_score(self, step: float) -> np.ndarray:
        score = -self._log_prior(step) - self.result.ds["log_evidence"].values
        return np.where(self.usable, score, np.nan)

    def _criteria(self, *_: float) -> Figure:
        """The report's chart, of the result that these settings would have given."""
        moved = {"regularized": self._costs(self.penalty.value).sum(axis=0)} if self.penalty else {}
        moved |= {"bayes": self._bayes_score(self.prior.value)} if self.prior else {}
        ds = self.result.ds
        score, choice = ds["score"].transpose("criterion", ...).copy(), ds["choice"].copy()
        for rule, values in moved.items():
            score.values[list(self.scores).index(rule)] = values
            place = self.result.names("rule").index(rule)
            choice.values[place] = ds["complexity"].values[lowest(values)]
        other = copy.copy(self.result)
        other.ds = ds.assign(score=score, choice=choice)
        return criteria(other)

    def _flag(self, place: int, height: float, x: Any, y: Any) -> Any:
        mark = {"type": "text", "text": "▼", "dy": -9}
        return drawn("pick", mark, rows(level=self.names[place], y=height), x=x, y=y)

    def _regularized(self, penalty: float) -> Figure:
        costs = self._costs(penalty)
        ends = costs.cumsum(axis=0)
        pick = int(lowest(ends[1]))
        top = marks.round_ends([0, min(np.nanmax(ends[1]), 4 * ends[1, pick])], 0.1)[1]
        loss = self.result.outcome.loss_title
        x, y = axes.complexity(self.result), marks.number("y", loss, (0, top))
        table = pd.DataFrame(
            {
                "level": self.names * 2,
                "series": np.repeat(list(_COSTS), len(self.names)),
                "y": np.minimum(ends, top).ravel(),
                "start": np.minimum(ends - costs, top).ravel(),
                "tip": [f"{value:.3g}" for value in costs.ravel()],
            }
        )
        bar = {"type": "bar", "width": {"band": 0.75}}
        encoding = {"y2": {"field": "start"}, "color": marks.legend(_COSTS), "tooltip": TIP}
        layers = [drawn("costs", bar, None, x=x, y=y, **encoding)]
        cut = rows(level=np.array(self.names)[ends[1] > top], y=top)
        layers.append(drawn("cut", marks.dot(70, shape="triangle-up"), cut, x=x, y=y))
        layers.append(self._flag(pick, ends[1, pick], x, y))
        note = (
            f"Training error plus {figure(penalty)} for each effective degree of freedom is least "
            f"at {self.result.level_phrase(pick)}."
        )
        if cut:
            note += " Triangles mark bars beyond the scale."
        return Figure(table, name_of("regularized"), layers, _HEIGHT, caption=note)

    def _bayes(self, step: float) -> Figure:
        score = self._bayes_score(step)
        pick = int(lowest(score))
        odds = np.nan_to_num(np.exp(score[pick] - score))
        prior, posterior = np.exp(self._log_prior(step)), odds / odds.sum()
        x, y = axes.complexity(self.result), marks.number("y", "Probability", (0, 1.1))
        y["axis"]["format"] = "%"
        series, shares = np.repeat(list(_BELIEFS), len(prior)), np.append(prior, posterior)
        tips = [f"{name} {share:.1%}" for name, share in zip(series, shares, strict=True)]
        table = pd.DataFrame({"level": self.names * 2, "y": shares, "series": series, "tip": tips})
        layers, encoding = [], {"x": x, "y": y, "color": marks.legend(_BELIEFS), "tooltip": TIP}
        for name, band in (("Prior", 0.85), ("Posterior", 0.45)):
            bar = {"type": "bar", "width": {"band": band}}
            layers.append({"name": name.lower()} | marks.layer(bar, {"series": name}, **encoding))
        layers.append(self._flag(pick, max(prior[pick], posterior[pick]), x, y))
        tilt = "The run's own prior"
        if not math.isclose(step, 1):
            tilt += f", divided by {figure(step)} at each step up in complexity,"
        note = (
            f"{tilt} gives {self.result.level_phrase(pick)} a posterior probability of "
            f"{percent(posterior[pick])}."
        )
        return Figure(table, "Bayesian choice", layers, _HEIGHT, caption=note)


def tabs(result: Result) -> Iterator[Tab]:
    if not result.ordered:
        yield Tab("Ranking", [fixed(complexity(result))], place=3)
    elif result.has_choice or not has_headline(result):
        yield _Rules(result).tab()
