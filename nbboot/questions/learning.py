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
from nbboot.results.schema import PARTS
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
# A richer level on twice the rows is taken to leave at least this share of the pilot's loss.
PILOT_AT_TWICE = 0.7

# These were set on the tuning tables and on least squares, whose gain has a closed form.
# The learning curve's weight beside the cube's, and the most that it may claim over the cube.
CURVE_WEIGHT, CURVE_MOST = 0.35, 2.0
# The share of the pilot's overfit that more rows turn into pattern found.
FOUND = 0.05
# The 95% range, in log loss: multiples of the estimate, and margins for pattern that may be hidden.
LEAST, MOST, BELOW, ABOVE = 0.35, 1.5, 0.025, 0.15
# A richer level's promise is noisy, so the estimate counts it less this much, and the top in full.
LUCK = 0.1
# Under a long tail, more rows also bring wild ones to learn from, and may gain this much less.
LONG_TAIL = 0.04
# No curve measured on fewer rows supports a larger estimate.
LARGEST = 0.85
# Past twice the rows, the removable loss is taken to fall as rows to minus this power.
DECAY = 0.8
# No figure is given for more than this many times the rows, or if the gain may be less than that.
FURTHEST, LEAST_SURE_GAIN = 8, 0.02


def fits(study: Study) -> int:
    return sum(map(len, _smaller_splits(study))) + _richer_fits(study)


def answer(
    headline: Headline, pilot: Pilot, parts: np.ndarray, shares: np.ndarray, confidence: float
) -> Answer:
    """`parts` are the cube's (level, part), and `shares` the chosen level's (part, 3)."""
    folds, sample, outcome = headline.folds, headline.study.sample, headline.study.outcome
    sizes, losses = _learning_curve(folds)
    curve, loss = losses.mean(axis=1), float(headline.losses.mean())
    promised = max(_richer_loss(folds), PILOT_AT_TWICE * pilot.error)
    gains = gain_range(
        cube=gain_from_cube(folds.contest.mean, parts, folds.chosen),
        curve=gain_from_curve(sizes / len(sample), curve),
        hidden=pilot.hidden,
        overfit=max(1 - pilot.training_error / (pilot.error or 1), 0),
        richer=1 - promised / curve[-1] if promised < curve[-1] else 0.0,
        by_heart=headline.memorises,
    )
    if any(np.isinf(metric.tail(headline.held_out)) for metric in outcome.metrics(0.5)):
        gains[1] -= LONG_TAIL
    gains = at_confidence(gains, confidence)
    removable = 1 - shares[PARTS.index("noise"), 1]
    multiples = growth_needed(1 - outcome.as_loss(1 - GOALS), gains, removable)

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


def _learning_curve(folds: CrossValidation) -> tuple[np.ndarray, np.ndarray]:
    """The rows learnt from, ascending, and the (size, scored row) losses."""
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
    losses = (study.loss(one)[:, folds.scored].mean(axis=1) for one in (fitted, held_out))
    return float(np.fmin.reduce(loss_at_twice(*losses), initial=np.inf))


def gain_from_cube(losses: np.ndarray, parts: np.ndarray, chosen: int) -> float:
    """Twice the rows halve each level's variance, and the best level is then taken.

    `losses` are the levels' held-out ones and `parts` is (level, part).
    """
    whole = parts.sum(axis=1)
    left = losses * (1 - parts[:, 1] / np.where(whole > 0, whole, 1) / 2)
    best = np.fmin.reduce(left)
    return float(1 - best / losses[chosen]) if losses[chosen] and best <= losses[chosen] else 0.0


def gain_from_curve(sizes: np.ndarray, curve: np.ndarray) -> float | None:
    """If the loss goes on falling as 1 / rows; `sizes` are shares of the rows at hand."""
    slopes = (curve[:-1] - curve[-1]) / (1 / sizes[:-1] - 1 / sizes[-1])
    return float(slopes[-2:].min() / (curve[-1] or 1) / 2) if len(slopes) else None


def loss_at_twice(training: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """As for least squares, where the two losses' ratio is (1 - parameters / rows) squared."""
    free = np.sqrt(training / np.where(held_out > 0, held_out, 1)).clip(1 / 4, 1)
    return np.asarray(held_out * 2 * free / (1 + free))


def gain_range(
    cube: float, curve: float | None, hidden: float, overfit: float, richer: float, by_heart: bool
) -> np.ndarray:
    """The gain at twice the rows, and its bounds.

    The cube measures it steadily but at the observed inputs, the curve noisily on new ones. Where
    a share of the noise may be `hidden` pattern, more rows find some, the more so the more the
    pilot can `overfit`. `richer` is the gain that a level beyond the present grid promises.
    On dense inputs, a model that learns `by_heart` may keep its variance at any size, and only
    the curve tells.
    """
    curve = cube if curve is None else curve
    seen = np.clip(curve, cube / 2, CURVE_MOST * cube + FOUND * hidden)
    estimate = min(cube + CURVE_WEIGHT * (seen - cube) + FOUND * hidden * overfit, LARGEST)
    most = MOST * -np.log1p(-estimate) + 0.02 + ABOVE * hidden
    if by_heart:
        estimate = min(estimate, max(curve, 0) + hidden * estimate)
    estimate = min(max(estimate, richer - LUCK), LARGEST)
    least = max(LEAST * -np.log1p(-estimate) - BELOW * max(hidden, 0.2), -BELOW * hidden)
    top = max(1 - np.exp(-most), min(richer + LUCK / 2, 1) if richer else 0)
    return np.array([estimate, 1 - np.exp(-least), top])


def at_confidence(gains: np.ndarray, confidence: float) -> np.ndarray:
    """A gain and its 95% bounds, with the bounds moved as normal ones on the log of the loss."""
    left, stretch = 1 - gains, ndtri((1 + confidence) / 2) / ndtri(0.975)
    return np.append(gains[0], 1 - left[0] * (left[1:] / left[0]) ** stretch)


def growth_needed(cuts: np.ndarray, gains: np.ndarray, removable: float) -> np.ndarray:
    """(cut, 3): the multiple of the rows that removes each share of the loss, and its bounds.

    `gains` are the gain and its bounds, and no number of rows removes more than `removable`.
    """
    multiples = np.full((len(cuts), 3), np.inf)
    for place, gain in enumerate(gains[[0, 2, 1]]):
        limit = min(gain / (1 - 2**-DECAY), max(removable, 2 * gain), 1)
        if gain > 0:
            within = cuts < limit
            multiples[within, place] = 2 ** (
                np.log1p(-cuts[within] / limit) / np.log1p(-gain / limit)
            )
    multiples[(multiples[:, 0] > FURTHEST) | (gains[1] < LEAST_SURE_GAIN)] = np.nan
    return multiples
