"""Would more data help? The learning curve, and what the same analysis gains from more rows.

A gain is a share of the present loss.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import ndtri

from nbboot.data.gaps import filled
from nbboot.engine.refits import Refits
from nbboot.populations.splits import Splits, make_folds, thin
from nbboot.stats.units import mean_of_known
from nbboot.study.answer import Answer
from nbboot.study.cross_validation import CrossValidation, predict_held_out
from nbboot.study.headline import Headline
from nbboot.study.pilot import Pilot
from nbboot.study.study import MANY_ROWS, Study

# Each point's folds, and the share of their training rows that is kept: a quarter to two thirds
# of all rows. Few folds test every row with few fits, and give each fit different rows.
POINTS = ((2, 0.5), (2, 0.7), (2, 1.0), (3, 1.0))
# With `time` the study's own folds are thinned, since longer ones would forecast further ahead.
SHARES_IN_TIME = (0.25, 0.5, 0.7)
# A point is repeated until about this many rows were tested, for slow and for quick fits.
TESTED_IF_SLOW, TESTED = 400, 1_000
MOST_REPEATS_IF_SLOW, MOST_REPEATS = 4, 10
# Levels further past the grid than this are too wild on the rows at hand to be judged.
MOST_LEVELS = 2
# The shares by which the error is to fall, for each of which the rows needed are given.
GOALS = np.array([0.05, 0.1, 0.2, 0.3, 0.5])
# The 95% range of the fall in log loss: from half the estimate to twice it, and a margin beyond.
FACTOR, MARGIN = 2.0, 0.04
# No curve measured on fewer rows supports a larger estimate.
LARGEST = 0.85
# No figure is given for more than this many times the rows.
FURTHEST = 8

# The rows learnt from, ascending, and the (size, scored row) losses.
Curve = tuple[np.ndarray, np.ndarray]


def fits(study: Study) -> int:
    return sum(map(len, _smaller_splits(study))) + _richer_fits(study)


def answer(
    headline: Headline, measured: Curve, pilot: Pilot, parts: np.ndarray, confidence: float
) -> Answer:
    """`parts` are the cube's (level, part)."""
    folds, sample, outcome = headline.folds, headline.study.sample, headline.study.outcome
    sizes, losses = measured
    curve, loss = folds.units.mean(losses), float(headline.held_out.units.mean(headline.losses))
    # Each route fails somewhere: the cube knows only the observed inputs, the curve is noisy, and
    # the training loss misleads for a model that memorises. The middle one seldom does.
    cube = gain_from_cube(folds.contest.mean, parts, folds.chosen)
    fall = gain_from_curve(sizes / len(sample), curve) if len(sizes) > 1 else cube
    gap = _removed(_least_at_twice(folds, folds.fitted, folds.contest.mean), curve[-1])
    gain = float(np.median([cube, fall, gap]))
    if headline.memorises:  # on dense inputs it may keep its variance, and only the curve tells
        gain = min(gain, max(fall, 0) + pilot.hidden * gain)
    # A richer level's promise is noisy, so it counts only as far as the pilot bears it out.
    richer = _removed(max(_richer_loss(folds), pilot.error), curve[-1])
    gains = gain_range(max(gain, richer), confidence)
    multiples = growth_needed(1 - outcome.as_loss(1 - GOALS), gains)

    found = Answer(coords={"size": sizes, "goal": GOALS})
    found.put(learning_curve=curve, learning_se=folds.units.standard_error(losses))
    found.put_estimate("gain", gains)
    found.put_estimate("error_at_twice", outcome.as_error(loss * (1 - gains[[0, 2, 1]])))
    found.put(goal_error=outcome.as_error(loss) * (1 - GOALS))
    found.put_estimate("rows_needed", np.ceil(len(sample) * multiples))
    return found


def _smaller_splits(study: Study) -> Iterator[Splits]:
    sample, rng = study.sample, study.rng("learning curve")
    if study.folds.ordered:
        yield from (thin(sample, study.folds.splits, share, rng) for share in SHARES_IN_TIME)
        return
    slow = study.fitter.slow
    tested, most = (TESTED_IF_SLOW, MOST_REPEATS_IF_SLOW) if slow else (TESTED, MOST_REPEATS)
    repeats = int(np.clip(round(tested / study.units.count), 1, min(most, 2 * study.plan.repeats)))
    for count, share in POINTS:
        splits = make_folds(sample, count, repeats, rng).splits
        yield thin(sample, splits, share, rng) if share < 1 else splits


def learning_curve(folds: CrossValidation) -> Curve:
    study, fitter = folds.study, folds.study.at_level(folds.chosen)
    most = _mean_rows(folds.folds.splits)
    curve = {most: folds.losses[folds.chosen]}
    for number, splits in enumerate(_smaller_splits(study)):
        prediction = predict_held_out(study.refits, f"learning {number}", fitter, splits)[0]
        losses = mean_of_known(study.loss(prediction), axis=0)[folds.scored]
        if (rows := _mean_rows(splits)) < most and not np.isnan(losses).any():
            curve.setdefault(rows, losses)
    sizes = sorted(curve)
    return np.array(sizes), np.array([curve[size] for size in sizes])


def _mean_rows(splits: Splits) -> int:
    return round(float(splits.training(range(len(splits.train))).sum(axis=1).mean()))


def _richer_levels(study: Study) -> tuple[Any, ...]:
    sample, family = study.sample, study.family
    if family.foreign or len(sample) > MANY_ROWS:
        return ()
    seen = sample if family.takes_gaps else filled(sample)
    grid = family.grid(seen.take(np.arange(len(sample)).repeat(2)))
    if study.levels[-1] not in grid:
        return ()
    return grid[grid.index(study.levels[-1]) + 1 :][:MOST_LEVELS]


def _richer_fits(study: Study) -> int:
    return len(_richer_levels(study)) * (1 + len(study.folds.first(1).splits))


def _richer_loss(folds: CrossValidation) -> float:
    """The least loss that such a level promises on twice the rows; infinite if there is none."""
    study = folds.study
    if not (levels := _richer_levels(study)):
        return np.inf
    # Its own tally: a level that nobody asked for may fail without a warning.
    fitter, refits = study.family.bind(study.sample, levels), Refits(study.engine)
    fitted = refits.once("richer fit", fitter, study.sample.x)
    held_out = predict_held_out(refits, "richer folds", fitter, study.folds.first(1).splits)[:, 0]
    return _least_at_twice(folds, fitted, folds.units.mean(study.loss(held_out)[:, folds.scored]))


def _least_at_twice(folds: CrossValidation, fitted: np.ndarray, held_out: np.ndarray) -> float:
    """The least loss on twice the rows, from the levels' fits and their held-out losses.

    It is as for least squares, where training over held-out loss is (1 - parameters / rows) ** 2.
    """
    training = folds.units.mean(folds.study.loss(fitted)[:, folds.scored])
    free = np.sqrt(training / np.where(held_out > 0, held_out, 1)).clip(1 / 4, 1)
    return float(np.fmin.reduce(held_out * 2 * free / (1 + free), initial=np.inf))


def _removed(left: float, loss: float) -> float:
    return float(1 - left / loss) if left < loss else 0.0


def gain_from_cube(losses: np.ndarray, parts: np.ndarray, chosen: int) -> float:
    """Twice the rows halve each level's variance, and the best level is then taken.

    `losses` are the levels' held-out ones and `parts` is (level, part).
    """
    whole = parts.sum(axis=1)
    left = losses * (1 - parts[:, 1] / np.where(whole > 0, whole, 1) / 2)
    return _removed(np.fmin.reduce(left), losses[chosen])


def gain_from_curve(sizes: np.ndarray, curve: np.ndarray) -> float:
    """If the loss goes on falling as 1 / rows; `sizes` are shares of the rows at hand."""
    slopes = (curve[:-1] - curve[-1]) / (1 / sizes[:-1] - 1 / sizes[-1])
    return float(slopes[-2:].min() / (curve[-1] or 1) / 2)


def gain_range(gain: float, confidence: float) -> np.ndarray:
    """The gain at twice the rows, and its bounds."""
    sides = np.array([0, -1, 1]) * ndtri((1 + confidence) / 2) / ndtri(0.975)
    return np.asarray(-np.expm1(np.log1p(-min(gain, LARGEST)) * FACTOR**sides - MARGIN * sides))


def growth_needed(cuts: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """(cut, 3): the multiple of the rows that removes each share of the loss, and its bounds.

    `gains` are the gain and its bounds. What can be removed falls as 1 / rows, so it is twice the
    gain, unless that is more than all.
    """
    multiples = np.full((len(cuts), 3), np.inf)
    for place, gain in enumerate(gains[[0, 2, 1]]):
        limit = min(2 * gain, 1)
        if (within := cuts < limit).any():
            doublings = np.log1p(-cuts[within] / limit) / np.log1p(-gain / limit)
            multiples[within, place] = 2**doublings
    multiples[(multiples[:, 0] > FURTHEST) | (gains[1] <= 0)] = np.nan
    return multiples
