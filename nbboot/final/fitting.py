"""Fits that are kept, so that they can predict any number of times."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from nbboot.data.gaps import Filling
from nbboot.data.layout import UNSEEN, Layout
from nbboot.data.resamples import Resamples
from nbboot.errors import FitError
from nbboot.models.auto.family import AutoFitter
from nbboot.models.auto.model import Models
from nbboot.models.auto.rows import FitRows, unit_codes
from nbboot.models.filling import FillingFitter
from nbboot.models.fitter import Fitter
from nbboot.models.linear.logistic_fitter import LogisticFitter, LogOddsFitter
from nbboot.models.network.fitter import NetworkFitter, TrainingSets
from nbboot.models.network.tanh import Shape
from nbboot.models.user.candidates import CandidatesFitter, Winner
from nbboot.models.user.fitter import EstimatorFitter
from nbboot.models.user.isolation import quiet

# From coded ([replicate,] point, input) to (replicate, point, output).
Kept = Callable[[np.ndarray], np.ndarray]
# One fit, from coded (point, input) to (point, output).
_One = Callable[[np.ndarray], np.ndarray]


def keep(fitter: Fitter, resamples: Resamples) -> Kept:
    """What `refit` gives for these resamples. The fitter must have one level."""
    if isinstance(fitter, CandidatesFitter):
        decides = fitter.output == "label" and bool(fitter.sample.labels)
        return Winner(keep(fitter.fitters[0], resamples), decides)
    inner = fitter.inner if isinstance(fitter, FillingFitter) else fitter
    fit, is_linear = _way_to_keep(inner), type(inner) is LogisticFitter and _has_every_class(inner)
    if fit is None and not is_linear:
        return _Solved(fitter, resamples)
    if not isinstance(fitter, FillingFitter):
        if fit is None:
            return _LogOdds.fit(fitter, resamples)
        return _Each([fit(fitter, resamples[r : r + 1]) for r in range(len(resamples))])
    x, filling = fitter.sample.x, fitter.filling
    values = filling.values(x, resamples.weights(fitter.sample))
    if resamples.counts is not None and fitter.gappy.any():
        resamples = replace(resamples, x=filling.apply(x, values))
    return _Filled(keep(inner, resamples), filling, values)


def _has_every_class(fitter: Fitter) -> bool:
    return len(np.unique(fitter.sample.y)) == len(fitter.sample.labels or ())


def _way_to_keep(fitter: Fitter) -> Callable[[Any, Resamples], _One] | None:
    if type(fitter).__module__.startswith("nbboot.models.torch"):  # without importing torch
        from nbboot.final.torch_fit import fit_module

        return fit_module
    ways: dict[type, Callable[[Any, Resamples], _One]] = {
        AutoFitter: _fit_auto,
        NetworkFitter: _fit_network,
        EstimatorFitter: _fit_estimator,
    }
    return ways.get(type(fitter))


@dataclass(frozen=True, eq=False)
class _Solved:
    """A family that fits and predicts in one step, such as least squares, takes that step again."""

    fitter: Fitter
    resamples: Resamples

    def __call__(self, at: np.ndarray) -> np.ndarray:
        fits = self.fitter.refit(self.resamples, at)
        if np.isnan(fits.prediction).all():
            raise FitError(f"The model could not be fitted. {fits.error}")
        return fits.prediction[:, 0]


@dataclass(frozen=True, eq=False)
class _LogOdds:
    """Logistic fits, read off their log odds at a base row and one step along each column.

    `at_base` is (replicate, 1, class) and `slopes` (replicate, column, class), against the first.
    """

    layout: Layout
    base: np.ndarray
    at_base: np.ndarray
    slopes: np.ndarray

    @classmethod
    def fit(cls, fitter: Fitter, resamples: Resamples) -> Self:
        x, layout = fitter.sample.x, fitter.sample.layout
        base, sources = np.where(layout.numeric, x[0], UNSEEN), layout.sources
        spans, is_number = np.ptp(x, axis=0)[sources], layout.numeric[sources]
        columns = np.arange(len(sources))
        steps = np.where(is_number & (spans > 0), spans, 1)
        probes = np.tile(base, (len(sources) + 1, 1))
        category = columns - np.searchsorted(sources, sources)
        probes[columns + 1, sources] = np.where(is_number, base[sources] + steps, category)
        found = (
            LogOddsFitter(fitter.sample, fitter.levels).refit(resamples, probes).prediction[:, 0]
        )
        slopes = (found[:, 1:] - found[:, :1]) / steps[:, None]
        return cls(layout, layout.one_hot(base), found[:, :1], slopes)

    def __call__(self, at: np.ndarray) -> np.ndarray:
        odds = self.at_base + (self.layout.one_hot(at) - self.base) @ self.slopes
        every = softmax(np.pad(odds, [(0, 0), (0, 0), (1, 0)]), axis=-1)
        return np.asarray(every[..., 1:] if odds.shape[-1] == 1 else every)


@dataclass(frozen=True, eq=False)
class _Each:
    fits: Sequence[_One]

    def __call__(self, at: np.ndarray) -> np.ndarray:
        tables = np.broadcast_to(at, (len(self.fits), *at.shape[-2:]))
        return np.stack([fit(table) for fit, table in zip(self.fits, tables, strict=True)])


@dataclass(frozen=True, eq=False)
class _Filled:
    inner: Kept
    filling: Filling
    values: np.ndarray

    def __call__(self, at: np.ndarray) -> np.ndarray:
        return self.inner(self.filling.apply(at, self.values))


def _fit_estimator(fitter: EstimatorFitter, one: Resamples) -> _One:
    [training], sample = fitter.trainings, fitter.sample
    rows, seed = np.flatnonzero(one.weights(sample)[0]), int(one.seeds[0])
    try:
        with quiet(), training.isolated(), warnings.catch_warnings(action="ignore"):
            return training.fit(training.make(seed), sample, rows, (sample.x, sample.y), None)
    except Exception as error:  # the user's code may raise anything
        raise FitError(f"The model could not be fitted. {type(error).__name__}: {error}") from error


def _fit_auto(fitter: AutoFitter, one: Resamples) -> _One:
    sample = fitter.sample
    rows = FitRows.of(sample.x, sample.y, one.weights(sample)[0], unit_codes(sample))
    models, _ = Models.fit(fitter.levels, rows, sample.layout.numeric, len(sample.labels or ()))
    return partial(_predict_auto, models)


def _predict_auto(models: Models, at: np.ndarray) -> np.ndarray:
    return np.asarray(models.predict(at)[0])


def _fit_network(fitter: NetworkFitter, one: Resamples) -> _One:
    [shape] = fitter.shapes
    sets = TrainingSets(fitter.sample, one, shape, len(fitter.sample))
    weights = sets.train(shape, slice(None), fitter.decay).weights.astype(float)
    return partial(_predict_network, sets, shape, weights)


def _predict_network(
    sets: TrainingSets, shape: Shape, weights: np.ndarray, at: np.ndarray
) -> np.ndarray:
    outputs = shape.forward(weights, sets.scaling.columns(at))[1]
    return np.asarray(sets.predictions(outputs, slice(None))[0].T)
