"""Cox regression: proportional hazards, with one score for each cause of an ending."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nbboot.models.fitter import slices
from nbboot.models.proportional.family import Proportional
from nbboot.models.proportional.likelihood import Likelihood

# Keeps a hazard finite, and a risk set's total above zero.
MOST_SCORE = 150


def _at(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """([replicate,] [column,] row) values at (replicate, row) places."""
    if not places.strides[0]:  # one order for all is far quicker
        return np.asarray(values.take(places[0], axis=-1))
    return np.take_along_axis(values, places if values.ndim == 2 else places[:, None], axis=-1)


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

    free = 0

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
        steps = self.mass / totals
        missed = _from(steps * self.gone)
        exposure = _at(_from(steps) - missed, self.first) + _at(missed, self.end)
        return np.asarray(hazards * exposure.clip(0))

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

    def longest_move(self, step: np.ndarray) -> np.ndarray:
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
        # Both causes' steps at a time stand at its first row. Only those in reach are kept.
        is_step = steps.any(axis=0) & is_by.any(axis=2)
        kept = np.argsort(~is_step, axis=1, kind="stable")[:, : is_step.sum(axis=1).max()]
        steps = np.take_along_axis(steps * is_step, kept[None], axis=2)
        is_by = np.take_along_axis(is_by, kept[..., None], axis=1)
        risk = np.empty((*hazards.shape[1:], len(times)))
        for some in slices(risk.shape[1], 32 * kept.size or 1):
            chances = hazards[:, :, some, None] * steps[:, :, None]
            chances /= np.maximum(chances.sum(axis=0), 1)
            chances[0, ..., 1:] *= np.cumprod(1 - chances.sum(axis=0)[..., :-1], axis=-1)
            risk[:, some] = chances[0] @ is_by
        return risk.clip(0, 1)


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
