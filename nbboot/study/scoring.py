"""The figures of predictions that are taken as given, with no choice of level to allow for."""

from dataclasses import replace

import numpy as np

from nbboot.data.sample import Sample
from nbboot.stats.error_interval import Evidence, critical_value
from nbboot.stats.metrics import HeldOut, Metric
from nbboot.stats.units import Units


def as_given(sample: Sample, prediction: np.ndarray, units: Units) -> HeldOut:
    """One model's (row, output) predictions of all the rows."""
    fold = np.zeros((1, len(sample)), dtype=int)
    return HeldOut(sample.targets(), prediction[None], fold, units, sample.x, sample)


def scored(metric: Metric, held: HeldOut, confidence: float, tail: float = 1.0) -> np.ndarray:
    """The estimate, its lower bound and its upper bound. Ranks are pooled over all the rows."""
    held = replace(held, fold=np.zeros_like(held.fold))
    value = float(metric.value_on(held, held.prediction).mean())
    if not np.isfinite(value):
        return np.full(3, np.nan)
    estimate = replace(metric.estimate(held), value=value)
    t = critical_value(confidence, held.units.effective_count)
    evidence = Evidence(estimate, own=estimate, t=t, tail=tail)
    lower, upper = np.clip(metric.form(evidence), *metric.limits)
    return np.array([value, min(lower, value), max(upper, value)])
