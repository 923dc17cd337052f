"""Can a classifier's probabilities be believed, and how often do its refits decide otherwise?"""

import numpy as np

from nbboot.outcomes.base import Outcome
from nbboot.stats.bootstrap.shares import wilson
from nbboot.stats.calibration import PROBABILITIES, calibration_curve
from nbboot.stats.units import Units
from nbboot.study.answer import Answer
from nbboot.study.headline import Headline


def answer(headline: Headline, confidence: float) -> Answer:
    """Held-out predictions make the curve, so overfitting cannot flatter it."""
    study, held = headline.study, headline.held_out
    curve, rows = _curves(held.targets, held.prediction, held.units)
    fitted, each_row = (
        headline.folds.fitted,
        Units(np.arange(len(study.sample)), study.units.weights),
    )
    apparent, _ = _curves(study.sample.targets(), fitted[headline.folds.chosen, None], each_row)
    band = wilson(curve, rows, study.critical_value(confidence)).swapaxes(1, 2)
    return Answer(
        {"calibration": curve, "calibration_band": band, "calibration_apparent": apparent},
        {"probability": PROBABILITIES},
    )


def _curves(targets: np.ndarray, prediction: np.ndarray, units: Units) -> np.ndarray:
    """The observed share and its effective rows, each (probability, output)."""
    curves = [calibration_curve(y, prediction[..., k], units) for k, y in enumerate(targets.T)]
    return np.stack(curves, axis=-1)


def instability(
    outcome: Outcome,
    refits: np.ndarray,
    fitted: np.ndarray,
    threshold: float,
    weights: np.ndarray | None,
) -> Answer:
    """How far (replicate, point, output) refits stray from the fit to all rows."""
    refits = refits[~np.isnan(refits[:, 0, 0])]
    count = len(refits) or np.nan
    flips = outcome.decide(refits, threshold) != outcome.decide(fitted, threshold)
    flip, distance = flips.sum(axis=0) / count, np.abs(refits - fitted).max(axis=-1).sum(axis=0)
    share = np.average(flip, weights=weights)
    return Answer({"instability": distance / count, "flip": flip, "flip_share": share})
