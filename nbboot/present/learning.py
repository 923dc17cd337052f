"""Would more data help?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Tab, fixed
from nbboot.charts.figure import Figure
from nbboot.charts.marks import BAND, TIP, interval, layer
from nbboot.present import axes
from nbboot.present.pickers import ERROR_TAB
from nbboot.present.readings import Outlook, is_exact, outlook
from nbboot.present.result import Result
from nbboot.present.topic import Block, Chart, Heading, Method, Plot, Topic, holding
from nbboot.results.contents.error import LEARNING
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, paragraph, say
from nbboot.words.names import in_sentence
from nbboot.words.numbers import Estimate

WELL_OVER_TWICE = 2.4
WORTH_COLLECTING = (Outlook.HELPS, Outlook.MAY_HELP)


def _has_gain(result: Result) -> bool:
    return "gain" in result and not is_exact(result)


def _verdict(result: Result) -> Iterator[list[Finding]]:
    if not _has_gain(result):
        return
    expected = outlook(result)
    found = [finding("more_data." + expected.name.lower(), expected.value)]
    if expected in WORTH_COLLECTING:
        rows = N_("Twice the rows would cut this model's {loss} by about {gain:percent}.")
        groups = N_("Twice the groups would cut this model's {loss} by about {gain:percent}.")
        message, gain = groups if result.settings["groups"] else rows, float(result.ds["gain"])
        found.append(finding("gain", message, loss=result.loss_name, gain=gain))
    yield found


def _rows_needed(result: Result) -> Iterator[Finding]:
    """For the furthest goal that the curve supports, if that takes well over twice the rows."""
    metric = result.outcome.error_metric
    if "rows_needed" not in result or metric != result.fair_metric or not _has_gain(result):
        return
    goal = result.ds["rows_needed"].dropna("goal")["goal"].values[-1]
    rows = Estimate(*result.with_bounds("rows_needed", goal=goal))
    if rows.value >= WELL_OVER_TWICE * result.training_rows and outlook(result) in WORTH_COLLECTING:
        bounded = N_(
            "To cut the {metric} by {goal:percent} takes about {rows.point} rows ({rows.span})."
        )
        unbounded = N_(
            "To cut the {metric} by {goal:percent} takes about {rows.point} rows, or many more."
        )
        message = bounded if np.isfinite(rows.upper) else unbounded
        yield finding("rows_needed", message, metric=in_sentence(metric), goal=goal, rows=rows)


def _methods(result: Result) -> Iterator[Method]:
    if _has_gain(result):
        message = N_(
            "The gain from twice the data is a projection from the model's variance and its "
            "learning curve, with a range that was set on other tables."
        )
        yield Method(say(message))


def _section(result: Result) -> Iterator[Block]:
    if "learning_curve" in result:
        yield Heading("more-data", say("Would more data help?"))
        yield Plot("learning", mail=True)
        yield from _rows_needed(result)


def _learning_table(result: Result) -> pd.DataFrame:
    ds = result.ds
    loss, se = ds["learning_curve"].values, np.nan_to_num(ds["learning_se"].values)
    columns = {"loss": loss, "lower": np.maximum(loss - se, loss / 4), "upper": loss + se}
    table = pd.DataFrame({"projected": False, "rows": ds["size"].values, **columns}).dropna()
    if "gain" in result:
        # From the headline, as the verdict's figures are; the curve is that of one level.
        now = float(result.ds["performance"].sel(metric=result.outcome.loss_metric))
        gain, least, most = result.with_bounds("gain")
        left = now * (1 - np.array([[0, 0, 0], [gain, most, least]]))
        ahead = pd.DataFrame(left, columns=list(columns))
        ahead = ahead.assign(projected=True, rows=result.training_rows * np.array([1, 2]))
        table = pd.concat([table, ahead], ignore_index=True)
    table[list(columns)] = result.outcome.as_error(table[list(columns)])
    return table.rename(columns={"loss": "error"})


def _caption(result: Result, table: pd.DataFrame) -> Iterator[str]:
    message = N_("Held-out error of {model}, with one standard error shaded.")
    yield say(message, model=result.model_phrase)
    if table["projected"].any():
        message = N_("The grey wedge runs from the error expected now to the range at {rows} rows.")
        yield say(message, rows=2 * result.training_rows)
        if result.has_choice and table["error"].iloc[-2] > table["upper"].iloc[-3]:
            yield say("It starts above the curve, which does not pay for choosing the level.")
    yield marks.off_scale_note(table).strip()


def learning(result: Result) -> Figure:
    table = _learning_table(result)
    top = marks.ceiling(table[["error", "upper"]], 3 * table["error"].iloc[-1])
    table["off"] = table["error"] > top
    table["y"] = table["error"].clip(upper=top)
    table[["lower", "upper"]] = table[["lower", "upper"]].clip(upper=top)
    table["tip"] = [
        say("{rows} rows: {error}", rows=round(rows), error=error)
        for rows, error in zip(table["rows"], table["error"], strict=True)
    ]
    table["series"] = np.where(table["projected"], say("Projected"), say("Measured"))
    sizes = marks.round_ends([0, table["rows"].max()], 0.02)
    x = marks.number("rows", say("Rows to learn from"), sizes)
    x["axis"]["grid"] = False
    y = marks.number("y", axes.error_title(result), marks.error_ends(table["lower"], top))
    colour = marks.legend({say("Measured"): theme.ACCENT, say("Projected"): theme.MUTED})
    encoding = {"x": x, "y": y, "color": colour}
    layers = [
        layer(BAND, None, **encoding | interval(y)),
        layer({"type": "line", "strokeDash": [5, 3]}, {"projected": True}, **encoding),
        layer({"type": "line"}, {"projected": False}, **encoding),
        layer(marks.dot(), {"off": False}, **encoding, tooltip=TIP),
        marks.off_scale({}, x=x, y=y, color=colour, tooltip=TIP),
    ]
    title, figures = say("Error against the amount of data"), "; ".join(table["tip"])
    alt = say("Held-out error by the number of training rows. {figures}.", figures=figures)
    return Figure(table, title, layers, 190, alt=alt, caption=paragraph(_caption(result, table)))


def _tabs(result: Result) -> Iterator[Tab]:
    if "learning_curve" in result:
        yield Tab(ERROR_TAB, [fixed(learning(result))])


TOPIC = Topic(
    kinds=LEARNING.kinds,
    question="split",
    verdict=_verdict,
    methods=_methods,
    section=_section,
    charts=(Chart("learning", learning, holding("learning_curve")),),
    tabs=_tabs,
)
