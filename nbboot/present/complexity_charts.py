"""The choice of a level, as charts and in the explorer."""

import math
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Control, Tab, View, fixed
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, Spec, at, drawn, interval, layer, rows
from nbboot.present import axes
from nbboot.present.readings import as_good, has_headline, picks
from nbboot.present.result import Result
from nbboot.present.topic import Chart, Topic, holding
from nbboot.results.contents.model import COMPLEXITY
from nbboot.stats.choice import lowest
from nbboot.words.language import N_
from nbboot.words.messages import paragraph, say
from nbboot.words.names import name_of
from nbboot.words.numbers import figure

# The top of an axis over the least error: past this it is a log scale, and a ranking is cut there.
_LOG_SPAN, _RANKED_SPAN = 25, 4
_PENALTY_DECADES = 3


def _held_out(result: Result) -> pd.DataFrame:
    """Each level's cross-validated error, give or take a standard error."""
    cv = result.ds["score"].sel(criterion="cv").values
    se = result.ds["cv_se"].values if "cv_se" in result.ds else 0
    return pd.DataFrame(
        {
            "level": axes.level_names(result),
            "error": result.outcome.as_error(cv),
            "lower": result.outcome.as_error(np.maximum(cv - se, cv / 4)),
            "upper": result.outcome.as_error(cv + se),
            "tied": result.ds["tied"].values,
            "as_good": as_good(result),
            "chosen": np.arange(len(cv)) == result.focus,
        }
    )


def _ranking(result: Result) -> Figure:
    """Levels without an order, from the best down."""
    table = _held_out(result).loc[result.shown].dropna(subset="error")
    texts = table["error"].map(figure)
    table = table.assign(name=table["level"], value=table["error"], text=texts, tip=texts)
    table["role"] = np.where(table["as_good"], "main", "other")
    top = marks.ceiling(table[["error", "upper"]], _RANKED_SPAN * table["error"].min() or 1)
    caption = say(
        "The dashed line marks the choice, {level}. Those that do about as well are in colour, "
        "with one standard error.",
        level=result.level_phrase(),
    )
    return axes.forest(
        table,
        marks.number("x", axes.error_title(result), marks.error_ends(table["lower"], top)),
        say("Held-out error, best first"),
        table.loc[result.focus, "error"],
        alt=say("Cross-validated error of {levels}, best first.", levels=list(table["level"])),
        caption=caption + axes.ranked_note(result),
    )


def _error_axis(result: Result, held_out: pd.DataFrame, training: pd.Series) -> Spec:
    """Underfitting stays on the scale, since it is bounded; overfitting can run off it."""
    best, title = held_out["error"].min(), axes.error_title(result)
    limit = np.nanmax([2.5 * best, 1.3 * training.max(), held_out["error"][result.focus]])
    top = marks.ceiling(held_out[["error", "upper"]], limit)
    if top > _LOG_SPAN * best > 1e-9 * top:
        title = say("{title} (log scale)", title=title)
        return marks.number("y", title, (best / 3, top * 1.5), "log")
    return marks.number("y", title, marks.error_ends([*held_out["lower"], *training], top))


def _curves(result: Result) -> Figure:
    held_out = _held_out(result).assign(series=say("Cross-validated"), held_out=True)
    losses = result.ds["score"].reindex(criterion=["train"]).squeeze("criterion").values
    training = held_out[["level"]].assign(
        series=say("Training"), held_out=False, error=result.outcome.as_error(losses)
    )
    x, y = axes.complexity(result), _error_axis(result, held_out, training["error"])
    table = pd.concat([held_out, training], ignore_index=True).dropna(subset="error")
    bottom, top = y["scale"]["domain"]
    table["off"] = table["error"] > top
    # A training error under a log scale is left out: along the axis it would look like a plateau.
    table["y"] = table["error"].clip(upper=top).where(table["error"] >= bottom)
    table[["lower", "upper"]] = table[["lower", "upper"]].clip(bottom, top)
    table["tip"] = axes.tips(table["series"], table["level"], table["error"])
    colour = marks.legend({say("Cross-validated"): theme.ACCENT, say("Training"): theme.MUTED})
    point = {"x": x, "y": y, "color": colour}
    flag = {"type": "text", "text": say("chosen"), "fontWeight": "bold"}
    ring = {"type": "point", "size": 220, "strokeWidth": 1.5, "opacity": 1}
    layers = [
        layer({"type": "bar", "color": theme.ACCENT, "opacity": 0.1}, {"as_good": True}, x=x),
        layer({"type": "rule", "opacity": 0.55}, {"held_out": True}, **point | interval(y)),
        layer({"type": "line", "strokeDash": [5, 3]}, {"held_out": False}, **point),
        layer({"type": "line", "strokeWidth": 2.5}, {"held_out": True}, **point),
        layer(marks.dot(32), {"off": False}, **point, tooltip=TIP),
        marks.off_scale({}, x=x, y=y, color=colour, tooltip=TIP),
        layer(ring, {"chosen": True}, x=x, y=y),
        layer(flag, {"chosen": True}, x=x, y={"value": 10}),
    ]
    alt = say(
        "Training and cross-validated error at each level. At the choice, {level}, the "
        "cross-validated error is {error:rough}.",
        level=result.level_phrase(),
        error=held_out["error"][result.focus],
    )
    notes = [say("The error on held-out rows has whiskers of one standard error.")]
    if as_good(result).sum() > 1:
        notes.append(say("Shaded levels do about as well as the choice."))
    caption = paragraph(notes) + marks.off_scale_note(table)
    return Figure(table, say("Error against complexity"), layers, alt=alt, caption=caption)


def complexity(result: Result) -> Figure:
    return _curves(result) if result.ordered else _ranking(result)


def _scores(result: Result) -> dict[str, np.ndarray]:
    scores = result.ds["score"].transpose("criterion", "complexity").values
    return dict(zip(result.names("criterion"), scores, strict=True))


def criteria(result: Result, rescored: Mapping[str, np.ndarray] | None = None) -> Figure:
    """`rescored` has the scores of the rules whose settings the explorer has changed."""
    rescored, levels = rescored or {}, axes.level_names(result)
    scores = _scores(result) | dict(rescored)
    picked = result.once(picks) | {rule: int(lowest(own)) for rule, own in rescored.items()}
    rules = [name_of(rule) for rule in picked]
    ranks = pd.DataFrame([scores.get(rule, scores["cv"]) for rule in picked]).rank(1, "min")
    table = pd.DataFrame(
        {
            "rule": np.repeat(rules, len(levels)),
            "level": levels * len(rules),
            "merit": 1 / ranks.to_numpy().ravel(),
            "picked": np.equal.outer(list(picked.values()), range(len(levels))).ravel(),
        }
    )
    table["tip"] = [
        say("{rule}, {level}: rank {rank}", rule=rule, level=level, rank=rank)
        for rule, level, rank in zip(table["rule"], table["level"], ranks.values.flat, strict=True)
    ]
    x, y = axes.complexity(result), marks.category("rule", None, rules)
    shade: Spec = {"field": "merit", "type": "quantitative", "legend": None}
    shade["scale"] = {"domain": [0, 1], "range": [0, 0.55]}
    cell = {"type": "rect", "color": theme.ACCENT, "height": {"band": 0.85}}
    layers = [
        layer(cell, x=x, y=y, opacity=shade, tooltip=TIP),
        marks.once(marks.dashed(), x=at(levels[result.focus], x)),
        layer(marks.dot(70), {"picked": True}, x=x, y=y, tooltip=TIP),
    ]
    chosen = [levels[place] for place in sorted(set(picked.values()))]
    alt = say("The levels that the rules pick: {levels}.", levels=chosen)
    caption = say(
        "A dot is a rule's pick, and darker cells rank higher under it. The dashed line is the "
        "level chosen."
    )
    title = say("What each rule would pick")
    return Figure(table, title, layers, 22 * len(rules), alt=alt, caption=caption)


def penalty(result: Result) -> Figure:
    path, levels = result.ds["penalty_choice"], axes.level_names(result)
    table = pd.DataFrame({"x": path["penalty"].values, "place": map(result.place_of, path.values)})
    table = table[table["x"] > 0].dropna().astype({"place": int})
    table["level"] = [levels[place] for place in table["place"]]
    table["tip"] = axes.tips([say("Penalty")] * len(table), table["level"], table["x"])
    used = [result.settings["penalty"]] if result.settings["penalty"] else []
    span = [*table["x"], *used] or [1]
    title = say("{title} (log scale)", title=say("Penalty per degree of freedom"))
    x = marks.number("x", title, (min(span) / 1.2, max(span) * 1.2), "log")
    shown = [levels[place] for place in sorted(set(table["place"]), reverse=True)]
    y = marks.category("level", marks.label(result.level_title), shown)
    x["axis"]["grid"], y["axis"]["grid"] = False, True
    layers = [
        layer({"type": "line", "interpolate": "step", "color": theme.ACCENT}, x=x, y=y),
        layer(marks.dot(18, color=theme.ACCENT), x=x, y=y, tooltip=TIP),
        *(marks.once(marks.dashed(), x=at(value, x)) for value in used),
    ]
    notes = [
        say("The pick has the least training error plus penalty."),
        say("The dashed line is the penalty used.") if used else "",
    ]
    alt = say("As the penalty grows, the picks are {levels}.", levels=shown)
    title, height = say("The pick as the penalty grows"), max(90, 18 * len(shown))
    return Figure(table, title, layers, height, alt=alt, caption=paragraph(notes))


def _penalised(result: Result, penalty: float) -> np.ndarray:
    return np.asarray(result.once(_scores)["train"] + penalty * result.ds["effective_df"].values)


def _log_beliefs(result: Result, step: float) -> np.ndarray:
    """(prior or posterior, level), once each step up in complexity divides the prior by `step`."""
    with np.errstate(divide="ignore"):  # a level that the prior rules out stays ruled out
        prior = np.log(result.ds["prior"].values) - np.arange(len(result.levels)) * np.log(step)
    joint = prior + result.ds["log_evidence"].values
    joint[np.isnan(joint + result.once(_scores)["cv"])] = -np.inf
    return np.array([log - np.logaddexp.reduce(log) for log in (prior, joint)])


def _rule_bars(
    result: Result, bars: Mapping[str, np.ndarray], y: Spec, pick: int, title: str, caption: str
) -> Figure:
    """Two bars at each level, the narrow one before the wide, and a flag on the rule's pick."""
    names, x, top = axes.level_names(result), axes.complexity(result), y["scale"]["domain"][1]
    values = np.array(list(bars.values()))
    series, wide = np.repeat(list(bars), len(names)), np.repeat([True, False], len(names))
    table = pd.DataFrame(
        {
            "level": names * 2,
            "series": series,
            "wide": wide,
            "y": np.minimum(values, top).ravel(),
            "off": (values > top).ravel(),
            "tip": axes.tips(series, names * 2, values.ravel()),
        }
    )
    colour = marks.legend(dict(zip(bars, (theme.MUTED, theme.ACCENT), strict=True)))
    bar = {"x": x, "y": y, "color": colour, "tooltip": TIP}
    flag = rows(level=names[pick], y=values[:, pick].max())
    layers = [
        {"name": "wide"} | layer({"type": "bar", "width": {"band": 0.85}}, {"wide": True}, **bar),
        {"name": "thin"} | layer({"type": "bar", "width": {"band": 0.45}}, {"wide": False}, **bar),
        marks.off_scale({}, x=x, y=y),
        drawn("pick", {"type": "text", "text": "▼", "dy": -9}, flag, x=x, y=y),
    ]
    return Figure(table, title, layers, 170, caption=caption + marks.off_scale_note(table))


def _regularized(result: Result, penalty: float) -> Figure:
    training, total = result.once(_scores)["train"], _penalised(result, penalty)
    pick = int(lowest(total))
    ends = marks.round_ends([0, min(np.nanmax(total), 4 * total[pick])], 0.1)
    caption = say(
        "Training error plus {penalty} for each effective degree of freedom is least at {level}.",
        penalty=penalty,
        level=result.level_phrase(pick),
    )
    bars = {say("Training error"): training, say("With the penalty"): total}
    y = marks.number("y", say(result.outcome.loss_title), ends)
    return _rule_bars(result, bars, y, pick, name_of("regularized"), caption)


def _bayes(result: Result, step: float) -> Figure:
    beliefs = _log_beliefs(result, step)
    (prior, posterior), pick = np.exp(beliefs), int(lowest(-beliefs[1]))
    caption = say(
        "This prior gives {level} a posterior probability of {share:percent}.",
        level=result.level_phrase(pick),
        share=posterior[pick],
    )
    y = marks.number("y", say("Probability"), (0, 1.1))
    y["axis"]["format"] = "%"
    bars = {say("Prior"): prior, say("Posterior"): posterior}
    return _rule_bars(result, bars, y, pick, say("Bayesian choice"), caption)


def _rules_tab(result: Result) -> Tab:
    views, sliders = [], {}
    if "regularized" in result.names("criterion"):
        usual = result.settings["penalty"] or float(result.ds["penalty"].median())
        least, most = math.log10(usual) - _PENALTY_DECADES, math.log10(usual) + _PENALTY_DECADES
        tip = say("The price of each effective degree of freedom")
        slider = Control("log", say("Penalty"), usual, tooltip=tip, min=least, max=most, step=0.05)
        views.append(View(partial(_regularized, result), [slider]))
        sliders["regularized"] = slider
    if "bayes" in result.names("criterion"):
        tip = say("Each step up in complexity divides the run's prior by this")
        sliders["bayes"] = Control("log", say("Prior"), 1, tooltip=tip, min=-2, max=5, step=0.1)
        views.append(View(partial(_bayes, result), [sliders["bayes"]]))

    def rescored(*values: float) -> Figure:
        scores = {
            rule: -_log_beliefs(result, at)[1] if rule == "bayes" else _penalised(result, at)
            for rule, at in zip(sliders, values, strict=True)
        }
        return criteria(result, scores)

    controls = list(sliders.values())
    views += [fixed(complexity(result)), View(rescored, controls)]
    return Tab(N_("Complexity"), views, [controls], place=3)


def tabs(result: Result) -> Iterator[Tab]:
    if not result.ordered:
        yield Tab(N_("Ranking"), [fixed(complexity(result))], place=3)
    elif result.has_choice or not has_headline(result):
        yield _rules_tab(result)


TOPIC = Topic(
    kinds=COMPLEXITY.kinds,
    charts=(
        Chart("complexity", complexity, holding("score"), leads=lambda result: result.has_choice),
        Chart("criteria", criteria, lambda result: result.ordered and "choice" in result),
        Chart("penalty", penalty, lambda result: result.ordered and "penalty_choice" in result),
    ),
    tabs=tabs,
)
