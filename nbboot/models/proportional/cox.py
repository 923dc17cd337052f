"""Cox regression: proportional hazards, with one score for each cause of an ending."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.linalg import orth
from scipy.special import chdtrc

from nbboot.data.sample import Sample
from nbboot.models.fitter import slices
from nbboot.models.linear.coefficients import TermMatrix
from nbboot.models.proportional.family import Proportional
from nbboot.models.proportional.free_fit import FreeFit
from nbboot.models.proportional.likelihood import Likelihood
from nbboot.stats.censoring import EVENT
from nbboot.stats.units import Units

# Keeps a hazard finite, and a risk set's total above zero.
MOST_SCORE = 300
# With fewer events than this for each term, the test of proportional hazards is not to be trusted.
EVENTS_A_TERM = 5
# `cumprod` takes one product at a time. Runs of this many steps, side by side, are quicker.
RUN, CACHE_BYTES = 16, 2**21


def _at(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """([replicate,] [column,] row) values at (replicate, row) places."""
    if not places.strides[0]:  # one order for all is far quicker
        return np.asarray(values.take(places[0], axis=-1))
    # Flat places are several times quicker than `take_along_axis`.
    starts = np.arange(0, values.size, values.shape[-1]).reshape(*values.shape[:-1], 1)
    return np.asarray(values.take(starts + (places if values.ndim == 2 else places[:, None])))


def _before(values: np.ndarray) -> np.ndarray:
    """(..., row + 1): the total of the rows before each place."""
    totals = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=totals[..., 1:])
    return totals


def _from(values: np.ndarray) -> np.ndarray:
    """(..., row + 1): the total of the rows from each place on."""
    return _before(values[..., ::-1])[..., ::-1]


@dataclass(frozen=True, eq=False)
class CoxLikelihood(Likelihood):
    """The partial likelihood, with Efron's rule for ties, weighted as R's `coxph` weights it.

    Its rows are in this `order`: the latest first, and at one time the `events` last, so that those
    at risk are a run from the start. A row's tie runs from `first` up to `end`. Each event counts
    for its tie's mean weight, `mass`, and finds the share `gone` of that tie no longer at risk.
    """

    order: np.ndarray
    time: np.ndarray
    events: np.ndarray
    first: np.ndarray
    end: np.ndarray
    mass: np.ndarray
    gone: np.ndarray

    free, ratio, is_whole = 0, "hazard", False

    @classmethod
    def each(cls, outcome: Any, y: np.ndarray, counts: np.ndarray) -> list[Self]:
        return [cls._of(y[..., 0], y[..., 1] == cause, counts) for cause in outcome.causes]

    @classmethod
    def _of(cls, time: np.ndarray, ended: np.ndarray, counts: np.ndarray) -> Self:
        order, rows = np.lexsort((ended, -time)), np.arange(time.shape[1])
        time, ended = _at(time, order), _at(ended, order)
        starts = np.ones(time.shape, dtype=bool)
        starts[:, 1:] = (time[:, 1:] != time[:, :-1]) | (ended[:, 1:] != ended[:, :-1])
        first = np.maximum.accumulate(starts * rows, axis=1)
        ends = np.where(np.roll(starts, -1, axis=1), rows + 1, len(rows))
        end = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
        order, time, first, end = np.broadcast_arrays(order, time, first, end, counts)[:4]
        counts = _at(counts, order)
        events = counts * ended
        number, weight = _before(events > 0), _before(events)
        share = (events > 0) / np.maximum(_at(number, end) - _at(number, first), 1)
        mass = share * (_at(weight, end) - _at(weight, first))
        gone = share * (number[:, :-1] - _at(number, first))
        return cls(counts, counts, counts, order, time, events, first, end, mass, gone).on()

    def on(self, columns: np.ndarray | None = None, offset: np.ndarray | None = None) -> Self:
        given = (None if part is None else _at(part, self.order) for part in (columns, offset))
        return super().on(*given)

    def _at_risk(self, values: np.ndarray) -> np.ndarray:
        """The total of (replicate, [column,] row) values over each event's risk set."""
        totals = _before(values)
        whole = _at(totals, self.end)
        if self.gone.any():
            gone = self.gone if values.ndim == 2 else self.gone[:, None]
            whole -= gone * (whole - _at(totals, self.first))
        return whole

    def _risks(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scores, each row's weighted hazard, and the total of those at risk with it."""
        scores = self.scores(point).clip(-MOST_SCORE, MOST_SCORE)
        hazards = self.counts * np.exp(scores)
        return scores, hazards, np.where(self.mass > 0, self._at_risk(hazards), 1)

    def loss(self, point: np.ndarray) -> np.ndarray:
        scores, _, totals = self._risks(point)
        return np.asarray(np.vecdot(self.mass, np.log(totals)) - np.vecdot(self.events, scores))

    def _expected(self, hazards: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """Each row's expected events."""
        return np.asarray(hazards * self._while_at_risk(self.mass / totals).clip(0))

    def _while_at_risk(self, steps: np.ndarray) -> np.ndarray:
        """For each row, the total of the events' (replicate, [column,] row) steps that it faced."""
        missed = _from(steps * (self.gone if steps.ndim == 2 else self.gone[:, None]))
        return np.asarray(_at(_from(steps) - missed, self.first) + _at(missed, self.end))

    def by_score(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        expected, back = self._expected(*self._risks(point)[1:]), self.order.argsort(axis=1)
        return _at(expected - self.events, back), _at(expected, back)

    def derivatives(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _, hazards, totals = self._risks(point)
        expected, columns = self._expected(hazards, totals), self.columns
        means = self._at_risk(columns * hazards[:, None])
        means *= (np.sqrt(self.mass) / totals)[:, None]
        rooted = columns * np.sqrt(expected)[:, None]
        gradient = (columns @ (expected - self.events)[..., None])[..., 0]
        return gradient, rooted @ rooted.mT - means @ means.mT

    def by_row(self, point: np.ndarray) -> np.ndarray:
        """Minus the weighted score residuals."""
        _, hazards, totals = self._risks(point)
        means = self._at_risk(self.columns * hazards[:, None]) / totals[:, None]
        sums, mass = _before(means * self.mass[:, None]), _before(self.mass)
        in_tie, weight = (_at(one, self.end) - _at(one, self.first) for one in (sums, mass))
        found = self.columns * (self._expected(hazards, totals) - self.events)[:, None]
        found += in_tie * (self.events / np.where(weight > 0, weight, 1))[:, None]
        found -= hazards[:, None] * self._while_at_risk(means * (self.mass / totals)[:, None])
        return _at(found, self.order.argsort(axis=1))

    def walls(self) -> tuple[np.ndarray, np.ndarray]:
        """No row's score may pass that of the last event before it, and tied events' stay equal."""
        events, columns = np.flatnonzero(self.events[0]), self.columns[0].T
        rows = np.arange(events[-1])
        ahead = events[events.searchsorted(rows, "right")]
        tied = self.first[0, rows] == self.first[0, ahead]
        rows, ahead = np.append(rows, ahead[tied]), np.append(ahead, rows[tied])
        return self.order[0, rows], columns[ahead] - columns[rows]

    def in_time(self, power: int) -> Self:
        """With each event's term times a power of one minus Kaplan-Meier just before it."""
        at_risk = self._at_risk(self.counts)
        left = 1 - self.mass / np.where(self.mass > 0, at_risk, 1)
        passed = (1 - np.exp(_at(_from(np.log(left.clip(1e-300))), self.end))) ** power
        return replace(self, events=self.events * passed, mass=self.mass * passed)

    def longest_move(self, point: np.ndarray, step: np.ndarray) -> np.ndarray:
        return np.asarray(np.ptp(self.scores(step) - self.offset, axis=1))

    def baseline(self, point: np.ndarray) -> np.ndarray:
        """(replicate, 2, row): the times, earliest first, and the hazard's step at each."""
        steps = _from(self.mass / self._risks(point)[2])
        reached = _at(steps, self.first)[:, ::-1]
        return np.stack([self.time[:, ::-1], np.diff(reached, axis=1, prepend=0)], axis=1)

    @classmethod
    def predict(
        cls, outcome: Any, baselines: Sequence[np.ndarray], scores: Sequence[np.ndarray]
    ) -> np.ndarray:
        hazards = np.exp(np.clip(scores, -MOST_SCORE, MOST_SCORE))
        steps, times = np.array(baselines)[:, :, 1], outcome.times or (outcome.horizon,)
        is_by = baselines[0][:, 0, :, None] <= times
        if len(baselines) == 1:
            return np.asarray(-np.expm1(-hazards[0][..., None] * (steps[0][:, None] @ is_by)))
        each = zip(hazards.swapaxes(0, 1), steps.swapaxes(0, 1), is_by, strict=True)
        return np.array([_incidence(*one) for one in each]).clip(0, 1)


def _incidence(hazards: np.ndarray, steps: np.ndarray, is_by: np.ndarray) -> np.ndarray:
    """(point, time): the first cause's risk, from (cause, point) relative hazards, the baselines'
    (cause, row) steps and whether each (row, time) is in reach.

    Both causes' steps at a time stand at its first row.
    """
    kept = np.flatnonzero(steps.any(axis=0) & is_by.any(axis=1))
    steps, own = steps[:, kept].T, np.flatnonzero(steps[0, kept])
    gains = steps[own, :1] * is_by[kept[own]]
    # The step before each one, ordered by its place in its run.
    runs = np.zeros((len(steps) // RUN + 1, RUN, 2))
    runs.reshape(-1, 2)[1 : len(steps) + 1] = steps
    earlier, (run, place) = runs.swapaxes(0, 1).reshape(-1, 2), np.divmod(own, RUN)
    risk = np.empty((hazards.shape[1], is_by.shape[1]))
    for some in slices(len(risk), 8 * len(earlier), CACHE_BYTES):
        points = hazards[:, some]
        stays = (earlier @ points).reshape(RUN, -1, points.shape[1])
        np.subtract(1, stays, out=stays).clip(0, 1, out=stays)
        for before, now in pairwise(stays):
            now *= before
        reached = stays[place, run]
        reached[run > 0] *= stays[-1].cumprod(axis=0)[run[run > 0] - 1]
        reached /= np.maximum(steps[own] @ points, 1)
        risk[some] = points[0, :, None] * (reached.T @ gains)
    return risk


def proportionality(sample: Sample, units: np.ndarray | None = None) -> dict[int, float]:
    """By its place, each input's p-value for a hazard ratio that drifts with time.

    It is Grambsch and Therneau's score test, as R's `cox.zph`. With weights or each row's unit,
    the score's variance is the sandwich's. With few events for the terms, nothing is tested.
    """
    design, events = TermMatrix(sample), sample.y[:, 1] == EVENT
    if not 0 < EVENTS_A_TERM * len(design.terms) <= events.sum():
        return {}
    fit, places = FreeFit(CoxLikelihood, sample), np.array([term.place for term in design.terms])
    # Each term in the fit's columns.
    terms = fit.columns[0] @ design.columns(sample.x[None])[0, 1:].T
    assert isinstance(fit.problem, CoxLikelihood)
    timed = [fit.problem.in_time(power) for power in range(3)]
    plain, shared, own = (one.derivatives(fit.point)[1][0] for one in timed)
    explained = shared @ np.linalg.pinv(plain, 1e-6, hermitian=True)
    by_row = timed[1].by_row(fit.point)[0] - explained @ timed[0].by_row(fit.point)[0]
    score, variance = by_row.sum(axis=1), own - explained @ shared
    if units is not None or sample.weights is not None:
        by_unit = by_row if units is None else Units(units).sums(by_row)
        variance = by_unit @ by_unit.T
    chances = {}
    for place in np.unique(places):
        basis = orth(terms[:, places == place])
        values, vectors = np.linalg.eigh(basis.T @ variance @ basis)
        if (kept := values > 1e-4).any():  # a category without events has nothing to drift
            statistic = np.square(score @ basis @ vectors[:, kept]) @ (1 / values[kept])
            chances[int(place)] = float(chdtrc(kept.sum(), statistic))
    return chances


class Cox(Proportional):
    """Cox regression on standardised inputs, for a follow-up time with an `event`.

    It minimises minus the log partial likelihood, with Efron's rule for ties, plus `alpha / 2`
    times the squared slopes. Competing endings get a hazard of their own.

    Parameters
    ----------
    alphas : float or iterable of float, optional
        The levels: penalties, where 0 is none. By default they run in steps of 1, 3, 10, ... from
        where little but one risk for all is left, down to where the penalty hardly matters.

    Examples
    --------
    >>> import nbboot
    >>> age, years = [80, 75, 72, 66, 60, 58, 51, 45, 40, 33], [1, 2, 4, 3, 5, 7, 6, 9, 8, 10]
    >>> died = [1, 1, 1, 1, 0, 1, 1, 0, 1, 0]
    >>> nbboot.select(nbboot.Cox([1, 100]), age, years, event=died, horizon=5, rng=0).chosen.item()
    1.0
    """

    tasks = ("survival",)
    likelihood = CoxLikelihood
