"""Can a classifier's probabilities be believed, and how often do its refits decide otherwise?"""

import numpy as np

from nbboot.stats.bootstrap.shares import wilson
from nbboot.stats.calibration import PROBABILITIES
from nbboot.stats.decomposition import decide
from nbboot.stats.metrics import HeldOut
from nbboot.stats.units import Units
from nbboot.study.answer import Answer
from nbboot.study.cube import Cube
from nbboot.study.study import Study


def answer(
    study: Study, chosen: int, held: HeldOut, cube: Cube, threshold: float, confidence: float
) -> Answer:
    """Held-out predictions make the curve, so overfitting cannot flatter it."""
    sample, each_row = study.sample, Units(np.arange(len(study.sample)))
    held_out = sample.outcome.calibration(held.targets, held.prediction, held.units)
    apparent = sample.outcome.calibration(
        sample.targets(), cube.fitted.rows[chosen, None], each_row
    )
    if held_out is None or apparent is None:
        return Answer()
    curve, rows = held_out
    found = _instability(cube.prediction[:, chosen], cube.fitted.points[chosen], threshold)
    found.coords["probability"] = PROBABILITIES
    found.put(
        calibration=curve,
        calibration_band=wilson(curve, rows, study.critical_value(confidence)).swapaxes(1, 2),
        calibration_apparent=apparent[0],
    )
    return found


def _instability(refits: np.ndarray, fitted: np.ndarray, threshold: float) -> Answer:
    """How far the cube's refits stray from the fit to all rows."""
    refits = refits[~np.isnan(refits[:, 0, 0])]
    count = len(refits) or np.nan
    flip = (decide(refits, threshold) != decide(fitted, threshold)).sum(axis=0) / count
    instability = np.abs(refits - fitted).max(axis=-1).sum(axis=0) / count
    return Answer({"instability": instability, "flip": flip, "flip_share": flip.mean()})
