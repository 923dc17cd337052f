"""The fitted model around which a model-based population draws a statistic's resamples."""

from dataclasses import replace

import numpy as np

from nbboot.data.sample import Sample
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.models.family import Family
from nbboot.populations.base import PilotFit
from nbboot.stats.choice import lowest
from nbboot.study.cross_validation import CrossValidation, cross_validate
from nbboot.study.pilot import fit_pilot, needs_folds
from nbboot.study.study import Plan, Study

# A residual below this share of the row's held-out miss shows that the fit was forced through it.
FORCED = 1e-8


def pilot_for_statistic(engine: Engine, family: Family, sample: Sample) -> PilotFit:
    """The fit at the level with the least held-out error, on folds that keep groups whole."""
    fitter, level = family.bind(sample), None
    study = Study(family, fitter, Refits(engine), Plan.choose([fitter]), "population's ")
    study.expect(1)
    [fitted] = study.full_fit(sample.x)
    if len(study.levels) > 1:
        place = int(lowest(_held_out(study, fitted).contest.mean))
        level, fitted = study.levels[place], fitted[[place]]
        study = replace(study, fitter=study.at_level(place), name="chosen level's ")
    folds = _held_out(study, fitted) if needs_folds(study) else None
    pilot = fit_pilot(study, fitted, folds)
    residuals, forced = pilot.residuals, _forced(study, pilot.residuals, folds)
    # Such a row, a category's only one for instance, says nothing of its error.
    typical = np.sqrt(np.mean(residuals[~forced] ** 2)) if not forced.all() else 0.0
    signs = (-1.0) ** np.arange(len(sample))
    return PilotFit(pilot.fitted[:, 0], np.where(forced, typical * signs, residuals), level)


def _held_out(study: Study, fitted: np.ndarray) -> CrossValidation:
    folds = study.folds.first(1) if study.fitter.slow else study.folds
    study.expect(len(folds.splits))
    return cross_validate(study, folds, fitted)


def _forced(study: Study, residuals: np.ndarray, folds: CrossValidation | None) -> np.ndarray:
    if folds is not None:
        misses = (study.sample.targets() - folds.prediction[0, 0])[:, 0]
        return np.asarray(np.abs(residuals) < FORCED * np.abs(misses))
    assert study.smoother is not None
    # A fit that memorises every row has its held-out misses for residuals, and those are kept.
    vanishes = residuals**2 < FORCED * study.sample.targets().var()
    return np.asarray(vanishes & (study.smoother.leverage[0] > 1 - FORCED))
