"""The ROC curve and the decision curve, both on the fixed grid of thresholds."""

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.figure import Figure
from nbboot.charts.marks import BAND, TIP, interval, layer
from nbboot.results.numbers import percent
from nbboot.topics.decisions.reading import Decisions
from nbboot.topics.protocol import Chart, holding
from nbboot.topics.reading import Result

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


CHARTS = (Chart("roc", roc, _has_roc), Chart("net_benefit", net_benefit, holding("net_benefit")))
