"""What drives the chosen level? Each input's importance and its effect."""

from dataclasses import dataclass

import numpy as np

from nbboot.results.stretches import held_in, stretches
from nbboot.stats.error_interval import critical_value
from nbboot.stats.importance import importance, stretch_errors, stretch_means
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.study.answer import Answer
from nbboot.study.headline import Headline
from nbboot.study.study import Study
from nbboot.study.swaps import MOST_CATEGORIES, OVERLAPS, Swaps

MOST_OVERLAPS = 20
# A mean of predictions that each copy a row or two needs twice the rows to rest on five.
ROWS_A_STRETCH = 2 * LEAST_ROWS


def fits(study: Study) -> int:
    return 0 if study.sample.x.shape[1] == 1 else len(study.folds.splits.first(1))


def answer(
    study: Study, chosen: int, headline: Headline, is_linear: bool, confidence: float
) -> Answer:
    sample, width, found = study.sample, study.sample.x.shape[1], Answer()
    drivers = _Drivers(
        study,
        headline,
        is_linear,
        confidence,
        importance=np.full((width, 3), np.nan),
        x=np.full((width, MOST_CATEGORIES), np.nan),
        effect=np.full((width, MOST_CATEGORIES, 3, sample.outputs), np.nan),
    )
    if width == 1:
        _measure_alone(drivers)
    else:
        swaps = Swaps.choose(study)
        found.facts = _stand_ins(swaps, np.array(sample.layout.names))
        _measure_by_swaps(drivers, swaps, chosen)
    used = max(int(np.isfinite(drivers.x).sum(axis=1).max()), 1)
    effect = drivers.effect[:, :used].clip(*sample.outcome.prediction_limits)
    found.put_estimate("importance", drivers.importance.clip(min=-1))
    found.put(
        effect=effect[:, :, 0], effect_interval=effect[:, :, 1:], effect_x=drivers.x[:, :used]
    )
    return found


@dataclass(frozen=True, eq=False)
class _Drivers:
    """The result's arrays, filled one set of inputs at a time."""

    study: Study
    headline: Headline
    is_linear: bool
    confidence: float
    importance: np.ndarray
    x: np.ndarray
    effect: np.ndarray

    def held_in(self, predictions: np.ndarray) -> np.ndarray:
        sample = self.study.sample
        return held_in(predictions, sample.y, sample.outcome.prediction_limits)

    def put_effect(self, place: int, stretch: np.ndarray, curve: np.ndarray) -> None:
        """`curve` is (stretch, output). Its band comes from the held-out misses in each stretch."""
        if not (count := len(curve)):
            return
        rows, held = self.headline.nested.rows, self.headline.own
        column, prediction = self.study.sample.x[:, place], held.prediction.mean(axis=0)
        misses = held.targets - prediction
        error = stretch_errors(misses, stretch[rows], count, held.units)
        inside = [column[stretch == code] for code in range(count)]
        tied = np.array([not np.ptp(values) for values in inside])
        if not self.is_linear:
            # All the rows of one value may get one neighbour's target; their misses undo that.
            tame = self.held_in(held.targets) - self.held_in(prediction)
            scored = np.bincount(stretch[rows] + 1, minlength=count + 1)[1:] >= LEAST_ROWS
            shift = stretch_means(tame, stretch[rows], count)
            curve = curve + np.where((tied & scored)[:, None], shift, 0)
        self.x[place, :count] = np.where(tied, [v[0] for v in inside], [v.mean() for v in inside])
        half = self.study.critical_value(self.confidence) * error
        self.effect[place, :count] = np.stack([curve, curve - half, curve + half], axis=1)


def _measure_alone(drivers: _Drivers) -> None:
    """Without its only input a model is no model, whose held-out predictions are at hand."""
    headline, critical = drivers.headline, drivers.study.critical_value(drivers.confidence)
    sample, held, rows = drivers.study.sample, headline.own, headline.nested.rows
    repeats = [
        importance(held.targets, own, without, held.units, critical)
        for own, without in zip(held.prediction, headline.baseline.prediction, strict=True)
    ]
    drivers.importance[0] = np.mean(repeats, axis=0)
    size = ROWS_A_STRETCH if rows.sum() >= 2 * ROWS_A_STRETCH else LEAST_ROWS
    column = np.where(rows, sample.x[:, 0], np.nan)
    stretch = stretches(column, sample.layout.numeric[0], MOST_CATEGORIES, size)
    prediction = drivers.held_in(held.prediction).mean(axis=0)
    curve = stretch_means(prediction, stretch[rows], stretch.max() + 1)
    drivers.put_effect(0, stretch, curve)


def _measure_by_swaps(drivers: _Drivers, swaps: Swaps, chosen: int) -> None:
    study = drivers.study
    own, *swapped = swaps.predict(study, chosen)
    worked = ~np.isnan(own[:, 0, 0])
    if worked.sum() < 2:
        return
    rows = swaps.rows[worked]
    targets, units = study.sample.targets()[rows], study.units.take(rows)
    # Inputs that were picked for going with the target need wider intervals (Bonferroni).
    picked = len(swaps.measured) / study.sample.x.shape[1]
    critical = critical_value(1 - (1 - drivers.confidence) * picked, units.effective_count)
    for swap, values in zip(swaps.sets, swapped, strict=True):
        without = swap.shares @ values[worked]
        figures = importance(targets, own[worked, 0], without, units, critical)
        drivers.importance[swap.inputs] = figures
        curve = drivers.held_in(values[worked, : swap.stretch.max() + 1]).mean(axis=0)
        drivers.put_effect(swap.inputs[0], swap.stretch, curve)


def _stand_ins(swaps: Swaps, names: np.ndarray) -> dict[str, list[list[str]]]:
    firsts = np.array([swap.inputs[0] for swap in swaps.sets])
    among = np.searchsorted(swaps.measured, firsts)
    between = np.triu(swaps.association[np.ix_(among, among)], 1)
    pairs = sorted(np.argwhere(between >= OVERLAPS), key=lambda pair: -between[*pair])
    return {
        "stand_ins": [names[swap.inputs].tolist() for swap in swaps.sets if len(swap.inputs) > 1],
        "dependent": [names[members].tolist() for members in swaps.dependent],
        "overlaps": [names[firsts[pair]].tolist() for pair in pairs[:MOST_OVERLAPS]],
    }
