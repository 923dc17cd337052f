"""Measures of predictive performance, each with its sampling error on held-out rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from nbboot.stats.calibration import RIDGE, log_odds, logistic_line
from nbboot.stats.decomposition import all_classes, decide, squared_loss
from nbboot.stats.error_interval import Estimate
from nbboot.stats.units import Units

# Caps one confident miss at a loss of about 35, as scikit-learn does.
LEAST_PROBABILITY = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`prediction` (repeat, row, output) of `targets`, made in `fold` (repeat, row)."""

    targets: np.ndarray
    prediction: np.ndarray
    fold: np.ndarray
    units: Units

    def take(self, rows: np.ndarray) -> "HeldOut":
        return HeldOut(
            self.targets[rows], self.prediction[:, rows], self.fold[:, rows], self.units.take(rows)
        )


class Metric(ABC):
    """`scale` names the interval's form in `error_interval`."""

    name: str
    scale = "plain"
    higher_is_better = False

    @abstractmethod
    def value(
        self, targets: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        """One value for each (row, output) in `prediction`, whose rows count `weights` times."""

    @abstractmethod
    def estimate(self, held: HeldOut) -> Estimate: ...

    def held_out_value(self, held: HeldOut) -> float:
        return self.estimate(held).value

    def no_information(self, targets: np.ndarray, prediction: np.ndarray) -> float:
        """The value when each target meets every prediction; on many rows, a spread of them."""
        rows = len(targets)
        shifts = np.unique(np.linspace(0, rows - 1, max(20, 200_000 // rows)).astype(int))
        shuffled = prediction[np.random.default_rng(0).permutation(rows)]
        return float(self.value(targets, shuffled[np.arange(rows) - shifts[:, None]]).mean())


def _mean(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return np.asarray(values.mean(axis=-1))
    return np.asarray((values * weights).sum(axis=-1) / weights.sum(axis=-1))


@dataclass(frozen=True)
class MeanLoss(Metric):
    """The mean of a loss that each row has. `least_spread` is the losses' usual sd over mean."""

    name: str
    loss: Callable[[np.ndarray, np.ndarray], np.ndarray]
    scale: str = "log"
    least_spread: float = 0.0
    ceiling: float = np.inf

    def value(
        self, targets: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        return _mean(self.loss(targets, prediction), weights)

    def estimate(self, held: HeldOut) -> Estimate:
        losses = self.loss(held.targets, held.prediction)
        rows = losses.mean(axis=0)
        value = float(rows.mean())
        least = self.least_spread * value / np.sqrt(len(rows))
        return Estimate(value, held.units.deviations(rows), len(rows), least, self.ceiling)


class RSquared(Metric):
    name, scale, higher_is_better = "r2", "complement", True

    def value(
        self, targets: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        y = targets[:, 0] - targets.mean()
        spread = _mean((y - _mean(y, weights)[..., None]) ** 2, weights)
        error = _mean(squared_loss(targets, prediction), weights)
        return np.asarray(1 - error / np.where(spread > 1e-20 * y.var(), spread, np.nan))

    def estimate(self, held: HeldOut) -> Estimate:
        errors = squared_loss(held.targets, held.prediction).mean(axis=0)
        spread = squared_loss(held.targets, held.targets.mean(axis=0))
        if not spread.any():
            return Estimate(np.nan, np.zeros(held.units.count), len(errors))
        left = errors.mean() / spread.mean()
        influence = (left * spread - errors) / spread.mean()
        return Estimate(1 - left, held.units.deviations(influence), len(errors))


def _beaten(score: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the weight of the rows with a lower score, ties counting half."""
    order = np.argsort(score, axis=-1)
    ordered, mass = np.take_along_axis(score, order, -1), np.take_along_axis(weights, order, -1)
    through = mass.cumsum(axis=-1)
    first = np.diff(ordered, axis=-1, prepend=-np.inf) > 0
    below = np.maximum.accumulate(np.where(first, through - mass, 0), axis=-1)
    last = np.roll(first, -1, axis=-1)
    upto = np.minimum.accumulate(np.where(last, through, np.inf)[..., ::-1], axis=-1)[..., ::-1]
    beaten = np.empty(score.shape)
    np.put_along_axis(beaten, order, (below + upto) / 2, -1)
    return beaten


class Auc(Metric):
    """With three or more labels, the mean over labels of one against the rest."""

    name, scale, higher_is_better = "auc", "auc", True

    def value(
        self, targets: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        score = prediction.swapaxes(-1, -2)
        counts = np.broadcast_to(1.0 if weights is None else weights[..., None, :], score.shape)
        positive, negative = counts * targets.T, counts * (1 - targets.T)
        pairs = positive.sum(axis=-1) * negative.sum(axis=-1)
        wins = (positive * _beaten(score, negative)).sum(axis=-1) / np.where(pairs, pairs, np.inf)
        labels = np.count_nonzero(pairs, axis=-1)
        return np.asarray(wins.sum(axis=-1) / np.where(labels, labels, np.nan))

    def no_information(self, targets: np.ndarray, prediction: np.ndarray) -> float:
        return 0.5

    def estimate(self, held: HeldOut) -> Estimate:
        labels = [k for k, column in enumerate(held.targets.T) if np.ptp(column)]
        if not labels:
            return Estimate(np.nan, np.zeros(held.units.count), len(held.targets))
        values, influences = zip(*(self._placements(held, k) for k in labels), strict=True)
        sizes = held.targets[:, labels].sum(axis=0)
        trials = (len(labels) ** 2 / (1 / sizes + 1 / (len(held.targets) - sizes)).sum()) * (
            1 if len(labels) == 1 else 0.5
        )
        deviations = held.units.deviations(np.mean(influences, axis=0))
        return Estimate(float(np.mean(values)), deviations, trials)

    def _placements(self, held: HeldOut, label: int) -> tuple[float, np.ndarray]:
        """DeLong's AUC and influences, from pairs within a fold.

        Two folds' models differ, so pairs across them would drag the AUC down.
        """
        positive = np.broadcast_to(held.targets[:, label], held.fold.shape)
        score = held.prediction[..., label].round(13)
        for fold in (held.fold, np.zeros_like(held.fold)):  # pooled if no fold holds both labels
            wins, rivals = np.zeros((2, len(held.targets)))
            for sign, own in ((1, positive), (-1, 1 - positive)):
                earlier = _beaten(4.0 * fold, 1 - own)
                size = np.stack([np.bincount(f, 1 - own[0])[f] for f in fold])
                beaten = _beaten(4.0 * fold + sign * score, 1 - own) - earlier + size / 2
                wins += (own * beaten).sum(axis=0)
                rivals += (own * size).sum(axis=0)
            if rivals.any():
                break
        value = wins.sum() / rivals.sum()
        return float(value), (wins - value * rivals) / (rivals.mean() / 2)


class CalibrationSlope(Metric):
    """1 when the log odds have the right size, below 1 when they are too extreme.

    Three or more labels share one line, each against the rest.
    """

    name, higher_is_better = "calibration_slope", True

    def value(
        self, targets: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        score = log_odds(prediction).reshape(*prediction.shape[:-2], -1)
        counts = 1.0 if weights is None else weights.repeat(targets.shape[1], axis=-1)
        return logistic_line(score - score.mean(axis=-1, keepdims=True), targets.ravel(), counts)[1]

    def no_information(self, targets: np.ndarray, prediction: np.ndarray) -> float:
        return 0.0

    def estimate(self, held: HeldOut) -> Estimate:
        score = log_odds(held.prediction)
        score -= score.mean()
        outcome = np.broadcast_to(held.targets, score.shape)
        intercept, slope = logistic_line(score.ravel(), outcome.ravel(), 1 / len(score))
        p = expit(intercept + slope * score)
        curve = p * (1 - p) + 1e-12
        lever = score - (curve * score).sum() / curve.sum()
        information = (curve * lever**2).sum() / len(score) + RIDGE
        influence = (lever * (outcome - p)).mean(axis=0).sum(axis=-1) * len(held.targets)
        deviations = held.units.deviations(influence / information)
        return Estimate(float(slope), deviations, len(held.targets), information**-0.5)


def absolute_loss(targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(prediction - targets)[..., 0])


def log_loss(targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    given = (all_classes(targets) * all_classes(prediction)).sum(axis=-1)
    return np.asarray(-np.log(np.maximum(given, LEAST_PROBABILITY)))


def regression_metrics() -> list[Metric]:
    """`rmse` is the root of `mse` wherever it appears. The spreads are those of normal errors."""
    return [
        MeanLoss("mse", squared_loss, least_spread=np.sqrt(2)),
        MeanLoss("mae", absolute_loss, least_spread=np.sqrt(np.pi / 2 - 1)),
        RSquared(),
    ]


def class_metrics(outputs: int, threshold: float) -> list[Metric]:
    def wrong(targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        return np.asarray(decide(prediction, threshold) != decide(targets, 0.5), dtype=float)

    return [
        MeanLoss("error_rate", wrong, "share", ceiling=1),
        MeanLoss("brier", squared_loss, "brier", ceiling=min(outputs, 2)),
        MeanLoss("log_loss", log_loss),
        Auc(),
        CalibrationSlope(),
    ]
