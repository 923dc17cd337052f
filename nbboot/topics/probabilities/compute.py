"""A classifier's calibration curve, and how often its refits decide otherwise."""

import numpy as np

from nbboot.stats.bootstrap.shares import wilson
from nbboot.stats.calibration import PROBABILITIES, calibration_curve
from nbboot.stats.decomposition import decide
from nbboot.stats.units import Units
from nbboot.study.inquiry import Inquiry


def plan(inquiry: Inquiry) -> None:
    """It needs no fit of its own."""


def fill(inquiry: Inquiry) -> None:
    if inquiry.study.sample.has_classes:
        _fill_calibration(inquiry)
        _fill_instability(inquiry)


def _fill_calibration(inquiry: Inquiry) -> None:
    """Held-out predictions make the curve, so overfitting cannot flatter it."""
    held, sample = inquiry.headline.held_out, inquiry.study.sample
    curve, rows = _curves(held.targets, held.prediction, held.units)
    fitted = inquiry.fitted.rows[inquiry.chosen]
    apparent, _ = _curves(sample.targets(), fitted[None], Units(np.arange(len(sample))))
    inquiry.draft.coords["probability"] = PROBABILITIES
    inquiry.draft.put(
        calibration=curve,
        calibration_band=wilson(curve, rows, inquiry.reach).swapaxes(1, 2),
        calibration_apparent=apparent,
    )


def _curves(targets: np.ndarray, prediction: np.ndarray, units: Units) -> np.ndarray:
    """The curve and its effective rows, each (probability, output)."""
    by_label = [calibration_curve(y, prediction[..., k], units) for k, y in enumerate(targets.T)]
    return np.stack(by_label, axis=-1)


def _fill_instability(inquiry: Inquiry) -> None:
    """How far the cube's refits stray from the fit to all rows."""
    fitted, threshold = inquiry.fitted.points[inquiry.chosen], inquiry.asked.threshold
    refits = inquiry.draft.variables["prediction"][:, inquiry.chosen].reshape(-1, *fitted.shape)
    refits = refits[~np.isnan(refits[:, 0, 0])]
    count = len(refits) or np.nan
    flip = (decide(refits, threshold) != decide(fitted, threshold)).sum(axis=0) / count
    instability = np.abs(refits - fitted).max(axis=-1).sum(axis=0) / count
    inquiry.draft.put(instability=instability, flip=flip, flip_share=flip.mean())
