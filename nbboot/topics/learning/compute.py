"""Would more data help? The learning curve, and what the same analysis gains from more rows."""

import numpy as np

from nbboot.results.schema import PARTS
from nbboot.study.inquiry import Inquiry
from nbboot.topics.learning.curve import learning_curve, smaller_splits
from nbboot.topics.learning.projection import (
    LONG_TAIL,
    gain_from_cube,
    gain_from_curve,
    gain_range,
    growth_needed,
)
from nbboot.topics.learning.richer import richer_fits, richer_loss

# The shares by which the error is to fall, for each of which the rows needed are given.
GOALS = np.array([0.05, 0.1, 0.2, 0.3, 0.5])
# A richer level on twice the rows is taken to leave at least this share of the pilot's loss.
PILOT_AT_TWICE = 0.7


def plan(inquiry: Inquiry) -> None:
    study = inquiry.study
    study.expect(0, sum(map(len, smaller_splits(study))) + richer_fits(study))


def fill(inquiry: Inquiry) -> None:
    draft, outer = inquiry.draft, inquiry.outer
    sizes, losses = learning_curve(outer)
    draft.coords["size"] = sizes
    draft.put(learning_curve=losses.mean(axis=1), learning_se=outer.units.standard_error(losses))
    gains = _gains(inquiry, sizes / len(inquiry.study.sample), losses.mean(axis=1))
    if np.isinf(draft.variables["performance_interval"]).any():
        gains[1] -= LONG_TAIL
    draft.put_estimate("gain", gains)
    _fill_errors(inquiry, gains)


def _gains(inquiry: Inquiry, sizes: np.ndarray, curve: np.ndarray) -> np.ndarray:
    variables, outer, pilot = inquiry.draft.variables, inquiry.outer, inquiry.pilot
    means = np.broadcast_arrays(*(variables[part].mean(axis=-1) for part in PARTS))
    cube = gain_from_cube(outer.contest.mean, np.column_stack(means), outer.chosen)
    overfit = max(1 - pilot.training_error / (pilot.error or 1), 0)
    promised = max(richer_loss(outer), PILOT_AT_TWICE * pilot.error)
    richer = 1 - promised / curve[-1] if promised < curve[-1] else 0.0
    hidden = inquiry.draft.facts["pilot"]["hidden"]
    return gain_range(
        cube, gain_from_curve(sizes, curve), hidden, overfit, richer, inquiry.memorises
    )


def _fill_errors(inquiry: Inquiry, gains: np.ndarray) -> None:
    draft, sample = inquiry.draft, inquiry.study.sample
    outcome, loss = sample.outcome, float(inquiry.headline.losses.mean())
    draft.put_estimate("error_at_twice", outcome.as_error(loss * (1 - gains[[0, 2, 1]])))
    removable = 1 - draft.variables["share_interval"][PARTS.index("noise"), 0]
    multiples = growth_needed(1 - outcome.as_loss(1 - GOALS), gains, removable)
    draft.coords["goal"] = GOALS
    draft.put(goal_error=outcome.as_error(loss) * (1 - GOALS))
    draft.put_estimate("rows_needed", np.ceil(len(sample) * multiples))
