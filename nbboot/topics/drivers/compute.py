"""Each input's importance and effect, for the chosen level."""

from dataclasses import dataclass

import numpy as np

from nbboot.stats.error_interval import critical_value
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.stats.units import Units
from nbboot.study.inquiry import Inquiry
from nbboot.topics.drivers import estimates
from nbboot.topics.drivers.stand_ins import OVERLAPS
from nbboot.topics.drivers.swaps import MOST_CATEGORIES, Swaps
from nbboot.topics.drivers.terms import fill_coefficients
from nbboot.topics.stretches import held_in, stretches

MOST_OVERLAPS = 20
# A mean of predictions that each copy a row or two needs twice the rows to rest on five.
ROWS_A_STRETCH = 2 * LEAST_ROWS


def _has_one_input(inquiry: Inquiry) -> bool:
    return bool(inquiry.study.sample.x.shape[1] == 1)


def plan(inquiry: Inquiry) -> None:
    if not _has_one_input(inquiry):
        inquiry.study.expect(0, len(inquiry.study.folds.splits.first(1)))


def fill(inquiry: Inquiry) -> None:
    fill_coefficients(inquiry)
    sample = inquiry.study.sample
    width = sample.x.shape[1]
    found = _Found(
        inquiry,
        np.full((width, 3), np.nan),
        np.full((width, MOST_CATEGORIES), np.nan),
        np.full((width, MOST_CATEGORIES, 3, sample.outputs), np.nan),
    )
    (_measure_alone if _has_one_input(inquiry) else _measure_by_swaps)(found)
    used = max(int(np.isfinite(found.x).sum(axis=1).max()), 1)
    effect = found.effect[:, :used].clip(*sample.outcome.prediction_limits)
    inquiry.draft.put_estimate("importance", found.importance.clip(min=-1))
    inquiry.draft.put(effect=effect[:, :, 0], effect_interval=effect[:, :, 1:])
    inquiry.draft.put(effect_x=found.x[:, :used])


@dataclass(frozen=True, eq=False)
class _Found:
    """The result's arrays, filled one set of inputs at a time."""

    inquiry: Inquiry
    importance: np.ndarray
    x: np.ndarray
    effect: np.ndarray

    def held_in(self, predictions: np.ndarray) -> np.ndarray:
        sample = self.inquiry.study.sample
        return held_in(predictions, sample.y, sample.outcome.prediction_limits)

    def put_effect(self, place: int, stretch: np.ndarray, curve: np.ndarray) -> None:
        """`curve` is (stretch, output). Its band comes from the held-out misses in each stretch."""
        inquiry, count = self.inquiry, len(curve)
        if not count:
            return
        rows, held = inquiry.headline.nested.rows, inquiry.headline.own
        column, prediction = inquiry.study.sample.x[:, place], held.prediction.mean(axis=0)
        misses = held.targets - prediction
        error = estimates.stretch_errors(misses, stretch[rows], count, held.units)
        inside = [column[stretch == code] for code in range(count)]
        tied = np.array([not np.ptp(values) for values in inside])
        if "coefficient" not in inquiry.draft.variables:
            # All the rows of one value may get one neighbour's target; their misses undo that.
            tame = self.held_in(held.targets) - self.held_in(prediction)
            scored = np.bincount(stretch[rows] + 1, minlength=count + 1)[1:] >= LEAST_ROWS
            shift = estimates.stretch_means(tame, stretch[rows], count)
            curve = curve + np.where((tied & scored)[:, None], shift, 0)
        self.x[place, :count] = np.where(tied, [v[0] for v in inside], [v.mean() for v in inside])
        half = inquiry.reach * error
        self.effect[place, :count] = np.stack([curve, curve - half, curve + half], axis=1)


def _measure_alone(found: _Found) -> None:
    """Without its only input a model is no model, whose held-out predictions are at hand."""
    inquiry, headline = found.inquiry, found.inquiry.headline
    sample, held, rows = inquiry.study.sample, headline.own, headline.nested.rows
    repeats = [
        estimates.importance(held.targets, own, without, held.units, inquiry.reach)
        for own, without in zip(held.prediction, headline.baseline.prediction, strict=True)
    ]
    found.importance[0] = np.mean(repeats, axis=0)
    size = ROWS_A_STRETCH if rows.sum() >= 2 * ROWS_A_STRETCH else LEAST_ROWS
    column = np.where(rows, sample.x[:, 0], np.nan)
    stretch = stretches(column, sample.layout.numeric[0], MOST_CATEGORIES, size)
    prediction = found.held_in(held.prediction).mean(axis=0)
    curve = estimates.stretch_means(prediction, stretch[rows], stretch.max() + 1)
    found.put_effect(0, stretch, curve)


def _measure_by_swaps(found: _Found) -> None:
    inquiry, study = found.inquiry, found.inquiry.study
    swaps = Swaps.choose(study)
    _note_stand_ins(inquiry, swaps)
    own, *swapped = swaps.predict(study, inquiry.chosen)
    worked = ~np.isnan(own[:, 0, 0])
    if worked.sum() < 2:
        return
    rows = swaps.rows[worked]
    targets, units = study.sample.targets()[rows], study.units.take(rows)
    reach = _reach(inquiry, swaps, units)
    for swap, values in zip(swaps.sets, swapped, strict=True):
        without = swap.shares @ values[worked]
        figures = estimates.importance(targets, own[worked, 0], without, units, reach)
        found.importance[swap.inputs] = figures
        curve = found.held_in(values[worked, : swap.stretch.max() + 1]).mean(axis=0)
        found.put_effect(swap.inputs[0], swap.stretch, curve)


def _reach(inquiry: Inquiry, swaps: Swaps, units: Units) -> float:
    """Inputs that were picked for going with the target need wider intervals (Bonferroni)."""
    picked = len(swaps.measured) / inquiry.study.sample.x.shape[1]
    return critical_value(1 - (1 - inquiry.asked.confidence) * picked, units.effective_count)


def _note_stand_ins(inquiry: Inquiry, swaps: Swaps) -> None:
    names = np.array(inquiry.study.sample.layout.names)
    firsts = np.array([swap.inputs[0] for swap in swaps.sets])
    among = np.searchsorted(swaps.measured, firsts)
    between = np.triu(swaps.association[np.ix_(among, among)], 1)
    pairs = sorted(np.argwhere(between >= OVERLAPS), key=lambda pair: -between[*pair])
    inquiry.draft.facts.update(
        stand_ins=[names[swap.inputs].tolist() for swap in swaps.sets if len(swap.inputs) > 1],
        dependent=[names[members].tolist() for members in swaps.dependent],
        overlaps=[names[firsts[pair]].tolist() for pair in pairs[:MOST_OVERLAPS]],
    )
