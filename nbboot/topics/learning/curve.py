"""The learning curve: the chosen level's held-out loss when it learns from fewer rows."""

from collections.abc import Iterator

import numpy as np

from nbboot.populations.splits import Splits, make_folds, thin
from nbboot.stats.decomposition import squared_loss
from nbboot.stats.units import mean_of_known
from nbboot.study.cross_validation import CrossValidation, predict_held_out
from nbboot.study.study import Study

# Each point's folds, and the share of their training rows that is kept: a quarter to two thirds
# of all rows. Few folds test every row with few fits, and give each fit different rows.
POINTS = ((2, 0.5), (2, 0.7), (2, 1.0), (3, 1.0))
# With `time` the study's own folds are thinned, since longer ones would forecast further ahead.
SHARES_IN_TIME = (0.25, 0.5, 0.7)
# A point is repeated until about this many rows were tested, for slow and for quick fits.
TESTED_IF_SLOW, TESTED = 400, 1_000
MOST_REPEATS_IF_SLOW, MOST_REPEATS = 4, 10


def smaller_splits(study: Study) -> Iterator[Splits]:
    sample, rng = study.sample, study.rng("learning curve")
    if study.folds.ordered:
        yield from (thin(sample, study.folds.splits, share, rng) for share in SHARES_IN_TIME)
        return
    slow = study.fitter.slow
    tested, most = (TESTED_IF_SLOW, MOST_REPEATS_IF_SLOW) if slow else (TESTED, MOST_REPEATS)
    repeats = int(np.clip(round(tested / study.units.count), 1, min(most, 2 * study.plan.repeats)))
    for folds, share in POINTS:
        splits = make_folds(sample, folds, repeats, rng).splits
        yield thin(sample, splits, share, rng) if share < 1 else splits


def learning_curve(outer: CrossValidation) -> tuple[np.ndarray, np.ndarray]:
    """The rows learnt from, ascending, and the (size, scored row) losses."""
    study, fitter = outer.study, outer.study.at_level(outer.chosen)
    most, targets = _mean_rows(outer.folds.splits), study.sample.targets()
    curve = {most: outer.losses[outer.chosen]}
    for number, splits in enumerate(smaller_splits(study)):
        prediction = predict_held_out(study.refits, f"learning {number}", fitter, splits)[0]
        losses = mean_of_known(squared_loss(targets, prediction), axis=0)[outer.scored]
        if (rows := _mean_rows(splits)) < most and not np.isnan(losses).any():
            curve.setdefault(rows, losses)
    sizes = sorted(curve)
    return np.array(sizes), np.array([curve[size] for size in sizes])


def _mean_rows(splits: Splits) -> int:
    return round(float(splits.training(range(len(splits.train))).sum(axis=1).mean()))
