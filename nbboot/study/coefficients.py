"""The coefficients of a linear or logistic level, with intervals that suit the rows and the fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from nbboot.data.resamples import Resamples
from nbboot.data.sample import Sample
from nbboot.models.blocks import slices
from nbboot.models.family import Coefficients, Family
from nbboot.models.linear.logistic import Logistic
from nbboot.models.linear.polynomial import Linear
from nbboot.stats.units import length
from nbboot.study.study import Study

# The jackknife leaves out one batch at a time. More batches than this hardly steady it.
MOST_BATCHES = 30
# Past this many rows each fit is dear, and the intervals are narrow even with fewer batches.
DEAR_ROWS, DEAR_BATCHES = 20_000, 8
# Stretches of time must outlast the rows' memory, so they are few: the cube root of the rows.
LEAST_TIME_BATCHES = 6
# With fewer rows than this for each term, or more terms, a fit without a penalty tells nothing.
ROWS_A_TERM, MOST_FREE_TERMS = 2, 300
# A standard error of this many log odds, over an input's usual spread, means classes separate.
SEPARATED = 10


@dataclass(frozen=True, eq=False)
class CoefficientBounds:
    """`lower` and `upper` are (output, term), like the estimate of `fit`.

    Where `for_truth` is false, they only show how much a shrunken estimate varies.
    """

    fit: Coefficients
    lower: np.ndarray
    upper: np.ndarray
    for_truth: np.ndarray

    def table(self, sample: Sample) -> pd.DataFrame:
        terms = list(self.fit.terms)
        if len(self.lower) > 1:
            terms = [f"{term} ({label})" for label in (sample.labels or ())[1:] for term in terms]
        columns = {"estimate": self.fit.estimate[0], "lower": self.lower, "upper": self.upper}
        flat = {name: values.ravel() for name, values in columns.items()}
        return pd.DataFrame(flat, index=pd.Index(terms, name="term"))


def coefficient_table(study: Study, place: int, confidence: float) -> pd.DataFrame | None:
    """`estimate`, `lower` and `upper` by term, or None if the level at `place` has no terms.

    Three or more classes give every term once for each label but the first, as "age (oak)".
    """
    bounds = coefficient_bounds(study, place, confidence)
    return None if bounds is None else bounds.table(study.sample)


def coefficient_bounds(study: Study, place: int, confidence: float) -> CoefficientBounds | None:
    """A penalty's bias does not show in resamples, so a shrunken coefficient's interval is
    stretched to hold that of the fit without one, where the rows can support such a fit."""
    sample, level = study.sample, study.levels[place]
    fit = study.family.coefficients(sample, level)
    if fit is None:
        return None
    lower, upper = _interval(study, study.family, level, fit, confidence)
    for_truth = np.full(lower.shape, not fit.shrunk)
    if fit.shrunk and lower.size <= min(len(sample) / ROWS_A_TERM, MOST_FREE_TERMS):
        family = Logistic() if fit.are_log_odds else Linear()
        free = family.coefficients(sample, 0)
        if free is not None and free.terms == fit.terms:
            low, high = _interval(study, family, 0, free, confidence)
            for_truth = np.isfinite(high - low) & ~_separated(sample, free)
            lower = np.where(for_truth, np.fmin(lower, low), lower)
            upper = np.where(for_truth, np.fmax(upper, high), upper)
    return CoefficientBounds(fit, lower, upper, for_truth)


def _interval(
    study: Study, family: Family, level: object, fit: Coefficients, confidence: float
) -> tuple[np.ndarray, np.ndarray]:
    if fit.standard_error is not None and study.sample.independent:
        error, df = fit.standard_error, fit.residual_df
    else:
        error, df = _jackknife(study, family, level, fit.estimate[0])
    half = stdtrit(df, (1 + confidence) / 2) * error
    return fit.estimate[0] - half, fit.estimate[0] + half


def _jackknife(
    study: Study, family: Family, level: object, estimate: np.ndarray
) -> tuple[np.ndarray, float]:
    """Standard errors and their degrees of freedom (MacKinnon, Nielsen and Webb, 2023).

    A term that is lost with some batch rests on that batch alone, and has an infinite error.
    """
    sample, batch = study.sample, _batches(study)
    count, refits = batch.max() + 1, []
    for some in slices(count, 8 * sample.x.size, 2**26):
        left_out = np.arange(count)[some]
        resamples = Resamples(left_out, (batch != left_out[:, None]) * 1.0)
        found = family.coefficients(sample, level, resamples)
        assert found is not None
        refits.append(found.estimate)
    spread = length(np.moveaxis(np.concatenate(refits) - estimate, 0, -1))
    error = np.where(np.isnan(spread), np.inf, spread) * np.sqrt((count - 1) / count)
    return error, count - 1.0


def _batches(study: Study) -> np.ndarray:
    """Each row's batch: whole groups, a long stretch of time, or rows at random."""
    sample, units = study.sample, study.units
    most = DEAR_BATCHES if len(sample) > DEAR_ROWS else MOST_BATCHES
    if sample.groups is None and sample.time is not None:
        count = np.clip(round(len(sample) ** (1 / 3)), LEAST_TIME_BATCHES, most)
        earlier = np.searchsorted(np.sort(sample.time), sample.time)
        return np.unique(earlier * count // len(sample), return_inverse=True)[1]
    order = study.rng("coefficients").permutation(units.count)
    return np.asarray((order % most)[units.codes])


def _separated(sample: Sample, free: Coefficients) -> np.ndarray:
    if not free.are_log_odds or free.standard_error is None:
        return np.zeros(free.estimate.shape[1:], dtype=bool)
    names = sample.layout.names
    spreads = [
        np.ma.masked_invalid(sample.x[:, source]).std()
        if source is not None and term == names[source]
        else 1.0
        for term, source in zip(free.terms, free.sources, strict=True)
    ]
    vast = free.standard_error * np.nan_to_num(np.array(spreads, dtype=float)) > SEPARATED
    vast[:, 0] = vast[:, 1:].any(axis=1)  # the intercept's own error depends on the inputs' origin
    return np.asarray(vast)
