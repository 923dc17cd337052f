"""The headline: how the whole procedure, choice included, does on rows it has not seen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nbboot.stats import error_interval as intervals
from nbboot.stats.error_interval import Estimate, Evidence
from nbboot.stats.metrics import HeldOut, Metric, by_name
from nbboot.stats.units import length
from nbboot.study.cross_validation import CrossValidation, nest
from nbboot.study.study import Study


def asked_metric(own: Any) -> str | None:
    """The first metric asked for, if by name; a built-in one would otherwise leave no mark."""
    first = own[0] if isinstance(own, list | tuple) and own else own
    return first if isinstance(first, str) else None


def unavailable(output: str, metrics: list[Metric]) -> dict[str, str]:
    """The metrics that a classifier's kind of output cannot support, each with the reason."""
    return {m.name: "only_labels" for m in metrics if m.needs_scores and output == "label"}


def usable_metrics(
    metrics: list[Metric], output: str, held: HeldOut
) -> tuple[list[Metric], dict[str, str]]:
    """Those that mean something for these predictions, and why each of the others does not."""
    absent = {metric.name: why for metric in metrics if (why := metric.why_absent(held))}
    absent |= unavailable(output, metrics)
    return [metric for metric in metrics if metric.name not in absent], absent


@dataclass(frozen=True, eq=False)
class Headline:
    """Held-out predictions of the same `rows` by the procedure, the chosen level and no model."""

    folds: CrossValidation
    rows: np.ndarray
    nested: HeldOut
    own: HeldOut
    baseline: HeldOut
    effects: np.ndarray

    @classmethod
    def measure(cls, outer: CrossValidation) -> "Headline":
        nested, rows, effects = nest(outer)
        own = outer.held_out(outer.prediction[outer.chosen], rows)
        return cls(outer, rows, nested, own, outer.held_out(_no_model(outer), rows), effects)

    def on_rows(self, rows: np.ndarray) -> "Headline":
        """Narrowed to some of the rows that it scored."""
        narrowed = (held.take(rows[self.rows]) for held in (self.nested, self.own, self.baseline))
        nested, own, baseline = narrowed
        return Headline(self.folds, rows, nested, own, baseline, self.effects)

    @property
    def study(self) -> Study:
        return self.folds.study

    @property
    def ordered(self) -> bool:
        return self.folds.folds.ordered

    @cached_property
    def held_out(self) -> HeldOut:
        """The procedure's predictions, as they are scored."""
        return self.study.outcome.tamed(self.nested, self.own)

    @property
    def repeats(self) -> int:
        return len(self.held_out.prediction)

    @cached_property
    def losses(self) -> np.ndarray:
        return self.row_losses(self.held_out)

    @property
    def loss(self) -> float:
        """The mean of the `losses`."""
        return float(self.held_out.units.mean(self.losses))

    def row_losses(self, held: HeldOut) -> np.ndarray:
        return np.asarray(self.study.outcome.loss(held.targets, held.prediction).mean(axis=0))

    def inflation(self, other: "Headline | None" = None) -> float:
        """For this procedure's loss, or for its difference from another's."""
        losses, effects = self.losses, self.effects
        if other is not None:
            losses, effects = losses - other.losses, effects - other.effects
        naive = float(self.held_out.units.standard_error(losses))
        return intervals.shared_training_inflation(effects, naive)

    def _t(self, confidence: float) -> float:
        return intervals.critical_value(confidence, self.held_out.units.effective_count)

    def performance(self, metric: Metric, confidence: float) -> np.ndarray:
        """The estimate, its lower bound and its upper bound."""
        nested = metric.estimate(self.held_out)
        evidence = Evidence(
            nested,
            own=metric.own_estimate(self.own),
            t=self._t(confidence),
            inflation=self.inflation(),
            tail=metric.tail(self.held_out),
        )
        (lower, upper), (least, most) = metric.form(evidence), metric.limits
        # A user's metric may be signed, and so pass the value of perfect predictions.
        if least <= min(evidence.span) and max(evidence.span) <= most:
            lower, upper = max(lower, least), min(upper, most)
        return np.array([nested.value, lower, upper])

    def performances(self, metrics: list[Metric], confidence: float) -> dict[str, np.ndarray]:
        return by_name(metrics, lambda metric: self.performance(metric, confidence))

    @property
    def memorises(self) -> bool:
        """Whether the chosen level learns its rows by heart."""
        training = self.study.units.mean(self.study.loss(self.folds.fitted[self.folds.chosen]))
        return intervals.memorises(float(training), self.loss)

    def without_model(self, metric: Metric) -> float:
        return metric.without_model(self.baseline, self.ordered)

    def improvement(self, confidence: float) -> np.ndarray:
        """The share of the baseline's loss that the model removes, and its bounds."""
        losses, baseline = self.losses, self.row_losses(self.baseline)
        units = self.held_out.units
        loss, without = self.loss, float(units.mean(baseline))
        if not (without and loss):
            return np.full(3, float(without > 0))
        relative = losses / loss - baseline / without
        se = np.clip(units.standard_error(relative), 0.5 / units.effective_rows, 1)
        critical = self._t(confidence) * self.inflation()
        return np.asarray(1 - loss / without * np.exp(critical * se * np.array([0, 1, -1])))

    def difference(
        self, other: "Headline", mine: Estimate, theirs: Estimate, confidence: float
    ) -> np.ndarray:
        """This procedure's estimate of a metric minus `other`'s, paired by rows, and its bounds."""
        half = intervals.SYMMETRIC_MARGIN * self._t(confidence) * self.inflation(other)
        half *= float(length(mine.deviations - theirs.deviations))
        # Two routes to the same fit differ by rounding, which is no evidence either way.
        half += 1e-9 * max(abs(mine.value), abs(theirs.value)) * (mine.value != theirs.value)
        return np.asarray(mine.value - theirs.value + np.array([0, -half, half]))


def _no_model(outer: CrossValidation) -> np.ndarray:
    """(repeat, row, output): the outcome's guess from each fold's training rows."""
    splits, sample = outer.folds.splits, outer.study.sample
    targets, weights = sample.targets(), 1.0 if sample.weights is None else sample.weights
    prediction = np.full(outer.prediction.shape[1:], np.nan)
    step = max(1, 2**20 // len(targets))
    for fits in (range(len(splits))[start : start + step] for start in range(0, len(splits), step)):
        training, (fit, _, row) = splits.training(fits), splits.tested(fits)
        counts = [sample.outcome.score_weights(sample.y, rows * weights) for rows in training]
        means = sample.outcome.guess(targets, np.array(counts))
        prediction[(fits.start + fit) // len(splits.train), row] = means[fit]
    return prediction
