"""Measures of a predicted risk by a horizon, some of which read each row's whole follow-up."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nbboot.stats import error_interval as forms
from nbboot.stats.calibration import CERTAIN, RIDGE, TOLERANCE
from nbboot.stats.censoring import COMPETING, EVENT
from nbboot.stats.class_metrics import Auc, CalibrationSlope, ranks, weight_below
from nbboot.stats.decomposition import squared_loss
from nbboot.stats.error_interval import Estimate
from nbboot.stats.metrics import HeldOut, MeanLoss, Metric
from nbboot.stats.newton import Newton
from nbboot.stats.units import Units


def survival_metrics(has_rivals: bool) -> list[Metric]:
    """With rival endings even the true risks have no Cox slope of 1, so it is that of the odds."""
    brier = MeanLoss("brier", squared_loss, forms.brier, limits=(0, 1))
    return [brier, Auc(), Concordance(), CalibrationSlope() if has_rivals else CoxSlope()]


def _followed(held: HeldOut) -> tuple[np.ndarray, Units]:
    """The times and statuses, and units in which a censored row counts as any other does."""
    assert held.sample is not None
    return held.sample.y, Units(held.units.codes, held.sample.weights)


class _OverTime(Metric):
    """Its `value` takes the coded `y` for the targets."""

    def value_on(
        self, held: HeldOut, prediction: np.ndarray, counts: np.ndarray | None = None
    ) -> np.ndarray:
        y, units = _followed(held)
        return self.value(y, prediction, units.counts * (1 if counts is None else counts))


def _turns(y: np.ndarray) -> np.ndarray:
    """How many times of events each row is known to have outlasted. After a rival ending the
    event never comes (Wolbers and others, 2009)."""
    time, status = y.T
    events = np.unique(time[status == EVENT])
    turns = events.searchsorted(time, "right") - (status == EVENT)
    return np.where(status == COMPETING, len(events), turns)


def _later(
    rank: np.ndarray, turn: np.ndarray, fold: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each (fit, row), the weight of its fold's rows with a later turn and a lower rank, ties
    counting half; and of all with a later turn. A pair is met at the first bit that parts it."""
    bits, wins, pairs = int(turn.max()).bit_length(), *np.zeros((2, *rank.shape))
    for bit in range(bits):
        block, is_later = (fold << bits | turn) >> bit + 1, turn >> bit & 1
        rivals, blocks = weights * is_later, block.max() + 1
        cells = block + blocks * np.arange(len(rank))[:, None]
        totals = np.bincount(cells.ravel(), rivals.ravel(), blocks * len(rank)).reshape(-1, blocks)
        earlier = (totals.cumsum(axis=1) - totals).take(cells)
        wins += (1 - is_later) * (weight_below(2.0 * block + rank, rivals) - earlier)
        pairs += (1 - is_later) * totals.take(cells)
    return wins, pairs


class Concordance(_OverTime, Auc):
    """Harrell's C: of the pairs whose order of events is known, the share that the risks order."""

    name = "concordance"

    def value(
        self, targets: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        rank = ranks(prediction.reshape(-1, len(targets)))
        counts = np.broadcast_to(1.0 if weights is None else weights, prediction.shape[:-1])
        counts = counts.reshape(rank.shape)
        found = _later(rank, _turns(targets), np.zeros(1, dtype=int), counts)
        wins, pairs = np.vecdot(found, counts * (targets[:, 1] == EVENT))
        return np.asarray(wins / np.where(pairs, pairs, np.nan)).reshape(prediction.shape[:-2])

    def estimate(self, held: HeldOut) -> Estimate:
        """From pairs within a fold, as the AUC is."""
        y, units = _followed(held)
        rank, turn, is_event = ranks(held.prediction[..., 0]), _turns(y), y[:, 1] == EVENT
        counts = np.broadcast_to(units.counts, rank.shape)
        for fold in (held.fold, np.zeros_like(held.fold)):
            as_first = np.multiply(_later(rank, turn, fold, counts), is_event)
            as_second = _later(1 - rank, turn.max() - turn, fold, counts * is_event)
            wins, pairs = (as_first + as_second).sum(axis=1)
            if pairs.any():
                break
        else:
            return Estimate(np.nan, np.zeros(units.count), len(y))
        value = float(units.mean(wins) / units.mean(pairs))
        influence = (wins - value * pairs) / (units.mean(pairs) / 2)
        # Chance moves it as it would an AUC of the events against three times all the rows.
        events = units.take(is_event).effective_rows
        trials = 1 / (1 / events + 1 / (3 * units.effective_rows))
        return Estimate(value, units.deviations(influence), trials)


def _onward(values: np.ndarray) -> np.ndarray:
    """The sum from each row to the last, and then a 0."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values[..., ::-1], axis=-1, out=sums[..., -2::-1])
    return sums


@dataclass(frozen=True, eq=False)
class CoxLine:
    """The partial likelihood of slope x `score`, with Efron's ties, weighted as coxph does.

    Rows are in order of time, and those from `start` to `stop` share a row's time. The other
    arrays are (fit, row). An event's term counts `share` times, and in it the tied events have
    `gone` from the risk set by that fraction.
    """

    start: np.ndarray
    stop: np.ndarray
    score: np.ndarray
    counts: np.ndarray
    died: np.ndarray
    share: np.ndarray
    gone: np.ndarray

    @classmethod
    def of(cls, y: np.ndarray, risk: np.ndarray, counts: np.ndarray) -> Self:
        """The score is the complementary log-log of the risk, which is a Cox model's own."""
        order = y[:, 0].argsort(kind="stable")
        time, status = y[order].T
        counts, risk = np.broadcast_to(counts, risk.shape)[..., order], risk[..., order]
        score = np.log(-np.log1p(-risk.clip(CERTAIN, np.nextafter(1, 0)))).reshape(-1, len(y))
        score, counts = score - score.mean(axis=1, keepdims=True), counts.reshape(score.shape)
        start, stop = time.searchsorted(time), time.searchsorted(time, "right")
        died = counts * (status == EVENT)
        rows, weight = _onward(died > 0), _onward(died)
        tied = np.where(died > 0, rows[:, start] - rows[:, stop], np.inf)
        share, gone = weight[:, start] - weight[:, stop], rows[:, start] - rows[:, :-1]
        return cls(start, stop, score, counts, died, share / tied, gone / tied)

    def __getitem__(self, which: np.ndarray) -> Self:
        start, stop, *parts = vars(self).values()
        return type(self)(start, stop, *(part[which] for part in parts))

    def _at_risk(self, values: np.ndarray) -> np.ndarray:
        ending = _onward(self.died * values)
        tied = ending[:, self.start] - ending[:, self.stop]
        return np.asarray(_onward(self.counts * values)[:, self.start] - self.gone * tied)

    def _hazards(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's relative hazard, and the total of its risk set."""
        moved = point * self.score
        hazard = np.exp(np.maximum(moved - moved.max(axis=1, keepdims=True), -600))
        return hazard, np.maximum(self._at_risk(hazard), 1e-300)

    def loss(self, point: np.ndarray) -> np.ndarray:
        hazard, total = self._hazards(point)
        return np.asarray((self.share * np.log(total) - self.died * np.log(hazard)).sum(axis=1))

    def derivatives(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hazard, total = self._hazards(point)
        mean, square = (self._at_risk(hazard * self.score**power) / total for power in (1, 2))
        gradient = np.vecdot(self.share, mean) - np.vecdot(self.died, self.score)
        return gradient[:, None], np.vecdot(self.share, square - mean**2).clip(0)[:, None, None]

    def longest_move(self, point: np.ndarray, step: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(step[:, 0]) * np.ptp(self.score, axis=1))

    def fitted(self) -> np.ndarray:
        """(fit, 1) slopes."""
        newton = Newton(self, np.ones((len(self.score), 1)))
        return newton.minimise(np.full(1, RIDGE), TOLERANCE)[0]

    def residuals(self, point: np.ndarray) -> np.ndarray:
        """What each row adds to the slope's estimating equation, for a unit of its weight."""
        hazard, total = self._hazards(point)
        mean, steps = self._at_risk(hazard * self.score) / total, self.share / total
        exposure, expected = (v.cumsum(axis=1)[:, self.stop - 1] for v in (steps, steps * mean))
        own = (self.died > 0) * (self.score - mean)
        return np.asarray(own - hazard * (self.score * exposure - expected))


class CoxSlope(_OverTime, CalibrationSlope):
    """1 when the log hazards have the right size, below 1 when they are too extreme."""

    def value(
        self, targets: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        line = CoxLine.of(targets, prediction[..., 0], np.ones(1) if weights is None else weights)
        return line.fitted().reshape(prediction.shape[:-2])

    def estimate(self, held: HeldOut) -> Estimate:
        """The repeats' slopes are averaged by their precision."""
        y, units = _followed(held)
        line = CoxLine.of(y, held.prediction[..., 0], units.counts)
        slopes, influence = line.fitted(), np.empty(len(y))
        precision = line.derivatives(slopes)[1].ravel() + RIDGE
        influence[y[:, 0].argsort(kind="stable")] = line.residuals(slopes).mean(axis=0)
        deviations = units.deviations(influence * len(y) / precision.mean())
        value = float(np.average(slopes[:, 0], weights=precision))
        return Estimate(value, deviations, units.effective_rows, precision.mean() ** -0.5)
