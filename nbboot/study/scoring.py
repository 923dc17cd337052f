"""The figures of predictions that are taken as given, with no choice of level to allow for."""

from dataclasses import replace

import numpy as np

from nbboot.stats.error_interval import Evidence, critical_value
from nbboot.stats.metrics import HeldOut, Metric


def scored(metric: Metric, held: HeldOut, confidence: float, tail: float = 1.0) -> np.ndarray:
    """The estimate, its lower bound and its upper bound. Ranks are pooled over all the rows."""
    held, metric = replace(held, fold=np.zeros_like(held.fold)), metric.at(held.x)
    value = float(metric.value(held.targets, held.prediction).mean())
    if not np.isfinite(value):
        return np.full(3, np.nan)
    estimate = replace(metric.estimate(held), value=value)
    t = critical_value(confidence, held.units.effective_count)
    evidence = Evidence(estimate, own=estimate, t=t, tail=tail)
    lower, upper = np.clip(metric.form(evidence), *metric.limits)
    return np.array([value, min(lower, value), max(upper, value)])
