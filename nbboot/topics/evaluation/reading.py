"""Whether the promise held."""

import math

from nbboot.topics.error.reading import is_exact, lead_metric
from nbboot.topics.reading import Result


def promise(result: Result, metric: str) -> tuple[float, float, float]:
    return result.with_bounds("promised", metric=metric)


def has_promise(result: Result, metric: str) -> bool:
    return not math.isnan(promise(result, metric)[0])


def judged_metric(result: Result) -> str:
    """The figure that the validation led with, which is one whose interval has a top."""
    usual = result.outcome.headline_metric
    if not has_promise(result, usual):
        return lead_metric(result)
    return "mae" if math.isinf(promise(result, usual)[2]) else usual


def is_broken(result: Result, metric: str) -> bool:
    """Whether an error passes the promised one by more than both intervals explain together."""
    found, lower, _ = result.with_bounds("performance", metric=metric)
    promised, _, upper = promise(result, metric)
    return not is_exact(result) and found - promised > math.hypot(found - lower, upper - promised)


def broken_metric(result: Result) -> str | None:
    """Decisions can be as good as promised while the probabilities behind them are not."""
    metrics = (judged_metric(result), result.outcome.error_metric)
    return next((metric for metric in metrics if is_broken(result, metric)), None)


def standing(result: Result) -> str:
    """One of "none", "broken", "unclear" and "held"."""
    metric = judged_metric(result)
    if not has_promise(result, metric):
        return "none"
    if broken_metric(result):
        return "broken"
    found = result.with_bounds("performance", metric=metric)[0]
    return "unclear" if found > promise(result, metric)[2] and not is_exact(result) else "held"
