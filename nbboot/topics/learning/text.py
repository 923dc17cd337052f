"""Whether more rows would help, in a sentence."""

import math
from collections.abc import Iterator

from nbboot.results.numbers import count, figure, percent_with_range, rough
from nbboot.results.wording import in_sentence, like_headline
from nbboot.topics.error.reading import is_beaten, is_exact
from nbboot.topics.learning.outlook import Outlook, outlook, outruns_gain
from nbboot.topics.protocol import Method, Text
from nbboot.topics.reading import Result

WELL_OVER_TWICE = 2.4
WORTH_COLLECTING = (Outlook.HELPS, Outlook.MAY_HELP)


def more_data(result: Result) -> str:
    if "gain" not in result or is_exact(result):
        return ""
    gain = percent_with_range(*result.with_bounds("gain"))
    units = "groups" if result.settings["groups"] else "rows"
    loss = ("this model's " if is_beaten(result) else "the ") + result.outcome.loss_name
    text = f"{outlook(result).value}: twice the {units} would cut {loss} by {gain}."
    steep = outlook(result) is Outlook.UNCLEAR and outruns_gain(result)
    doubt = "Yet the learning curve is still falling faster than that." if steep else ""
    return " ".join(filter(None, [text, _then_and_now(result), doubt, _rows_needed(result)]))


def _errors(result: Result, later: float) -> tuple[str, str]:
    """Today's error and a later one, as the headline reads unless that hides a real gain."""
    figures = result.with_bounds("performance", metric=result.outcome.error_metric)
    now = figures[0]
    before, after = like_headline(now, *figures), like_headline(later, *figures)
    if before == after and outlook(result) in WORTH_COLLECTING:
        return figure(now, now - later), figure(later, now - later)
    return before, after


def _then_and_now(result: Result) -> str:
    metric = result.outcome.error_metric
    if "error_at_twice" not in result or metric != result.fair_metric:
        return ""
    before, after = _errors(result, float(result.ds["error_at_twice"]))
    if before == after:
        return f"The {in_sentence(metric)} would stay at about {before}."
    rows = count(2 * result.training_rows, "row")
    return f"With {rows}, the {in_sentence(metric)} would go from {before} to about {after}."


def _rows_needed(result: Result) -> str:
    """For the furthest goal that the curve supports, if that takes well over twice the rows."""
    if "rows_needed" not in result or not _then_and_now(result):
        return ""
    goal = result.ds["rows_needed"].dropna("goal")["goal"].values[-1]
    rows, fewest, most = result.with_bounds("rows_needed", goal=goal)
    if rows < WELL_OVER_TWICE * result.training_rows or outlook(result) not in WORTH_COLLECTING:
        return ""
    error = _errors(result, float(result.ds["goal_error"].sel(goal=goal)))[1]
    span = rough(fewest) + (f" to {rough(most)}" if math.isfinite(most) else " or more")
    return f"Reaching {error} would take roughly {rough(rows)} rows ({span})."


def _methods(result: Result) -> Iterator[Method]:
    if more_data(result):
        yield Method(
            "The gain from twice the data is a projection from the model's variance and its "
            "learning curve, with a range that was set on other tables."
        )


TEXT = Text(verdict=lambda result: [more_data(result)], methods=_methods)
