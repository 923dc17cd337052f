"""The levels that a family would add to its grid on twice the rows, tried on the rows at hand."""

from typing import Any

import numpy as np

from nbboot.data.gaps import filled
from nbboot.engine.refits import Refits
from nbboot.stats.decomposition import squared_loss
from nbboot.study.cross_validation import CrossValidation, predict_held_out
from nbboot.study.plan import MANY_ROWS
from nbboot.study.study import Study
from nbboot.topics.learning.projection import loss_at_twice

# Levels further past the grid than this are too wild on the rows at hand to be judged.
MOST_LEVELS = 2


def richer_levels(study: Study) -> tuple[Any, ...]:
    sample, family = study.sample, study.family
    if family.foreign or len(sample) > MANY_ROWS:
        return ()
    seen = sample if family.takes_gaps else filled(sample)
    grid = family.grid(seen.take(np.arange(len(sample)).repeat(2)))
    if study.levels[-1] not in grid:
        return ()
    return grid[grid.index(study.levels[-1]) + 1 :][:MOST_LEVELS]


def richer_fits(study: Study) -> int:
    return len(richer_levels(study)) * (1 + len(study.folds.first(1).splits))


def richer_loss(outer: CrossValidation) -> float:
    """The least loss that such a level promises on twice the rows; infinite if there is none."""
    study, targets = outer.study, outer.study.sample.targets()
    if not (levels := richer_levels(study)):
        return np.inf
    # Its own tally: a level that nobody asked for may fail without a warning.
    fitter, refits = study.family.bind(study.sample, levels), Refits(study.engine)
    fitted = refits.once("richer fit", fitter, study.sample.x)
    held_out = predict_held_out(refits, "richer folds", fitter, study.folds.first(1).splits)[:, 0]
    losses = (
        squared_loss(targets, one)[:, outer.scored].mean(axis=1) for one in (fitted, held_out)
    )
    return float(np.fmin.reduce(loss_at_twice(*losses), initial=np.inf))
