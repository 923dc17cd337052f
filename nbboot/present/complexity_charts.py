"""The choice of a level, as charts and in the explorer."""

import copy
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Factor, Tab, View, fixed
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, Spec, also, at, drawn, interval, layer, rows
from nbboot.present import axes
from nbboot.present.complexity import agreement
from nbboot.present.readings import as_good, has_headline, picks
from nbboot.present.result import Result
from nbboot.present.topic import Chart, Topic, holding
from nbboot.results.contents.model import COMPLEXITY
from nbboot.stats.choice import lowest
from nbboot.words.names import in_sentence, name_of
from nbboot.words.numbers import figure, percent, rough

_SERIES = {"Cross-validated": theme.ACCENT, "Training": theme.MUTED}
_STANDINGS = {"About as good": theme.ACCENT, "Worse": theme.MUTED}
_RING = {"type": "point", "size": 220, "strokeWidth": 1.5, "opacity": 1}
_LOG_SPAN = 25
_RANKED_SPAN = 4
_FLAT = 0.02  # a change of error that the eye does not see


def _error_table(result: Result) -> pd.DataFrame:
    ds = result.ds
    cv = ds["score"].sel(criterion="cv").values
    se = ds["cv_se"].values if "cv_se" in ds else np.zeros_like(cv)
    levels = axes.level_names(result)
    held_out = {
        "series": "Cross-validated",
        "level": levels,
        "error": result.outcome.as_error(cv),
        "lower": result.outcome.as_error(np.maximum(cv - se, cv / 4)),
        "upper": result.outcome.as_error(cv + se),
        "tied": ds["tied"].values,
        "as_good": as_good(result),
        "chosen": np.arange(len(levels)) == result.focus,
    }
    train = ds["score"].reindex(criterion=["train"]).transpose("criterion", ...).values[0]
    training = {"series": "Training", "level": levels, "error": result.outcome.as_error(train)}
    table = pd.concat([pd.DataFrame(held_out), pd.DataFrame(training)], ignore_index=True)
    return table.dropna(subset="error")


def _error_axis(result: Result, table: pd.DataFrame) -> Spec:
    """Underfitting stays on the scale, since it is bounded; overfitting can run off it."""
    held_out = table[table["series"] == "Cross-validated"]
    best = held_out["error"].min()
    underfit = table.loc[table["series"] == "Training", "error"].max()
    limit = np.nanmax(
        [2.5 * best, 1.3 * underfit, *held_out.loc[held_out["chosen"].eq(True), "error"]]
    )
    top = marks.ceiling(held_out[["error", "upper"]], limit)
    if top > _LOG_SPAN * best > 1e-9 * top:
        return marks.number(
            "y", f"{axes.error_title(result)} (log scale)", (best / 3, top * 1.5), "log"
        )
    return marks.number(
        "y", axes.error_title(result), marks.error_ends(table[["error", "lower"]], top)
    )


def _course(errors: pd.Series) -> str:
    """How a curve runs from the simplest level to the most complex."""
    first, last, least, most = errors.iloc[0], errors.iloc[-1], errors.min(), errors.max()
    slack = _FLAT * least
    if most - least <= slack:
        return "barely changes"
    falls, rises = first - least > slack, last - least > slack
    if most > max(first, last) + slack:
        return "goes up and down"
    if falls and rises:
        return "falls and then rises again"
    return "falls" if falls else "rises"


def _curves_caption(result: Result, table: pd.DataFrame) -> str:
    if not result.has_choice:
        return "Error on held-out rows, with one standard error, beside that on the training rows."
    names = {"Training": "training error (dashed)", "Cross-validated": "held-out error"}
    courses = [
        f"{name} {_course(errors)}"
        for series, name in names.items()
        if len(errors := table.loc[table["series"] == series, "error"])
    ]
    shaded = " Shaded levels do about as well as the choice." if as_good(result).sum() > 1 else ""
    return f"As the model grows, {'; '.join(courses)}.{shaded} Whiskers are one standard error."


def _ranking(result: Result) -> Figure:
    """Levels without an order, as dots from the best down."""
    table, y = _error_table(result), axes.ranked_levels(result)
    table = table[
        (table["series"] == "Cross-validated") & table["level"].isin(y["scale"]["domain"])
    ]
    table = table.sort_values("error", kind="stable")
    top = marks.ceiling(table[["error", "upper"]], _RANKED_SPAN * table["error"].min() or 1)
    x = marks.number("x", axes.error_title(result), marks.error_ends(table["lower"], top))
    table = table.assign(
        off=table["error"] > top,
        x=table["error"].clip(upper=top),
        lower=table["lower"].clip(upper=top),
        upper=table["upper"].clip(upper=top),
        standing=np.where(table["as_good"].eq(True), *_STANDINGS),
        tip=table["level"] + ": " + table["error"].map(figure),
    )
    shared = {"y": y, "color": marks.legend(_STANDINGS, "standing"), "tooltip": TIP}
    layers = [
        layer(
            {"type": "rule", "strokeWidth": 2}, x=also(x, "lower"), x2={"field": "upper"}, **shared
        ),
        layer(marks.dot(60), {"off": False}, x=x, **shared),
        marks.off_scale({}, "right", x=x, **shared),
        layer(_RING, {"chosen": True}, x=x, y=y),
    ]
    return Figure(
        table,
        "Held-out error, best first",
        layers,
        24 * len(result.shown),
        alt=f"Cross-validated error of each candidate. {'; '.join(table['tip'])}.",
        caption=f"The ring marks the choice, {result.level_phrase()}. Lines are one standard error."
        f"{axes.ranked_note(result)}{marks.off_scale_note(table)}",
    )


def complexity(result: Result) -> Figure:
    return _curves(result) if result.ordered else _ranking(result)


def _curves(result: Result) -> Figure:
    table = _error_table(result)
    x, y, colour = axes.complexity(result), _error_axis(result, table), marks.legend(_SERIES)
    bottom, top = y["scale"]["domain"]
    table["off"] = table["error"] > top
    # A training error under a log scale is left out: along the axis it would look like a plateau.
    table["y"] = table["error"].clip(upper=top).where(table["error"] >= bottom)
    table[["lower", "upper"]] = table[["lower", "upper"]].clip(bottom, top)
    table["tip"] = [f"{row.series}, {row.level}: {figure(row.error)}" for row in table.itertuples()]
    chosen = {"chosen": True}
    layers = [
        layer({"type": "bar", "color": theme.ACCENT, "opacity": 0.1}, {"as_good": True}, x=x),
        layer(
            {"type": "rule", "opacity": 0.55},
            {"series": "Cross-validated"},
            x=x,
            **interval(y),
            color=colour,
        ),
        layer(
            {"type": "line", "strokeDash": [5, 3]}, {"series": "Training"}, x=x, y=y, color=colour
        ),
        layer(
            {"type": "line", "strokeWidth": 2.5},
            {"series": "Cross-validated"},
            x=x,
            y=y,
            color=colour,
        ),
        layer(marks.dot(32), {"off": False}, x=x, y=y, color=colour, tooltip=TIP),
        marks.off_scale({}, x=x, y=y, color=colour, tooltip=TIP),
        layer(_RING, chosen, x=x, y=y),
        layer(
            {"type": "text", "text": "chosen", "fontWeight": "bold"}, chosen, x=x, y={"value": 10}
        ),
    ]
    best = table.loc[table["chosen"].eq(True), "error"].iloc[0]
    return Figure(
        table,
        "Error against complexity",
        layers,
        alt=f"Training and cross-validated error against {result.level_name}. At the choice, "
        f"{result.level_phrase()}, the cross-validated "
        f"{in_sentence(result.outcome.error_metric)} is {rough(best)}.",
        caption=_curves_caption(result, table) + marks.off_scale_note(table),
    )


def _criteria_table(result: Result) -> pd.DataFrame:
    ds, levels = result.ds, axes.level_names(result)
    rows = []
    for rule, pick in picks(result).items():
        scored = rule in result.names("criterion")
        scores = ds["score"].sel(criterion=rule if scored else "cv").to_series()
        ranks = scores.rank(method="min").to_numpy()
        rows += [
            {
                "rule": name_of(rule),
                "level": level,
                "merit": 1 / rank,
                "picked": place == pick,
                "tip": f"{name_of(rule)}, {level}: "
                + ("no score" if np.isnan(rank) else f"rank {rank:.0f}"),
            }
            for place, (level, rank) in enumerate(zip(levels, ranks, strict=True))
        ]
    return pd.DataFrame(rows)


def criteria(result: Result) -> Figure:
    table = _criteria_table(result)
    rules = list(dict.fromkeys(table["rule"]))
    x, y = axes.complexity(result), marks.category("rule", None, rules)
    shade: Spec = {"field": "merit", "type": "quantitative", "legend": None}
    shade["scale"] = {"domain": [0, 1], "range": [0, 0.55]}
    cell = {"type": "rect", "color": theme.ACCENT, "height": {"band": 0.85}}
    layers = [
        layer(cell, x=x, y=y, opacity=shade, tooltip=TIP),
        marks.once(marks.dashed(), x=at(axes.level_names(result)[result.focus], x)),
        layer(marks.dot(70), {"picked": True}, x=x, y=y, tooltip=TIP),
    ]
    return Figure(
        table,
        "What each rule would pick",
        layers,
        height=22 * len(rules),
        alt=f"The level that each rule picks. {agreement(result)}",
        caption="A dot is a rule's pick, and darker cells rank higher under it. The dashed line is "
        "the level chosen.",
    )


def _penalty_course(result: Result, table: pd.DataFrame) -> str:
    first, last = table["place"].iloc[[0, -1]]
    if table["place"].nunique() == 1:
        return f"Every penalty shown picks {result.level_phrase(first)}."
    start, end = result.level_phrase(first), result.level_phrase(last)
    return f"As the penalty grows, the pick goes from {start} to {end}."


def penalty(result: Result) -> Figure:
    path, levels = result.ds["penalty_choice"], axes.level_names(result)
    table = pd.DataFrame(
        {"penalty": path["penalty"].values, "place": map(result.place_of, path.values)}
    )
    table = table[table["penalty"] > 0].dropna().astype({"place": int})
    table["level"] = [levels[place] for place in table["place"]]
    table["tip"] = [f"Penalty {figure(row.penalty)}: {row.level}" for row in table.itertuples()]
    used = result.settings["penalty"] or 0
    span = [*table["penalty"], *([used] if used > 0 else [])] or [1]
    x = marks.number(
        "penalty",
        "Penalty per degree of freedom (log scale)",
        (min(span) / 1.2, max(span) * 1.2),
        "log",
    )
    x["axis"]["grid"] = False
    shown = [levels[place] for place in sorted(set(table["place"]), reverse=True)]
    y = marks.category("level", marks.label(result.level_name), shown)
    y["axis"]["grid"] = True
    layers = [
        layer({"type": "line", "interpolate": "step", "color": theme.ACCENT}, x=x, y=y),
        layer(marks.dot(18, color=theme.ACCENT), x=x, y=y, tooltip=TIP),
        *([marks.once(marks.dashed(), x=at(used, x))] if used > 0 else []),
    ]
    return Figure(
        table,
        "The pick as the penalty grows",
        layers,
        max(90, 18 * len(shown)),
        alt=f"The level with the least regularised error, against the penalty: {', '.join(shown)}.",
        caption="Regularised error is training error plus a penalty for each effective degree of "
        f"freedom. {_penalty_course(result, table)}"
        + (" The dashed line is the penalty used." if used > 0 else ""),
    )


CHARTS = (
    Chart("complexity", complexity, holding("score"), leads=lambda result: result.has_choice),
    Chart("criteria", criteria, lambda result: result.ordered and "choice" in result),
    Chart("penalty", penalty, lambda result: result.ordered and "penalty_choice" in result),
)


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


TOPIC = Topic(kinds=COMPLEXITY.kinds, charts=CHARTS, tabs=tabs)
