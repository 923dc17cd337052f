"""The fits that compete for the pilot's place."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.special import expit

from nbboot.data.sample import Sample
from nbboot.models.auto.family import Auto
from nbboot.stats.calibration import log_odds, logistic_line
from nbboot.stats.choice import lowest
from nbboot.stats.decomposition import all_classes
from nbboot.stats.smoothers import MOST_LEVERAGE, smooth_curves
from nbboot.stats.units import mean_of_known
from nbboot.study.cross_validation import CrossValidation
from nbboot.study.pilot.rivals import Rivals
from nbboot.study.study import Study

# Settings that were tuned on every row flatter a closed-form score by about this many rows' loss.
TUNING_ROWS = 5

Predict = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Entrant:
    """`held_out` is (row, output), NaN where there is none. `leverage` is (row,), if known.

    `fitted` is its fit to all rows; a rival's is None, since only the winner's is needed.
    In the contest, its held-out loss is multiplied by `handicap`.
    """

    name: str
    predict: Predict
    held_out: np.ndarray
    fitted: np.ndarray | None = None
    leverage: np.ndarray | None = None
    handicap: float = 1.0


def needs_folds(study: Study) -> bool:
    """Whether the family's held-out error takes refits, for want of a closed form."""
    return not study.sample.independent or study.smoother is None


def best_level(study: Study, fitted: np.ndarray, folds: CrossValidation | None) -> Entrant:
    smoother = study.smoother
    if folds is not None and needs_folds(study):
        held_out, errors = folds.prediction[:, 0], folds.contest.mean
    else:
        assert smoother is not None
        held_out = smoother.left_out[..., None]
        errors = mean_of_known(study.loss(held_out), axis=1)
    if smoother is not None:
        too_free = smoother.leverage.mean(axis=1) > MOST_LEVERAGE
        errors = np.where(too_free & ~too_free.all(), np.nan, errors)
    place, calls = int(lowest(errors)), count()

    def predict(x: np.ndarray) -> np.ndarray:
        stage = f"{study.name}pilot {next(calls)}"
        values = study.refits.once(stage, study.at_level(place), x)[0]
        study.require(not np.isnan(values).any(), "as the pilot")
        return np.asarray(values)

    leverage = None if smoother is None else smoother.leverage[place]
    return Entrant(_name(study, place), predict, held_out[place], fitted[place], leverage)


def _name(study: Study, place: int) -> str:
    family = study.family
    if isinstance(family, Auto):
        return _auto_name(study.levels[place])
    if len(study.levels) == 1:
        return family.name
    level = str(study.levels[place]).removesuffix(".0")
    return f"{family.name} with {family.level_name} = {level}"


def _auto_name(kind: str) -> str:
    return f"Auto's '{kind}' model"


def rival_entrants(rivals: Rivals, refitted: bool) -> list[Entrant]:
    """Those `refitted` on the folds go without leverage, which knows nothing of their tuning."""
    if not rivals.names:
        return []
    held_out = rivals.across_folds if refitted else rivals.held_out
    handicap = 1 if refitted else 1 + TUNING_ROWS / len(rivals.study.sample)
    return [
        Entrant(
            _auto_name(fit.name),
            fit.predict,
            held,
            leverage=None if refitted else fit.leverage,
            handicap=1 if fit.name == "linear" else handicap,
        )
        for fit, held in zip(rivals.fits, held_out, strict=True)
    ]


def smooth_entrants(sample: Sample) -> list[Entrant]:
    """Only for independent rows of one numeric input with no gaps."""
    x = sample.x[:, 0]
    if sample.x.shape[1] > 1 or not (
        sample.independent and sample.layout.numeric[0] and x.std() > 0
    ):
        return []
    return [
        Entrant("kernel smoother", curve, curve.left_out[:, None], leverage=curve.leverage)
        for curve in smooth_curves(x, sample.y)
    ]


def calibrated(entrant: Entrant, targets: np.ndarray) -> Entrant:
    """Noise is p(1 - p), which timid probabilities would overstate and bold ones understate."""
    link = _calibrator(log_odds(entrant.held_out), targets)
    return Entrant(
        f"{entrant.name}, recalibrated",
        lambda x: link(log_odds(entrant.predict(x))),
        link(log_odds(entrant.held_out)),
        None if entrant.fitted is None else link(log_odds(entrant.fitted)),
    )


def _calibrator(scores: np.ndarray, targets: np.ndarray) -> Predict:
    """Scores to probabilities, by a logistic line fitted to the held-out scores (Platt)."""
    shares, known = targets.mean(axis=0), ~np.isnan(scores[:, 0])
    softened = (targets[known] * known.sum() + 0.5) / (known.sum() + 1)
    intercept, slope = logistic_line((scores[known] - shares).T, softened.T)

    def probabilities(values: np.ndarray) -> np.ndarray:
        # Leaving a row out moves the mean against it; a falling line would feed on that.
        p = np.where(slope > 0, expit(intercept + slope * (values - shares)), shares + 0 * values)
        return np.asarray(p / all_classes(p).sum(axis=-1, keepdims=True))

    return probabilities
