"""The headline: how the whole procedure, choice included, does on rows it has not seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nbboot.analyses.cross_validation import CrossValidation, Nested, nest
from nbboot.data.arguments import fraction
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.stats import error_interval as intervals
from nbboot.stats.decomposition import squared_loss
from nbboot.stats.error_interval import Estimate
from nbboot.stats.metrics import HeldOut, Metric, class_metrics, regression_metrics
from nbboot.stats.units import length

NEED_SCORES = ("auc", "calibration_slope", "log_loss")


def choose_metrics(sample: Sample, threshold: float, own: Any) -> list[Metric]:
    if fraction("threshold", threshold, 0.5) != 0.5 and len(sample.labels or ()) != 2:
        raise InputError(f"threshold={threshold} only applies to two classes. Leave it out.")
    metrics = (
        class_metrics(sample.outputs, threshold) if sample.has_classes else regression_metrics()
    )
    if own is None:
        return metrics
    from nbboot.analyses.user_metric import user_metrics

    return metrics + user_metrics(own, sample, threshold, metric_names(metrics))


def metric_names(metrics: list[Metric]) -> list[str]:
    return list(with_rmse({metric.name: np.zeros(()) for metric in metrics}))


def with_rmse(by_metric: dict[str, Any]) -> dict[str, Any]:
    if "mse" not in by_metric:
        return by_metric
    return {"mse": by_metric["mse"], "rmse": np.sqrt(by_metric["mse"])} | by_metric


def unavailable(output: str, metrics: list[Metric]) -> dict[str, str]:
    """The metrics that a classifier's kind of output cannot support, each with the reason."""
    if output != "label":
        return {}
    reason = "It needs scores or probabilities, and the model gives only labels."
    return {metric.name: reason for metric in metrics if metric.name in NEED_SCORES}


@dataclass(frozen=True, eq=False)
class Headline:
    """Held-out predictions of the same rows by the procedure, the chosen level and no model."""

    nested: Nested
    own: HeldOut
    baseline: HeldOut

    @classmethod
    def measure(cls, outer: CrossValidation, chosen: int) -> "Headline":
        nested = nest(outer)
        own = outer.held_out(outer.prediction[chosen], nested.rows)
        return cls(nested, own, outer.held_out(_no_model(outer), nested.rows))

    def on_rows(self, rows: np.ndarray) -> "Headline":
        """Narrowed to some of the rows that it scored."""
        keep = rows[self.nested.rows]
        nested = Nested(self.held_out.take(keep), rows, self.nested.effects)
        return Headline(nested, self.own.take(keep), self.baseline.take(keep))

    @property
    def held_out(self) -> HeldOut:
        return self.nested.held_out

    @property
    def losses(self) -> np.ndarray:
        return row_losses(self.held_out)

    def inflation(self, other: "Headline | None" = None) -> float:
        """For this procedure's loss, or for its difference from another's."""
        losses, effects = self.losses, self.nested.effects
        if other is not None:
            repeats = min(len(effects), len(other.nested.effects))
            losses, effects = (
                losses - other.losses,
                effects[:repeats] - other.nested.effects[:repeats],
            )
        naive = float(self.held_out.units.standard_error(losses))
        return intervals.shared_training_inflation(effects, naive)

    def reach(self, confidence: float, other: "Headline | None" = None) -> float:
        """How many naive standard errors an interval reaches."""
        units = self.held_out.units.effective_count
        return intervals.critical_value(confidence, units) * self.inflation(other)

    def performance(self, metric: Metric, confidence: float) -> np.ndarray:
        """The estimate, its lower bound and its upper bound."""
        nested, own = metric.estimate(self.held_out), metric.estimate(self.own)
        bounds = intervals.error_interval(metric.scale, nested, own, self.reach(confidence))
        return np.array([nested.value, *bounds])

    def improvement(self, confidence: float) -> np.ndarray:
        """The share of the baseline's loss that the model removes, and its bounds."""
        losses, baseline = self.losses, row_losses(self.baseline)
        if not baseline.any():
            return np.zeros(3)
        left = losses.mean() / baseline.mean()
        deviations = self.held_out.units.deviations((left * baseline - losses) / baseline.mean())
        estimate = Estimate(1 - left, deviations, len(losses))
        bounds = intervals.error_interval("complement", estimate, estimate, self.reach(confidence))
        return np.array([estimate.value, *bounds])

    def difference(self, first: "Headline", metric: Metric, confidence: float) -> np.ndarray:
        """This procedure minus `first`, paired by rows, and its bounds."""
        mine, theirs = metric.estimate(self.held_out), metric.estimate(first.held_out)
        half = intervals.PAIRED_MARGIN * self.reach(confidence, first)
        half *= float(length(mine.deviations - theirs.deviations))
        # Two routes to the same fit differ by rounding, which is no evidence either way.
        half += 1e-9 * max(abs(mine.value), abs(theirs.value)) * (mine.value != theirs.value)
        return np.asarray(mine.value - theirs.value + np.array([0, -half, half]))


def row_losses(held: HeldOut) -> np.ndarray:
    return np.asarray(squared_loss(held.targets, held.prediction).mean(axis=0))


def _no_model(outer: CrossValidation) -> np.ndarray:
    """(repeat, row, output): each fold's training mean, or its training shares of the classes."""
    splits, targets = outer.folds.splits, outer.study.sample.targets()
    prediction = np.full(outer.prediction.shape[1:], np.nan)
    for repeat, cells in enumerate(splits.cells):
        count = splits.train.shape[1]
        totals = np.stack([np.bincount(cells, column, count) for column in targets.T], axis=1)
        means = (
            splits.train @ totals / (splits.train @ np.bincount(cells, minlength=count))[:, None]
        )
        tested = splits.test.sum(axis=0)[cells] > 0
        prediction[repeat, tested] = means[splits.test.argmax(axis=0)[cells[tested]]]
    return prediction
