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
from nbboot.charts.marks import BAND, TIP, drawn, interval, layer, rows
from nbboot.present.pickers import THRESHOLD_TAB, class_picker, threshold_slider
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
from nbboot.results.schema import RATES
from nbboot.words.names import quoted
from nbboot.words.numbers import percent, percent_figures, with_interval

# A class that is predicted under this share of the times that it occurs is all but never predicted.
HARDLY = 0.15
RATE_NAMES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
}


def has_decisions(result: Result) -> bool:
    return "confusion" in result.ds


@dataclass(frozen=True, eq=False)
class Decisions:
    """An output is the positive one of two classes, or each one of more. Use `result.once`."""

    result: Result

    @cached_property
    def labels(self) -> list[str]:
        return list(self.result.facts["labels"])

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
        return np.asarray(self.counts.sum(axis=1).round())

    @property
    def prevalence(self) -> np.ndarray:
        """Each output's share of the scored rows."""
        return np.asarray((self.members / self.members.sum())[-len(self.outputs) :])

    @property
    def thresholds(self) -> np.ndarray:
        return self.result.ds["threshold"].values

    def nearest(self, threshold: float) -> int:
        return int(np.abs(self.thresholds - threshold).argmin())

    @cached_property
    def neglected(self) -> list[int]:
        """The places of the classes that are never, or all but never, predicted."""
        places = np.flatnonzero(self.counts.sum(axis=0) < HARDLY * self.members).tolist()
        return [place for place in places if place not in self.result.withheld.decisions]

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

    def rate_text(self, variable: str, output: int = 0) -> str:
        return share_text(self.figures(variable, output))


def share_figures(figures: np.ndarray) -> tuple[str, str]:
    """A share and its range. These are counted, so none of the cases is 0% and no mere bound."""
    value, span = percent_figures(*figures)
    return value if figures[0] else "0%", span


def share_text(figures: np.ndarray) -> str:
    if np.isnan(figures[0]):
        return "undefined"
    value, span = share_figures(figures)
    return value if span == value else f"{value} ({span})"


def rows_text(rows: float) -> str:
    """A mean count, with a decimal only where whole rows would hide it."""
    return f"{rows:.1f}" if 0 < rows < 0.95 else f"{rows:,.0f}"


def _rates(found: Decisions) -> str:
    if not found.result.outcome.has_threshold or not found.members.all():
        return ""
    negative, positive = found.labels
    return (
        f"It finds {found.rate_text('sensitivity')} of the '{positive}' cases, its sensitivity, "
        f"and clears {found.rate_text('specificity')} of the '{negative}' cases, its specificity."
    )


def _neglect(found: Decisions) -> str:
    if not (places := found.neglected):
        return ""
    never = "all but never" if found.counts[:, places].any() else "never"
    names = quoted(found.labels[place] for place in places)
    together = "which is" if len(places) == 1 else "which together are"
    rows = percent(found.members[places].sum() / found.members.sum())
    return f"The model {never} predicts {names}, {together} {rows} of the cases. {_remedy(found)}"


def _remedy(found: Decisions) -> str:
    result = found.result
    if not result.outcome.has_threshold:
        return (
            "To find such a class, set it against the rest as a target of two classes, and use a "
            "lower threshold."
        )
    is_positive = found.neglected == [1]
    direction = "lower" if is_positive else "higher"
    if result.facts["output"] != "probability":
        return f"To find them, use a model that gives probabilities, with a {direction} threshold."
    # At the class's own share, a calibrated model has the most sensitivity plus specificity.
    place = found.nearest(found.prevalence[0])
    threshold, own = found.thresholds[place], result.settings["threshold"]
    sensitivity = found.figures("sensitivity_curve")[0, place]
    specificity = found.figures("specificity_curve")[0, place]
    moves = threshold < own if is_positive else threshold > own
    if not (moves and sensitivity + specificity > 1):
        return f"To find them, use a {direction} threshold, or inputs that tell them apart."
    return (
        f"To find them, use a {direction} threshold: with threshold={threshold:g}, sensitivity is "
        f"{percent(sensitivity)} and specificity {percent(specificity)}."
    )


def _verdict(result: Result) -> Iterator[str]:
    found = result.once(Decisions)
    yield _neglect(found) or _rates(found)


def _methods(result: Result) -> Iterator[Method]:
    rule = "for the likeliest class, each class against the rest"
    if result.facts["output"] != "probability":
        rule = "for the model's own labels"
    elif result.outcome.has_threshold:
        rule = f"at a threshold of {result.settings['threshold']:g}"
    units = "groups" if result.settings["groups"] else "stretches of time"
    refitted = result.kind == "validation"
    dependent = result.settings["groups"] or (refitted and result.settings["time"])
    widened = f" that allow for the likeness of rows within {units}" if dependent else ""
    if refitted:
        widened += ", widened by a margin that was set by simulation"
    yield Method(
        "Sensitivity, specificity and predictive values were counted on the same predictions, "
        f"{rule}, with intervals of Wilson's form{widened}."
    )


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    found = result.once(Decisions)

    def rates(output: int) -> dict[str, dict[str, float]]:
        keys = ("estimate", "lower", "upper")
        return {
            name: dict(zip(keys, found.figures(name, output).tolist(), strict=True))
            for name in RATES
        }

    yield "decisions", {found.outputs[output]: rates(output) for output in found.shown}


# More classes than these are folded away, and more columns than these would not fit.
MOST_LISTED, MOST_COLUMNS = 10, 6
_MEANINGS = {
    "sensitivity": "the share of the cases of {label} that the model finds",
    "specificity": "the share of the other cases that it clears",
    "ppv": "how often it is right when it predicts {label}",
    "npv": "how often it is right when it does not",
}
_LACKING = {
    "score": "The model gives scores, not probabilities, so it has no net benefit and no "
    "calibration intercept.",
    "label": "The model gives only labels, so it has no ROC curve, no net benefit and no "
    "calibration intercept.",
}


def _tiles(result: Result) -> Iterator[Tile]:
    if has_decisions(result) and result.outcome.has_threshold:
        for name in ("sensitivity", "specificity"):
            if name in result:
                yield Tile(RATE_NAMES[name], *share_figures(result.once(Decisions).figures(name)))


def _rule(found: Decisions) -> str:
    result = found.result
    if not result.outcome.has_threshold:
        return "The model predicts the likeliest class. Each class is then set against the rest."
    if result.facts["output"] != "probability":
        return f"The model itself decides when to predict the positive class, '{found.labels[1]}'."
    return (
        f"The model predicts the positive class, '{found.labels[1]}', when its probability is "
        f"above {result.settings['threshold']:g}."
    )


def _notes(found: Decisions, names: Sequence[str], label: str) -> list[str]:
    sentences = [f"{RATE_NAMES[name]} is {_MEANINGS[name].format(label=label)}." for name in names]
    if "ppv" in names:
        sentences.append("Predictive values hold only where the classes are as common as here.")
    if any(found.result.ds[name].isnull().any() for name in names):
        sentences.append("A share is undefined when it would be a share of no cases.")
    return [" ".join(sentences)]


def _rates_page(found: Decisions) -> Table:
    rows = [[title, found.rate_text(name)] for name, title in RATE_NAMES.items()]
    caption = f"Decisions, with {found.result.confidence} intervals"
    notes = _notes(found, list(RATE_NAMES), f"'{found.labels[1]}'")
    return Table(caption, ["Measure", "Share"], rows, notes)


def _by_class(found: Decisions, title: str, names: Sequence[str]) -> Table:
    rows = [
        [found.labels[output], *(found.rate_text(name, output) for name in names)]
        for output in found.shown
    ]
    caption = f"{title}, with {found.result.confidence} intervals"
    columns = ["Class", *(RATE_NAMES[name] for name in names)]
    return Table(caption, columns, rows, _notes(found, names, "a class"))


def _rate_blocks(found: Decisions) -> Sequence[Block]:
    if found.result.outcome.has_threshold:
        return [_rates_page(found)]
    tables = [
        _by_class(found, "Decisions", ["sensitivity", "specificity"]),
        _by_class(found, "Predictive values", ["ppv", "npv"]),
    ]
    return tables if len(found.labels) <= MOST_LISTED else [Folded("Every class", tables)]


def _confusion(found: Decisions) -> Block:
    bounds = found.figures("confusion")[1:]

    def cell(actual: int, predicted: int) -> str:
        lower, upper = bounds[:, actual, predicted]
        ends = f"{np.floor(lower + 1e-9):,.0f} to {np.ceil(upper - 1e-9):,.0f}"
        return f"{rows_text(found.counts[actual, predicted])} ({ends})"

    labels, places = found.labels, range(len(found.labels))
    shown = [place for place in places if place not in found.result.withheld.decisions]
    note = f"Each cell counts rows, with {found.result.confidence} intervals"
    if not np.allclose(found.counts, found.counts.round()):
        note += "; each count is a mean over the repeats of the folds"
    if len(labels) <= MOST_COLUMNS:
        rows = [[labels[actual], *(cell(actual, k) for k in places)] for actual in shown]
        columns = ["True class", *(f"Predicted {label}" for label in labels)]
        return Table("Confusion matrix", columns, rows, [f"{note}."])
    wrong = np.where(np.eye(len(labels), dtype=bool), 0, found.counts)
    wrong[list(found.result.withheld.decisions)] = 0
    if not wrong.any():
        none = "None of these classes" if len(shown) < len(labels) else "No class"
        return f"{none} was mistaken for another."
    worst = np.argsort(-wrong.ravel(), kind="stable")[: min(MOST_LISTED, np.count_nonzero(wrong))]
    pairs = [divmod(int(place), len(labels)) for place in worst]
    rows = [[labels[actual], labels[k], cell(actual, k)] for actual, k in pairs]
    notes = [f"{note}. The whole confusion matrix is the result's variable 'confusion'."]
    columns = ["True class", "Predicted", "Rows"]
    return Table("The commonest confusions", columns, rows, notes)


_INTERCEPT = (
    "It is 0 when the probabilities are right on average, and above 0 when they are too low."
)


def _intercept(found: Decisions) -> Block:
    def text(output: int) -> str:
        figures = found.figures("calibration_intercept", output)
        return share_text(figures) if np.isnan(figures[0]) else with_interval(*figures)

    if found.result.outcome.has_threshold:
        return f"The calibration intercept is {text(0)}. {_INTERCEPT}"
    rows = [[found.labels[output], text(output)] for output in found.shown]
    caption = f"Calibration intercept, with {found.result.confidence} intervals"
    table = Table(caption, ["Class", "Intercept"], rows, [_INTERCEPT])
    return Folded("The calibration intercept of each class", [table])


def _section(result: Result) -> Iterator[Block]:
    if not has_decisions(result):
        return
    found = result.once(Decisions)
    yield Heading("decisions", "How good are its decisions?")
    yield _rule(found)
    yield from _rate_blocks(found)
    yield _confusion(found)
    yield Plot("roc")
    yield Plot("net_benefit")
    if result.facts["output"] in _LACKING:
        yield _LACKING[result.facts["output"]]
    elif "calibration_intercept" in result:
        yield _intercept(found)


MOST_CURVES = 5
_STRATEGIES = {"The model": theme.ACCENT, "Treat all": theme.WARNING, "Treat none": theme.MUTED}
# The decision curve's axis reaches this share of its height below zero.
BELOW_ZERO = 0.2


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
    table["tip"] = (
        "Sensitivity " + table["y"].map(percent) + ", specificity " + (1 - table["x"]).map(percent)
    )
    if result.facts["output"] == "probability":
        table["tip"] += table["threshold"].map(lambda t: "" if np.isnan(t) else f" above {t:g}")
    x = marks.share("x", "False alarms (1 - specificity)")
    y = marks.share("y", "Cases found (sensitivity)")
    colour = marks.legend(dict(zip((names[k] for k in outputs), theme.SERIES, strict=False)))
    curve, order = {"role": "curve"}, {"field": "step", "type": "quantitative"}
    layers = [marks.diagonal(x, y)]
    if result.outcome.has_threshold:
        colour |= {"legend": None}
        layers.append(layer(BAND, curve, x=x, color=colour, **interval(y)))
        what = f"'{found.outputs[0]}'"
        band = f" The band is sensitivity's {result.confidence} interval."
    else:
        what = "each class" if len(outputs) == len(names) else "the commonest classes"
        what, band = f"{what} against the rest", ""
    layers += [
        layer({"type": "line", "strokeWidth": 2.2}, curve, x=x, y=y, color=colour, order=order),
        layer(marks.dot(60, opacity=0), curve, x=x, y=y, color=colour, tooltip=TIP),
        layer(marks.dot(110), {"role": "decided"}, x=x, y=y, color=colour, tooltip=TIP),
    ]
    points = table[table["role"] == "decided"]
    return Figure(
        table.drop(columns="threshold"),
        "Cases found, and false alarms",
        layers,
        250,
        alt=f"The ROC curve for {what}. {'; '.join(points['series'] + ': ' + points['tip'])}.",
        caption=f"The ROC curve for {what}. A lower threshold moves up and to the right, a dot is "
        f"the model as it now decides, and the dashed line is chance.{band}",
    )


def _worthwhile(found: Decisions, lower: np.ndarray, everyone: np.ndarray) -> str:
    """The longest run of thresholds at which the model surely beats both simple strategies."""
    wins = np.concatenate([[False], lower > np.maximum(everyone, 0), [False]])
    starts, stops = np.flatnonzero(np.diff(wins)).reshape(-1, 2).T
    if not len(starts):
        return "At no threshold does the band lie above both other lines."
    first, last = found.thresholds[starts], found.thresholds[stops - 1]
    run = (last - first).argmax()
    span = " to ".join(dict.fromkeys(map(percent, (first[run], last[run]))))
    return f"The band lies above both other lines at {span}."


def net_benefit(result: Result, output: int | None = None) -> Figure:
    """Of several classes, the page shows the commonest and the explorer any."""
    found = result.once(Decisions)
    output = max(found.shown, key=lambda k: found.prevalence[k]) if output is None else output
    value, lower, upper = found.figures("net_benefit", output)
    everyone = result.ds["net_benefit_all"].transpose("threshold", ...).values
    everyone = everyone.reshape(len(value), -1)[:, output]
    top = marks.round_ends([0, max(found.prevalence[output], 0.001)], 0.1)[1]
    ends = (-BELOW_ZERO * top, top)
    model, treat_all, treat_none = _STRATEGIES
    lines = [
        {"series": model, "x": found.thresholds, "y": value, "lower": lower, "upper": upper},
        {"series": treat_all, "x": found.thresholds, "y": everyone},
        {"series": treat_none, "x": [0.0, 1.0], "y": 0.0},
    ]
    table = pd.concat(map(pd.DataFrame, lines), ignore_index=True).round(5)
    table[["lower", "upper"]] = table[["lower", "upper"]].clip(*ends)
    table["y"] = table["y"].clip(lower=-top)  # far enough off the chart to keep its direction
    table = table[(table["series"] == model) | (table["y"].shift() > -top) | (table["y"] > -top)]
    x = marks.share("x", "Threshold")
    y, colour = marks.number("y", "Net benefit", ends), marks.legend(_STRATEGIES)
    layers = [
        layer(BAND, {"series": model}, x=x, **interval(y), color=colour),
        layer({"type": "line", "strokeWidth": 2.2, "clip": True}, x=x, y=y, color=colour),
    ]
    label, worthwhile = f"'{found.outputs[output]}'", _worthwhile(found, lower, everyone)
    return Figure(
        table,
        "Is acting on the model worthwhile?",
        layers,
        230,
        alt=f"Net benefit for {label} across thresholds, beside treating all or none. {worthwhile}",
        caption=f"Net benefit is the share of all cases that are rightly treated as {label}, less "
        "a charge for false alarms: a threshold of 20% says that one case found is worth four "
        f"false alarms. The highest line is the best choice. {worthwhile}",
    )


def _has_roc(result: Result) -> bool:
    return "sensitivity_curve" in result and "specificity_curve" in result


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


TOPIC = Topic(
    kinds=DECISIONS.kinds,
    applies=has_decisions,
    verdict=_verdict,
    methods=_methods,
    record=_record,
    tiles=_tiles,
    section=_section,
    charts=(Chart("roc", roc, _has_roc), Chart("net_benefit", net_benefit, holding("net_benefit"))),
    tabs=tabs,
)
