"""A classifier's calibration curve, and how often its refits decide otherwise."""

import numpy as np

from nbboot.stats.bootstrap.shares import wilson
from nbboot.stats.calibration import PROBABILITIES
from nbboot.stats.decomposition import decide
from nbboot.stats.units import Units
from nbboot.study.inquiry import Inquiry


def plan(inquiry: Inquiry) -> None:
    """It needs no fit of its own."""


def fill(inquiry: Inquiry) -> None:
    """Held-out predictions make the curve, so overfitting cannot flatter it."""
    held, sample = inquiry.headline.held_out, inquiry.study.sample
    held_out = sample.outcome.calibration(held.targets, held.prediction, held.units)
    if held_out is None:
        return
    fitted, each_row = inquiry.fitted.rows[inquiry.chosen], Units(np.arange(len(sample)))
    apparent = sample.outcome.calibration(sample.targets(), fitted[None], each_row)
    assert apparent is not None
    curve, rows = held_out
    inquiry.draft.coords["probability"] = PROBABILITIES
    inquiry.draft.put(
        calibration=curve,
        calibration_band=wilson(curve, rows, inquiry.reach).swapaxes(1, 2),
        calibration_apparent=apparent[0],
    )
    _fill_instability(inquiry)


def _fill_instability(inquiry: Inquiry) -> None:
    """How far the cube's refits stray from the fit to all rows."""
    fitted, threshold = inquiry.fitted.points[inquiry.chosen], inquiry.asked.threshold
    refits = inquiry.draft.variables["prediction"][:, inquiry.chosen].reshape(-1, *fitted.shape)
    refits = refits[~np.isnan(refits[:, 0, 0])]
    count = len(refits) or np.nan
    flip = (decide(refits, threshold) != decide(fitted, threshold)).sum(axis=0) / count
    instability = np.abs(refits - fitted).max(axis=-1).sum(axis=0) / count
    inquiry.draft.put(instability=instability, flip=flip, flip_share=flip.mean())
