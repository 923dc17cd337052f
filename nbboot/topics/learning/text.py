"""Whether more rows would help, in a sentence."""

import math

from nbboot.results.numbers import count, figure, percent_with_range, rough
from nbboot.results.wording import in_sentence
from nbboot.topics.error.reading import is_exact
from nbboot.topics.learning.outlook import Outlook, outlook
from nbboot.topics.protocol import Text
from nbboot.topics.reading import Result

WELL_OVER_TWICE = 2.4
WORTH_COLLECTING = (Outlook.HELPS, Outlook.MAY_HELP)


def more_data(result: Result) -> str:
    if "gain" not in result or is_exact(result):
        return ""
    gain = percent_with_range(*result.with_bounds("gain"))
    loss = result.outcome.loss_name
    text = f"{outlook(result).value}: twice the rows would cut the {loss} by {gain}."
    return " ".join(filter(None, [text, _then_and_now(result), _rows_needed(result)]))


def _then_and_now(result: Result) -> str:
    metric = result.outcome.error_metric
    if "error_at_twice" not in result or metric != result.fair_metric:
        return ""
    now = float(result.ds["performance"].sel(metric=metric))
    then = float(result.ds["error_at_twice"])
    before, after = (figure(error, max(now - then, now / 30)) for error in (now, then))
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
    error = float(result.ds["goal_error"].sel(goal=goal))
    span = (
        f"{rough(fewest)} to {rough(most)}" if math.isfinite(most) else f"at least {rough(fewest)}"
    )
    return f"Reaching {figure(error, error / 20)} would take roughly {rough(rows)} rows ({span})."


TEXT = Text(verdict=lambda result: [more_data(result)])
