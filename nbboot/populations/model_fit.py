"""Fit the model of a model-based population, and estimate its errors."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nbboot.data.resamples import Resamples, fit_seeds
from nbboot.data.sample import Sample
from nbboot.errors import FitError
from nbboot.models.family import Family, Fitter

LEAVE_ONE_OUT_ROWS = 60  # above this, a model with no formula is refitted in folds
FOLDS = 20


@dataclass(frozen=True, eq=False)
class ModelFit:
    """`level` is None for a model that has only one."""

    fitted: np.ndarray
    residuals: np.ndarray
    level: Any


def fit_model(family: Family, sample: Sample, adjust: bool, rng: np.random.Generator) -> ModelFit:
    """The fit to all rows, at the level with the least held-out error."""
    fitter = family.bind(sample)
    seeds = fit_seeds(rng, 1)
    fitted = _predict(fitter, Resamples(seeds))[0]
    several = len(fitter.levels) > 1
    if not (adjust or several):
        return ModelFit(fitted[0], sample.y - fitted[0], None)
    smoother = fitter.smoother()
    left_out = _held_out(fitter, seeds, rng) if smoother is None else smoother.left_out
    best = _best_level(sample.y - left_out, np.isfinite(fitted).all(axis=1))
    residuals, misses = sample.y - fitted[best], sample.y - left_out[best]
    if adjust:
        exact = None if smoother is None else smoother.leverage[best]
        residuals = _adjusted(residuals, misses, exact)
    return ModelFit(fitted[best], residuals, fitter.levels[best] if several else None)


def _predict(fitter: Fitter, resamples: Resamples) -> np.ndarray:
    """(replicate, level, row) predictions at the sample's own inputs."""
    fits = fitter.refit(resamples, fitter.sample.x)
    if not np.isfinite(fits.prediction).any():
        raise FitError(f"The population's model could not be fitted. {fits.error}")
    return fits.prediction[..., 0]


def _held_out(fitter: Fitter, seeds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(level, row) each row's prediction by a fit that has not seen it."""
    n = len(fitter.sample)
    folds = n if n <= LEAVE_ONE_OUT_ROWS else FOLDS
    fold = rng.permutation(n) % folds
    counts = (fold != np.arange(folds)[:, None]).astype(float)
    predictions = _predict(fitter, Resamples(np.repeat(seeds, folds), counts))
    return np.asarray(predictions[fold, :, np.arange(n)].T)


def _best_level(misses: np.ndarray, usable: np.ndarray) -> int:
    # A row that no level can predict, such as a category's only one, cannot tell levels apart.
    misses = misses[:, np.isfinite(misses[usable]).any(axis=0)]
    with np.errstate(over="ignore"):
        losses = np.sum(misses**2, axis=1)
    candidates = np.flatnonzero(usable)
    return int(candidates[np.argmin(np.nan_to_num(losses[candidates], nan=np.inf))])


def _adjusted(residuals: np.ndarray, misses: np.ndarray, leverage: np.ndarray | None) -> np.ndarray:
    """Residuals over sqrt(1 - leverage), which have the errors' variance.

    For least squares a held-out miss is the residual over 1 - leverage, so the geometric mean of
    the two is the same thing, and any model has both.
    """
    known = np.isfinite(misses)
    misses = np.where(known, misses, 0)
    kept = float(np.linalg.norm(residuals[known]) / (np.linalg.norm(misses) or 1))
    if leverage is not None and np.median(leverage) < 0.99:
        known = leverage < 1 - 1e-8
        adjusted = residuals / np.sqrt(np.where(known, 1 - leverage, 1))
    elif kept < 0.5:
        # The model all but memorises its rows. A miss holds the row's own error and up to as
        # much again from the rows that predicted it.
        adjusted = misses / np.sqrt(2 - kept)
    else:
        known &= np.abs(residuals) >= 1e-8 * np.abs(misses)
        adjusted = np.sign(residuals) * np.sqrt(np.abs(residuals * misses))
    # A row that is fitted exactly says nothing of its error, so it takes a typical one.
    typical = np.sqrt(np.mean(adjusted[known] ** 2)) if known.any() else 0.0
    return np.where(known, adjusted, typical * (-1.0) ** np.arange(len(adjusted)))
