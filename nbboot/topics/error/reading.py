"""What the headline shows, for every sentence that depends on it."""

import numpy as np

from nbboot.results.wording import METRICS, capital, listed, name_of
from nbboot.topics.reading import Result

PROMISING = 0.1  # a share of the baseline's loss that is worth having, were it certain


def has_headline(result: Result) -> bool:
    """Whether the result holds the performance of one model."""
    return "performance" in result.ds and "model" not in result.ds.dims


def has_open_top(result: Result) -> bool:
    """Whether the rows cannot bound the loss of the model, or of any of those compared."""
    if "performance" not in result.ds:
        return False
    bounds = result.ds["performance_interval"].sel(metric=result.outcome.loss_metric)
    return bool(np.isinf(bounds).any())


def lead_metric(result: Result) -> str:
    """The figure to quote: where squared errors have no bound, one that holds."""
    return "mae" if has_open_top(result) else result.outcome.headline_metric


def has_signal(result: Result) -> bool:
    """Whether the model, or the best of those compared, is shown to beat using no model."""
    if "performance" not in result.ds:
        return True
    loss, fair = result.outcome.error_metric, result.fair_metric
    if "improvement" not in result.ds:
        return any(_beats_baseline(result, metric) for metric in (loss, fair))
    gain, least, _ = result.with_bounds("improvement")
    if fair != loss:
        return least > 0 or _beats_baseline(result, fair)
    return least > 0 or (gain > 0 and ranks_cases(result))


def ranks_cases(result: Result) -> bool:
    """Whether the AUC is clearly above chance, which a rare class shows before the loss can."""
    if not has_headline(result) or "auc" not in result.names("metric"):
        return False
    return result.with_bounds("performance", metric="auc")[1] > 0.5


def is_beaten(result: Result) -> bool:
    """Whether `Auto` was found to do clearly better."""
    return "shortfall" in result


def _beats_baseline(result: Result, metric: str) -> bool:
    gaps = result.ds["performance_interval"].sel(metric=metric) - result.baseline(metric)
    return bool((gaps > 0 if result.higher_is_better(metric) else gaps < 0).all("bound").any())


def is_exact(result: Result) -> bool:
    """Whether the error is mere rounding, whose parts mean nothing."""
    if not has_headline(result):
        return False
    metric = result.outcome.error_metric
    return float(result.ds["performance"].sel(metric=metric)) <= 1e-10 * result.baseline(metric)


def known_metrics(result: Result) -> list[str]:
    """Those with a value, in the order a reader wants them."""
    present = result.ds["performance"].dropna("metric", how="all")["metric"].values.tolist()
    return [metric for metric in [*METRICS, *result.own_metrics] if metric in present]


def left_out(result: Result, names: list[str]) -> list[str]:
    """Why things were left out, with those that share a reason together."""
    reasons: dict[str, list[str]] = {}
    for name, reason in result.facts["absent"].items():
        if name in names:
            reasons.setdefault(reason, []).append(name_of(name))
    return [
        f"Left out: {listed(left)}. {capital(why).rstrip('.')}." for why, left in reasons.items()
    ]
