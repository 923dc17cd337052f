"""Measures of predictive performance, each with its sampling error on held-out rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from nbboot.stats import error_interval as forms
from nbboot.stats.decomposition import squared_loss
from nbboot.stats.error_interval import Estimate, Form
from nbboot.stats.units import Units

# (..., row) from (row, k) targets and (..., row, output) predictions.
Loss = Callable[[np.ndarray, np.ndarray], np.ndarray]

# A sign of a long tail counts beyond its noise, which is about TAIL_NOISE, and then TAIL_WEIGHT
# times. Both are over the root of the rows.
TAIL_NOISE, TAIL_WEIGHT = 0.5, 120
# Skew beyond twice its noise implies rows that the sample lacks. They add at least this times that
# skew, over the rows, to the relative standard error of a model that explains nothing.
UNSEEN_WEIGHT = 1500
# The top is open once the tail times the relative standard error passes this.
OPEN_TAIL = 3
# An absolute error feels this share of what a skewed target does to a squared one.
ABSOLUTE_SHARE = 0.2
# An R² under UNNOTICED / rows is a correlation within two standard errors of none. A model that
# misses it has errors just like the targets' spread, so their ratio would seem certain.
UNNOTICED = 4
# Below this share of the target's variance, misses are rounding, whose shape means nothing.
EXACT = 1e-20


def l_skewness(values: np.ndarray) -> float:
    """Hosking's third L-moment ratio, which one wild value moves far less than the usual skew."""
    count = len(values)
    if count < 3 or not np.ptp(values):
        return 0.0
    ordered, rank = np.sort(values - values.mean()), np.arange(count)
    first = (ordered * rank / (count - 1)).mean()
    second = (ordered * rank * (rank - 1) / (count - 1) / (count - 2)).mean()
    return float(3 * second / first - 3)


def _tail(signs: list[float], losses: np.ndarray, units: Units) -> float:
    root = np.sqrt(len(losses) / units.design_effect(losses))
    return float(TAIL_WEIGHT / root * sum(max(sign - TAIL_NOISE / root, 0) for sign in signs))


def tail_factor(y: np.ndarray, losses: np.ndarray, units: Units) -> float:
    """For the rows' squared errors: 1 with no long tail, and nearer 1 on more rows.

    It is infinite where the sample cannot bound their mean. The signs are a skewed target and
    Geary's ratio, of which only the first is left in a sample that lacks the largest misses.
    Such a sample also has a small standard error, so the skew sets a floor that ignores it.
    """
    if not losses.any():
        return 1.0
    spread = units.mean((y - units.mean(y)) ** 2) / losses.max()
    losses = losses / losses.max()
    mean = units.mean(losses)
    geary = mean / units.mean(np.sqrt(losses)) ** 2 / (np.pi / 2) - 1  # 0 for normal misses
    skew, seen = abs(l_skewness(y)), units.standard_error(losses) / mean
    tail = _tail([skew, geary], losses, units)
    if tail * seen > OPEN_TAIL:
        return np.inf
    rows, unexplained = len(losses) / units.design_effect(losses), mean / max(spread, mean)
    unseen = UNSEEN_WEIGHT * unexplained * (skew - 2 * TAIL_NOISE / np.sqrt(rows)) / rows
    return float(1 + max(tail, unseen / max(seen, np.sqrt(2 / units.effective_rows))))


class Rows(Protocol):
    """What a metric may read of a sample. `weights` are the user's alone."""

    @property
    def y(self) -> np.ndarray: ...

    @property
    def weights(self) -> np.ndarray | None: ...

    @property
    def score_weights(self) -> np.ndarray | None: ...

    def take(self, keep: np.ndarray) -> "Rows": ...


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`prediction` (repeat, row, output) of `targets`, made in `fold` (repeat, row) from `x`.

    `sample` holds the same rows, for a metric that needs more of them than their targets.
    """

    targets: np.ndarray
    prediction: np.ndarray
    fold: np.ndarray
    units: Units
    x: np.ndarray
    sample: Rows | None = None

    def take(self, rows: np.ndarray) -> "HeldOut":
        """Some rows may be followed for longer than others, so they get weights of their own."""
        units, sample = self.units.take(rows), self.sample
        if sample is not None:
            sample = sample.take(rows)
            units = replace(units, weights=sample.score_weights)
        prediction, fold = self.prediction[:, rows], self.fold[:, rows]
        return HeldOut(self.targets[rows], prediction, fold, units, self.x[rows], sample)

    @property
    def mean_target(self) -> np.ndarray:
        return self.units.mean(self.targets.T)

    @property
    def varies(self) -> np.ndarray:
        """For each column of the targets, whether the rows that count differ in it."""
        return np.asarray(np.ptp(self.targets[self.units.counts > 0], axis=0) > 0)


class Metric(ABC):
    name: str
    # The name under which its square root is reported too.
    root: str | None = None
    higher_is_better = False
    # The best value, if that is at neither end. Such a metric ranks no models.
    ideal: float | None = None
    # The least and the most that it can be.
    limits = (-np.inf, np.inf)
    form: Form = staticmethod(forms.plain)
    # What it has no meaning without: more than hard labels, targets that differ, and more rows
    # than a subgroup may have.
    needs_scores: bool = False
    needs_variation = needs_many_rows = False
    # It describes the members of each class, however few they are.
    by_class = False

    @abstractmethod
    def value(
        self, targets: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """One value for each (row, output) in `prediction`, whose rows count `weights` times."""

    @abstractmethod
    def estimate(self, held: HeldOut) -> Estimate: ...

    def own_estimate(self, held: HeldOut) -> Estimate:
        """For the chosen level's own predictions, whose error matters less than the nested one."""
        return self.estimate(held)

    def tail(self, held: HeldOut) -> float:
        """The factor by which a long tail raises the standard error, for the interval's top."""
        return 1.0

    def value_on(
        self, held: HeldOut, prediction: np.ndarray, counts: np.ndarray | None = None
    ) -> np.ndarray:
        """`value` of any predictions of these rows, drawn `counts` times, with their weights."""
        if held.units.weights is not None:
            counts = held.units.counts * (1 if counts is None else counts)
        return self.value(held.targets, prediction, counts)

    def why_absent(self, held: HeldOut) -> str:
        """A code for why these predictions have no meaningful value, if they have none."""
        is_constant = self.needs_variation and not held.varies.any()
        return "same_target" if is_constant else ""

    def held_out_value(self, held: HeldOut) -> float:
        return self.estimate(held).value

    def without_model(self, guesses: HeldOut, ordered: bool) -> float:
        """From the no-model guess of each fold. `ordered` folds follow time."""
        return self.held_out_value(guesses)

    def no_information(self, held: HeldOut) -> float:
        """The value when each target meets every prediction; on many rows, a spread of them."""
        rows, counts = len(held.targets), held.units.counts
        shifts = np.unique(np.linspace(0, rows - 1, max(20, 200_000 // rows)).astype(int))
        other = np.random.default_rng(0).permutation(rows)[np.arange(rows) - shifts[:, None]]
        targets, weights = np.tile(held.targets, (len(shifts), 1)), counts * counts[other]
        return float(self.value(targets, held.prediction[0, other.ravel()], weights.ravel()))


def by_name(metrics: list[Metric], figure: Callable[[Metric], Any]) -> dict[str, Any]:
    """A figure for each metric, followed by its square root where the metric has a `root`."""
    found = {}
    for metric in metrics:
        found[metric.name] = figure(metric)
        if metric.root:
            found[metric.root] = np.sqrt(np.maximum(found[metric.name], 0))
    return found


def names_of(metrics: list[Metric]) -> list[str]:
    return [name for metric in metrics for name in (metric.name, metric.root) if name]


def _mean(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return np.asarray(values.mean(axis=-1))
    total = weights.sum(axis=-1)
    return np.asarray((values * weights).sum(axis=-1) / np.where(total, total, np.nan))


@dataclass(frozen=True)
class MeanLoss(Metric):
    """The mean of a loss that each row has. `least_spread` is the losses' usual sd over mean."""

    name: str
    loss: Loss
    form: Form
    least_spread: float = 0.0
    limits: tuple[float, float] = (0, np.inf)
    needs_scores: bool = False

    def value(
        self, targets: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        return _mean(self.loss(targets, prediction), weights)

    def estimate(self, held: HeldOut) -> Estimate:
        losses = self.loss(held.targets, held.prediction).mean(axis=0)
        value, rows = float(held.units.mean(losses)), held.units.effective_rows
        least_se = self.least_spread * value / np.sqrt(rows)
        return Estimate(value, held.units.deviations(losses), rows, least_se)


class _Squared(Metric):
    """A measure of a quantity's squared misses, which the rarest rows can decide."""

    loss: Loss

    def tail(self, held: HeldOut) -> float:
        losses = self.loss(held.targets, held.prediction).mean(axis=0)
        if losses.mean() <= EXACT * held.targets[:, 0].var():
            return 1.0
        return tail_factor(held.targets[:, 0], losses, held.units)


class MeanAbsolute(MeanLoss):
    def tail(self, held: HeldOut) -> float:
        losses = self.loss(held.targets, held.prediction).mean(axis=0)
        skew = abs(l_skewness(held.targets[:, 0]))
        return 1 + ABSOLUTE_SHARE * _tail([skew], losses, held.units)


class MeanSquare(_Squared, MeanLoss):
    root = "rmse"


class RSquared(_Squared):
    name, higher_is_better = "r2", True
    form, needs_variation = staticmethod(forms.explained), True

    def __init__(self, loss: Loss = squared_loss) -> None:
        self.loss = loss

    def value(
        self, targets: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        y = targets[:, 0] - targets[:, 0].mean()
        spread = _mean((y - _mean(y, weights)[..., None]) ** 2, weights)
        error = _mean(self.loss(targets, prediction), weights)
        return np.asarray(1 - error / np.where(spread > 1e-20 * y.var(), spread, np.nan))

    def estimate(self, held: HeldOut) -> Estimate:
        errors = self.loss(held.targets, held.prediction).mean(axis=0)
        spread, units = (held.targets[:, 0] - held.mean_target[0]) ** 2, held.units
        variance, rows = float(units.mean(spread)), units.effective_rows
        if not held.varies[0]:
            return Estimate(np.nan, np.zeros(units.count), rows)
        left = float(units.mean(errors)) / variance
        influence = (left * spread - errors) / variance
        return Estimate(1 - left, units.deviations(influence), rows, UNNOTICED * left / rows)


def absolute_loss(targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(prediction - targets)[..., 0])


def regression_metrics(
    squared: Loss = squared_loss, absolute: Loss = absolute_loss
) -> list[Metric]:
    """The spreads are those of normal errors."""
    return [
        MeanSquare("mse", squared, forms.positive, least_spread=np.sqrt(2)),
        MeanAbsolute("mae", absolute, forms.positive, least_spread=np.sqrt(np.pi / 2 - 1)),
        RSquared(squared),
    ]
