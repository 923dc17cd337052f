"""What happens when a classifier's predictions are acted on?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Tab, View
from nbboot.charts.figure import Figure
from nbboot.charts.marks import BAND, TIP, drawn, interval, layer
from nbboot.present.pickers import (
    LIKELIEST,
    THRESHOLD_TAB,
    at_threshold,
    class_colours,
    class_picker,
    own_threshold,
    threshold_cursor,
    threshold_slider,
)
from nbboot.present.privacy import UNNAMED
from nbboot.present.readings import acts_on_labels, keyed, telling_span
from nbboot.present.result import Result
from nbboot.present.topic import (
    Block,
    Chart,
    Folded,
    Heading,
    Method,
    Plot,
    Table,
    Tile,
    Topic,
    holding,
)
from nbboot.results.contents.classes import DECISIONS
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, paragraph, say
from nbboot.words.names import own_label
from nbboot.words.numbers import Estimate, Share, figure, percent, percent_range, whole

# A class that is predicted under this share of the times that it occurs is all but never predicted.
HARDLY = 0.15
# More classes than these are folded away, and more columns than these would not fit.
MOST_LISTED, MOST_COLUMNS = 10, 6
MOST_CURVES = 5
# The decision curve's axis reaches this share of its height below zero.
BELOW_ZERO = 0.2

RATE_NAMES = {
    "sensitivity": N_("Sensitivity"),
    "specificity": N_("Specificity"),
    "ppv": N_("Positive predictive value"),
    "npv": N_("Negative predictive value"),
}
_RATE_COLOURS = {"sensitivity": theme.ACCENT, "specificity": theme.TRUTH}
_LINE = {"type": "line", "strokeWidth": 2.2}


class Counted(Share):
    """A share of counted cases, so that none of them is 0% and no mere bound."""

    @property
    def point(self) -> str:
        return super().point if self.value else percent(0)

    def __str__(self) -> str:
        return say("undefined") if np.isnan(self.value) else super().__str__()


def has_decisions(result: Result) -> bool:
    return "confusion" in result.ds


@dataclass(frozen=True, eq=False)
class Decisions:
    """An output is the positive one of two classes, or each one of more. Use `result.once`."""

    result: Result

    @cached_property
    def labels(self) -> list[str]:
        return [own_label(label) if label == UNNAMED else label for label in self.result.labels]

    @property
    def shown(self) -> list[int]:
        """The places of the outputs whose own decisions may be given."""
        return [k for k in range(len(self.outputs)) if k not in self.result.withheld.decisions]

    @property
    def outputs(self) -> list[str]:
        return self.labels[1:] if self.result.outcome.has_threshold else self.labels

    @cached_property
    def counts(self) -> np.ndarray:
        """(actual, predicted)"""
        return self.result.ds["confusion"].transpose("actual", "predicted").values

    @cached_property
    def members(self) -> np.ndarray:
        """The scored rows of each class."""
        return np.asarray(self.counts.sum(axis=1).round(6))

    @property
    def prevalence(self) -> np.ndarray:
        """Each output's share of the scored rows."""
        return np.asarray((self.members / self.members.sum())[-len(self.outputs) :])

    @property
    def thresholds(self) -> np.ndarray:
        return self.result.ds["threshold"].values

    def nearest(self, threshold: float) -> int:
        return int(np.abs(self.thresholds - threshold).argmin())

    def commonest(self, most: int) -> list[int]:
        """The places of the commonest outputs that have rows, in their own order."""
        order = sorted(self.shown, key=lambda place: -self.prevalence[place])[:most]
        return sorted(int(place) for place in order if self.prevalence[place])

    def figures(self, variable: str, output: int = 0) -> np.ndarray:
        """(3, ...): the estimate and its bounds."""
        ds = self.result.ds
        value, bounds = ds[variable].variable, ds[f"{variable}_interval"].variable
        if "label" in value.dims:
            value, bounds = value.isel(label=output), bounds.isel(label=output)
        return np.concatenate([value.values[None], bounds.transpose("bound", ...).values])

    def rate(self, variable: str, output: int = 0) -> Counted:
        return Counted(*self.figures(variable, output))


def _remedy(found: Decisions, is_positive: bool) -> Iterator[Finding]:
    """For a class that is all but never predicted."""
    result = found.result
    if not result.outcome.has_threshold:
        message = N_("To find such a class, set it against the rest and use a lower threshold.")
        yield finding("remedy.two_classes", message)
        return
    if result.facts["output"] != "probability":
        message = N_("To find them, use a model that gives probabilities, and move its threshold.")
        yield finding("remedy.probabilities", message)
        return
    if result.settings.get("costs"):  # they have set the threshold
        return
    # At the class's own share, a calibrated model has the most sensitivity plus specificity.
    place = found.nearest(found.prevalence[0])
    threshold, own = found.thresholds[place], result.settings["threshold"]
    rates = {name: found.figures(f"{name}_curve")[0, place] for name in _RATE_COLOURS}
    if (threshold < own if is_positive else threshold > own) and sum(rates.values()) > 1:
        message = N_(
            "To find them, use threshold={threshold}, where sensitivity is {sensitivity:percent} "
            "and specificity {specificity:percent}."
        )
        as_code = f"{threshold:g}"  # it is to be typed, whatever the language
        yield finding("remedy.threshold", message, threshold=as_code, **rates)
    else:
        message = N_("To find them, move the threshold, or use inputs that tell them apart.")
        yield finding("remedy.inputs", message)


def _verdict(result: Result) -> Iterator[Finding | list[Finding]]:
    if not acts_on_labels(result):
        return
    found = result.once(Decisions)
    seldom = np.flatnonzero(found.counts.sum(axis=0) < HARDLY * found.members).tolist()
    if places := [place for place in seldom if place not in result.withheld.decisions]:
        neglected = finding(
            # Of several classes, the decision has named those that are seldom found.
            "neglected" if result.outcome.has_threshold else "neglected_classes",
            "The model seldom or never predicts {labels:quoted} ({share:percent} of the cases).",
            labels=[found.labels[place] for place in places],
            share=found.members[places].sum() / found.members.sum(),
        )
        yield [neglected, *_remedy(found, is_positive=places == [1])]
    elif result.outcome.has_threshold and found.members.all():
        yield finding(
            "rates",
            "It finds {sensitivity.point} of the {positive:quoted} cases, and clears "
            "{specificity.point} of the others.",
            positive=found.labels[1],
            **{name: found.rate(name) for name in _RATE_COLOURS},
        )


def _rule(result: Result) -> str:
    if not result.outcome.has_threshold:
        return say("The model predicts the likeliest class. Each class is set against the rest.")
    own = N_("The model itself decides when to predict the positive class, {label:quoted}.")
    by_threshold = N_(
        "The model predicts the positive class, {label:quoted}, when its probability is above "
        "{threshold:exact}."
    )
    if result.settings.get("costs"):
        by_threshold = N_(
            "The model predicts the positive class, {label:quoted}, when its probability is above "
            "{threshold:percent}, which follows from the costs."
        )
    message = by_threshold if result.facts["output"] == "probability" else own
    return say(message, label=result.labels[1], threshold=result.settings["threshold"])


def _methods(result: Result) -> Iterator[Method]:
    message = N_(
        "Sensitivity, specificity and predictive values were counted on the same predictions, with "
        "intervals of Wilson's form."
    )
    yield Method(paragraph([_rule(result), say(message)]))
    refitted = result.kind == "validation"
    if result.settings["groups"]:
        yield Method(say("They allow for the likeness of rows within groups."))
    elif refitted and result.settings["time"]:
        yield Method(say("They allow for the likeness of rows within stretches of time."))
    if refitted:
        yield Method(say("They were widened by a margin that was set by simulation."))


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    found = result.once(Decisions)
    rates = {k: {name: keyed(found.rate(name, k)) for name in RATE_NAMES} for k in found.shown}
    names = result.facts["labels"][1:] if result.outcome.has_threshold else found.outputs
    yield "decisions", {names[output]: own for output, own in rates.items()}


def _tiles(result: Result) -> Iterator[Tile]:
    if has_decisions(result) and result.outcome.has_threshold and acts_on_labels(result):
        for name in _RATE_COLOURS:
            if name in result:
                rate = result.once(Decisions).rate(name)
                yield Tile(say(RATE_NAMES[name]), rate.point, telling_span(rate))


def _rate_tables(found: Decisions) -> Sequence[Block]:
    result = found.result
    meanings = say(
        "Sensitivity is the share of a class's cases that the model finds, and specificity the "
        "share of the other cases that it clears. The predictive values say how often it is right "
        "when it does and does not predict the class, and hold only where the classes are as "
        "common as here."
    )
    notes = [meanings]
    if any(result.ds[name].isnull().any() for name in RATE_NAMES):
        notes.append(say("A share is undefined when it would be a share of no cases."))
    caption = say("Decisions, with {confidence} intervals", confidence=result.confidence)
    if result.outcome.has_threshold:
        rows = [[say(title), str(found.rate(name))] for name, title in RATE_NAMES.items()]
        return [Table(caption, [say("Measure"), say("Share")], rows, notes)]

    def by_class(caption: str, names: list[str], notes: list[str]) -> Table:
        rows = [
            [found.labels[k], *(str(found.rate(name, k)) for name in names)] for k in found.shown
        ]
        return Table(
            caption, [say("Class"), *(say(RATE_NAMES[name]) for name in names)], rows, notes
        )

    tables = [  # one table of all four is wider than the page
        by_class(caption, ["sensitivity", "specificity"], []),
        by_class(say("Predictive values"), ["ppv", "npv"], notes),
    ]
    return tables if len(found.labels) <= MOST_LISTED else [Folded(say("Every class"), tables)]


def _confusion(found: Decisions) -> Block:
    result, labels, figures = found.result, found.labels, found.figures("confusion")

    def cell(actual: int, predicted: int) -> str:
        rows, lower, upper = figures[:, actual, predicted]
        # A mean count has a decimal only where whole rows would hide it.
        count = figure(rows, digits=1) if 0 < rows < 0.95 else whole(round(rows))
        low, high = int(np.floor(lower + 1e-9)), int(np.ceil(upper - 1e-9))
        return say("{count} ({low} to {high})", count=count, low=low, high=high)

    places = range(len(labels))
    shown = [place for place in places if place not in result.withheld.decisions]
    notes = [
        say("Each cell counts rows, with {confidence} intervals.", confidence=result.confidence)
    ]
    if result.is_weighted:
        notes.append(say("Each row counts by its weight, so these are no numbers of people."))
    elif not np.allclose(found.counts, found.counts.round()):
        notes.append(say("Each count is a mean over the repeats of the folds."))
    if len(labels) <= MOST_COLUMNS:
        rows = [[labels[actual], *(cell(actual, k) for k in places)] for actual in shown]
        columns = [say("True class"), *(say("Predicted {label}", label=k) for k in labels)]
        return Table(say("Confusion matrix"), columns, rows, [paragraph(notes)])
    wrong = [(a, k) for a in shown for k in places if a != k and found.counts[a, k]]
    if not wrong:
        return say("None of these classes was mistaken for another.")
    worst = sorted(wrong, key=lambda pair: -found.counts[pair])[:MOST_LISTED]
    rows = [[labels[actual], labels[k], cell(actual, k)] for actual, k in worst]
    notes.append(say("The whole confusion matrix is the result's variable 'confusion'."))
    columns = [say("True class"), say("Predicted"), say("Rows")]
    return Table(say("The commonest confusions"), columns, rows, [paragraph(notes)])


def _intercept(found: Decisions) -> Block:
    def text(output: int) -> str:
        intercept = Estimate(*found.figures("calibration_intercept", output))
        return say("undefined") if np.isnan(intercept.value) else str(intercept)

    meaning = say("It is 0 when the probabilities are right on average, and above 0 when too low.")
    if found.result.outcome.has_threshold:
        return paragraph([say("The calibration intercept is {value}.", value=text(0)), meaning])
    rows = [[found.labels[output], text(output)] for output in found.shown]
    message = N_("Calibration intercept, with {confidence} intervals")
    caption = say(message, confidence=found.result.confidence)
    table = Table(caption, [say("Class"), say("Intercept")], rows, [meaning])
    return Folded(say("The calibration intercept of each class"), [table])


def _section(result: Result) -> Iterator[Block]:
    if not has_decisions(result):
        return
    found = result.once(Decisions)
    # Of a risk, no one threshold is the model's own, and the curve over all of them comes first.
    is_risk = result.outcome.has_threshold and not result.outcome.judges_labels
    yield Heading("benefit" if is_risk else "decisions", say("How good are its decisions?"))
    yield Plot("net_benefit") if is_risk else ""
    yield _rule(result)
    yield from _rate_tables(found)
    yield _confusion(found)
    yield Plot("roc")
    yield "" if is_risk else Plot("net_benefit")
    if result.facts["output"] != "probability":
        yield say("Without probabilities, it has no net benefit and no calibration intercept.")
    elif "calibration_intercept" in result:
        yield _intercept(found)


def _roc_table(found: Decisions, output: int, series: str) -> pd.DataFrame:
    """From the highest threshold down, between the two corners, without repeated points."""
    found_share, lower, upper = found.figures("sensitivity_curve", output)[:, ::-1]
    alarms = 1 - found.figures("specificity_curve", output)[0, ::-1]
    columns = {"x": alarms, "y": found_share, "lower": lower, "upper": upper}
    table = pd.DataFrame({name: [0, *values, 1] for name, values in columns.items()}).round(3)
    table["threshold"] = [1, *found.thresholds[::-1], 0]
    table = table.drop_duplicates(["x", "y"]).dropna().assign(series=series, role="curve")
    return table.assign(step=np.arange(len(table)))


def roc(result: Result) -> Figure:
    found = result.once(Decisions)
    outputs, names = found.commonest(MOST_CURVES), marks.labels(found.outputs)
    curves = pd.concat([_roc_table(found, k, names[k]) for k in outputs], ignore_index=True)
    decided = pd.DataFrame(
        {"series": names[k], "role": "decided", "y": found.figures("sensitivity", k)[0]}
        | {"x": 1 - found.figures("specificity", k)[0]}
        for k in outputs
    )
    table = pd.concat([curves, decided], ignore_index=True)
    tip = N_("Sensitivity {y:percent}, specificity {x:percent}")
    above = N_("Sensitivity {y:percent}, specificity {x:percent} above {threshold}")
    is_probability = result.facts["output"] == "probability"
    table["tip"] = [
        say(above if is_probability and role == "curve" else tip, x=1 - x, y=y, threshold=at)
        for role, x, y, at in table[["role", "x", "y", "threshold"]].to_numpy()
    ]
    x = marks.share("x", say("False alarms (1 - specificity)"))
    y = marks.share("y", say("Cases found (sensitivity)"))
    colour = marks.legend({names[k]: result.once(class_colours)[k] for k in outputs})
    curve, order = {"role": "curve"}, {"field": "step", "type": "quantitative"}
    layers = [marks.diagonal(x, y)]
    message = N_(
        "The ROC curve of {labels:quoted} against the rest. A lower threshold moves up and to the "
        "right, a dot is the model as it now decides, and the dashed line is chance."
    )
    caption = [say(message, labels=[found.outputs[k] for k in outputs])]
    if result.outcome.has_threshold:
        colour |= {"legend": None}
        layers.append(layer(BAND, curve, x=x, color=colour, **interval(y)))
        message = N_("The band is sensitivity's {confidence} interval.")
        caption.append(say(message, confidence=result.confidence))
    layers += [
        layer(_LINE, curve, x=x, y=y, color=colour, order=order),
        layer(marks.dot(60, opacity=0), curve, x=x, y=y, color=colour, tooltip=TIP),
        layer(marks.dot(110), {"role": "decided"}, x=x, y=y, color=colour, tooltip=TIP),
    ]
    points = table[table["role"] == "decided"]
    alt = say("The ROC curve. {points}.", points="; ".join(points["series"] + ": " + points["tip"]))
    table, title = table.drop(columns="threshold"), say("Cases found, and false alarms")
    return Figure(table, title, layers, 250, alt=alt, caption=paragraph(caption))


def _worthwhile(found: Decisions, lower: np.ndarray, everyone: np.ndarray) -> str:
    """The longest run of thresholds at which the model surely beats both simple strategies."""
    wins = np.concatenate([[False], lower > np.maximum(everyone, 0), [False]])
    starts, stops = np.flatnonzero(np.diff(wins)).reshape(-1, 2).T
    if not len(starts):
        return say("At no threshold does the band lie above both other lines.")
    first, last = found.thresholds[starts], found.thresholds[stops - 1]
    run = (last - first).argmax()
    span = percent_range(first[run], last[run])
    return say("The band lies above both other lines at {thresholds}.", thresholds=span)


def net_benefit(result: Result, output: int | None = None) -> Figure:
    """Of several classes, the page shows the commonest and the explorer any."""
    found = result.once(Decisions)
    output = max(found.shown, key=lambda k: found.prevalence[k]) if output is None else output
    value, lower, upper = found.figures("net_benefit", output)
    everyone = result.ds["net_benefit_all"].transpose("threshold", ...).values
    everyone = everyone.reshape(len(value), -1)[:, output]
    top = marks.round_ends([0, max(found.prevalence[output], 0.001)], 0.1)[1]
    ends = (-BELOW_ZERO * top, top)
    model, treat_all, treat_none = say("The model"), say("Treat all"), say("Treat none")
    lines = [
        {"series": model, "x": found.thresholds, "y": value, "lower": lower, "upper": upper},
        {"series": treat_all, "x": found.thresholds, "y": everyone},
        {"series": treat_none, "x": [0.0, 1.0], "y": 0.0},
    ]
    table = pd.concat(map(pd.DataFrame, lines), ignore_index=True).round(5)
    table[["lower", "upper"]] = table[["lower", "upper"]].clip(*ends)
    table["y"] = table["y"].clip(lower=-top)  # far enough off the chart to keep its direction
    table = table[(table["series"] == model) | (table["y"].shift() > -top) | (table["y"] > -top)]
    x, y = marks.share("x", say("Threshold")), marks.number("y", say("Net benefit"), ends)
    colour = marks.legend({model: theme.ACCENT, treat_all: theme.WARNING, treat_none: theme.MUTED})
    layers = [
        layer(BAND, {"series": model}, x=x, **interval(y), color=colour),
        layer(_LINE | {"clip": True}, x=x, y=y, color=colour),
    ]
    label, worthwhile = found.outputs[output], _worthwhile(found, lower, everyone)
    alt = say("Net benefit for {label:quoted}, beside treating all or none.", label=label)
    caption = say(
        "Net benefit is the share of all cases that are rightly treated as {label:quoted}, less a "
        "charge for false alarms: a threshold of 20% says that one case found is worth four false "
        "alarms. The highest line is the best choice.",
        label=label,
    )
    alt, caption = paragraph([alt, worthwhile]), paragraph([caption, worthwhile])
    title = result.word(result.outcome.words.benefit, time=marks.label(result.terms["time"], 16))
    return Figure(table, title, layers, 230, alt=alt, caption=caption)


def _has_roc(result: Result) -> bool:
    return "sensitivity_curve" in result and "specificity_curve" in result


def _outcome(found: Decisions, output: int, finds: Counted, clears: Counted) -> Iterator[str]:
    label, prevalence = marks.label(found.outputs[output]), found.prevalence[output]
    if not 0 < prevalence < 1:
        yield say("The held-out rows do not hold both {label:quoted} and other cases.", label=label)
        return
    message = N_(
        "It finds {finds} of the held-out {label:quoted} cases and clears {clears} of the rest."
    )
    yield say(message, finds=finds, clears=clears, label=label)
    true, false = prevalence * finds.value, (1 - prevalence) * (1 - clears.value)
    if true + false > 1e-9:
        message = N_("Of those that it flags, {right:percent} are {label:quoted}.")
        yield say(message, right=true / (true + false), label=label)


def _trade(found: Decisions, threshold: float, output: int) -> Figure:
    colours = {say(RATE_NAMES[name]): colour for name, colour in _RATE_COLOURS.items()}
    curves = [found.figures(f"{name}_curve", output) for name in _RATE_COLOURS]
    value, lower, upper = np.hstack(curves).round(4)
    series, along = np.repeat(list(colours), len(found.thresholds)), np.tile(found.thresholds, 2)
    table = pd.DataFrame({"x": along, "y": value, "lower": lower, "upper": upper, "series": series})
    here = [Counted(*curve[:, found.nearest(threshold)]) for curve in curves]
    if threshold == own_threshold(found.result):
        here = [found.rate(name, output) for name in _RATE_COLOURS]
    dots = at_threshold(threshold, y=[rate.value for rate in here], series=list(colours))
    x, y = marks.share("x", say("Threshold")), marks.share("y", say("Share"))
    encoding = {"x": x, "y": y, "color": marks.legend(colours)}
    layers = [
        drawn("bands", BAND, None, **encoding | interval(y)),
        drawn("rates", _LINE, None, **encoding),
        threshold_cursor(threshold, x),
        drawn("here", marks.dot(90), dots, **encoding),
    ]
    rule = say("The model predicts the likeliest class.") if threshold == LIKELIEST else ""
    note = paragraph([rule, *_outcome(found, output, *here)])
    return Figure(table, say("What the threshold finds and clears"), layers, 240, caption=note)


def _tabs(result: Result) -> Iterator[Tab]:
    if "sensitivity_curve" not in result.ds:
        return
    found = result.once(Decisions)
    controls = (result.once(threshold_slider), result.once(class_picker))
    views = [View(lambda threshold, output: _trade(found, threshold, output), controls)]
    if "net_benefit" in result:
        curve = cache(lambda output: net_benefit(result, output))
        x = {"field": "x", "type": "quantitative", "title": say("Threshold")}

        def marked(threshold: float, output: int) -> Figure:
            return curve(output).under(threshold_cursor(threshold, x))

        views.append(View(marked, controls))
    # With a cube, the tab already has the controls.
    yield Tab(THRESHOLD_TAB, views, [] if "zero_one" in result.ds else [controls], place=2)


TOPIC = Topic(
    kinds=DECISIONS.kinds,
    applies=has_decisions,
    verdict=_verdict,
    methods=_methods,
    record=_record,
    tiles=_tiles,
    section=_section,
    charts=(Chart("roc", roc, _has_roc), Chart("net_benefit", net_benefit, holding("net_benefit"))),
    tabs=_tabs,
)
