"""The coefficients of a linear level, with intervals that suit the rows and the fit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from nbboot.data.gaps import with_calendar
from nbboot.data.sample import Resamples, Sample
from nbboot.models.family import Coefficients, Family
from nbboot.models.fitter import slices
from nbboot.models.linear.coefficients import MOST_SEARCHED, TermMatrix
from nbboot.models.linear.logistic import Logistic
from nbboot.models.linear.polynomial import Linear
from nbboot.models.linear.separation import Separation, separates_alone
from nbboot.models.proportional.family import Proportional
from nbboot.models.proportional.free_fit import FreeFit
from nbboot.models.proportional.scores import PROPORTIONAL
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
# Where classes separate, some standard error is far above this many log odds over a term's range.
VAST = 10
# Terms are said to separate the classes together only if random classes would do so less often.
BY_CHANCE = 0.01
# With more free directions than this, no few terms are the cause, and profiles are too hopeful.
MOST_TOGETHER = 30
# For each task, the family whose level 0 has no penalty.
UNPENALISED = {kind.tasks[0]: kind() for kind in (Linear, Logistic, *PROPORTIONAL)}


@dataclass(eq=False)
class CoefficientBounds:
    """The arrays are (output, term), and an end is infinite where the rows set no bound.

    for_truth: where false, the bounds only show how much a shrunken estimate varies
    separates: the sign of the open end for a term that separates the classes, and otherwise 0
    by_reference: where it is the category that the term is set against which separates them
    together: whether the terms as a whole separate the classes, beyond chance
    robust: whether the rows have weights, or counts that vary more than Poisson's
    dependent: (term,) those that are linearly dependent, so that the rows cannot tell them apart
    """

    fit: Coefficients
    estimate: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    for_truth: np.ndarray
    separates: np.ndarray
    by_reference: np.ndarray
    dependent: np.ndarray
    together: bool = False
    robust: bool = False

    def table(self, sample: Sample) -> pd.DataFrame:
        terms = list(self.fit.terms)
        if len(self.lower) > 1:
            terms = [f"{term} ({label})" for label in (sample.labels or ())[1:] for term in terms]
        columns = {"estimate": self.estimate, "lower": self.lower, "upper": self.upper}
        notes = {
            "separates": self.separates,
            "dependent": self.dependent * np.ones_like(self.separates),
        }
        columns |= {name: values for name, values in notes.items() if values.any()}
        flat = {name: values.ravel() for name, values in columns.items()}
        return pd.DataFrame(flat, index=pd.Index(terms, name="term"))

    def unbound(self, terms: np.ndarray) -> None:
        """Without a penalty, the fit's own number for such a term is arbitrary too."""
        self.lower[terms], self.upper[terms], self.for_truth[terms] = -np.inf, np.inf, True
        if not self.fit.shrunk:
            self.estimate[terms] = np.nan

    def open(self, unbounded: np.ndarray, sides: np.ndarray, ends: np.ndarray) -> None:
        """Of the `unbounded` terms, those with one open side keep a finite end on the other."""
        if self.fit.shrunk:
            ends = np.where(sides > 0, np.fmin(ends, self.lower), np.fmax(ends, self.upper))
            opens = np.where(sides, sides, self.separates)
            self.lower[opens < 0], self.upper[opens > 0] = -np.inf, np.inf
        else:
            self.unbound(unbounded)
            self.estimate[sides != 0] = sides[sides != 0] * np.inf
        self.lower[sides > 0], self.upper[sides < 0] = ends[sides > 0], ends[sides < 0]
        self.for_truth[sides != 0] = True
        self.separates[:, : self.fit.intercepts] = 0


def coefficient_table(study: Study, place: int, confidence: float) -> pd.DataFrame | None:
    """`estimate`, `lower` and `upper` by term, or None if the level at `place` has no terms.

    Three or more classes give every term once for each label but the first, as "age (oak)".
    The columns `separates` and `dependent` follow if they mark any term.
    """
    fit = study.family.coefficients(study.sample, study.levels[place])
    return fit and coefficient_bounds(study, place, fit, confidence).table(study.sample)


def coefficient_bounds(
    study: Study, place: int, fit: Coefficients, confidence: float
) -> CoefficientBounds:
    """A penalty's bias does not show in resamples, so a shrunken coefficient's interval is
    stretched to hold that of the fit without one, where the rows can support such a fit."""
    sample, level = with_calendar(study.sample), study.levels[place]
    lower, upper = _interval(study, study.family, level, fit, confidence)
    design, none = TermMatrix(sample), np.zeros(lower.shape, dtype=bool)
    is_ours, dependent = design.describes(fit), none[0]
    if is_ours:
        dependent = _dependent(sample, design, fit.shrunk)
        dependent = np.append(dependent[:1].repeat(fit.intercepts), dependent[1:])
    for_truth, estimate = none | (not fit.shrunk), fit.estimate[0].copy()
    bounds = CoefficientBounds(
        fit, estimate, lower, upper, for_truth, none * 0, none.copy(), dependent
    )
    if not is_ours:
        return bounds
    free, family = None if fit.shrunk else fit, UNPENALISED[sample.outcome.task]
    if fit.shrunk and lower.size <= min(len(sample) / ROWS_A_TERM, MOST_FREE_TERMS):
        free = family.coefficients(sample, 0)
    unbounded = none
    bounds.robust = free is not None and free.robust_error is not None
    if isinstance(family, Proportional):
        unbounded = _bound_endless(study, family, design, free, bounds, confidence)
    elif fit.are_log_odds and (classes := sample.outcome.strata(sample.y)) is not None:
        unbounded = _bound_separated(study, classes, design, free, bounds, confidence)
    if fit.shrunk and free is not None:
        low, high = _interval(study, family, 0, free, confidence)
        usable = np.isfinite(high - low) & ~unbounded
        np.fmin(lower, low, out=lower, where=usable)
        np.fmax(upper, high, out=upper, where=usable)
        for_truth |= usable
    bounds.unbound(none | dependent)
    return bounds


def _dependent(sample: Sample, design: TermMatrix, shrunk: bool) -> np.ndarray:
    """(term,): those whose coefficients can change together and leave every prediction as it is."""
    found = np.full(len(design.names), not shrunk and len(design.names) > len(sample))
    if design.terms and (not shrunk or len(design.terms) <= MOST_SEARCHED):
        for relation in design.relations(sample.x):
            found[relation.columns + 1] = True
            found[0] |= not relation.constant_is_zero
    return found


def _bound_separated(
    study: Study,
    y: np.ndarray,
    design: TermMatrix,
    free: Coefficients | None,
    bounds: CoefficientBounds,
    confidence: float,
) -> np.ndarray:
    """Open the `bounds` where classes separate, and give the terms for which `free` is no use."""
    sample, classes = with_calendar(study.sample), len(bounds.lower) + 1
    alone, chance, bounds.by_reference[:] = _separate_alone(sample, y, classes, design)
    unbounded, sides = _vast(design, free, bounds), np.zeros_like(alone)
    ends = np.full(alone.shape, np.nan)
    if unbounded.any() and alone.size <= MOST_FREE_TERMS:
        columns = design.columns(sample.x[None])[0]
        found = Separation.find(columns, design.to_units(), y, classes)
        unbounded = found.unbounded & ~np.isnan(bounds.estimate)
        suspects = (alone != 0) | (np.arange(alone.shape[1]) == 0)
        bounds.together = bool(len(found.span)) and found.chance(np.bincount(y).min()) < BY_CHANCE
        suspects |= bounds.together and len(found.span) <= MOST_TOGETHER
        for output, term in np.argwhere(unbounded & suspects & ~bounds.dependent):
            sides[output, term] = found.open_side(output, term)
        ends = _finite_ends(study, found, sides, confidence)
    # A term may be open on one side only because it tips a row or two that others leave over.
    is_cause = (sides != 0) & ((alone != 0) | (sides * ends > 0))
    # Where other terms separate the same rows, as in any wide table, the profile is flat.
    bounds.separates[:] = np.where(is_cause, sides, alone * (chance * alone.size < BY_CHANCE))
    bounds.open(unbounded, sides, ends)
    return unbounded


def _bound_endless(
    study: Study,
    family: Proportional,
    design: TermMatrix,
    free: Coefficients | None,
    bounds: CoefficientBounds,
    confidence: float,
) -> np.ndarray:
    """The same for one score's likelihood, which rises for ever if a category has no event."""
    sample, first = with_calendar(study.sample), bounds.fit.intercepts
    unbounded, sides = _vast(design, free, bounds), np.zeros_like(bounds.separates)
    ends = np.full(sides.shape, np.nan)
    if unbounded.any() and sides.size <= MOST_FREE_TERMS:
        found = FreeFit(family.likelihood, sample).separation()
        unbounded = found.unbounded & ~np.isnan(bounds.estimate)
        if found.rows.any() and len(found.span) <= MOST_TOGETHER:
            for term in first + np.flatnonzero((unbounded[0] & ~bounds.dependent)[first:]):
                sides[0, term] = found.open_side(0, int(term))
        ends = _finite_ends(study, found, sides, confidence)
        bounds.separates[:] = sides
        is_own = (design.values(sample.x)[found.rows] == 1).any(axis=0)
        bounds.by_reference[0, first:] = (sides[0, first:] != 0) & ~is_own
    bounds.open(unbounded, sides, ends)
    return unbounded


def _vast(design: TermMatrix, free: Coefficients | None, bounds: CoefficientBounds) -> np.ndarray:
    found, first = np.zeros(bounds.lower.shape, dtype=bool), bounds.fit.intercepts
    if free is not None and free.standard_error is not None:
        # An intercept's own error depends on the inputs' origin.
        found[:, first:] = free.standard_error[:, first:] * [t.step for t in design.terms] > VAST
        found[:, :first] = found.any(axis=1, keepdims=True)
    return found


def _finite_ends(
    study: Study, found: Separation, sides: np.ndarray, confidence: float
) -> np.ndarray:
    if not sides.any():
        return np.full(sides.shape, np.nan)
    # Rows that go together may tell no more than one of them does.
    cells = 2 * study.units.codes + found.rows
    return found.bounds(sides, 1 / np.bincount(cells)[cells], confidence)


def _separate_alone(
    sample: Sample, y: np.ndarray, classes: int, design: TermMatrix
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`separates_alone` by term, and whether that is so by the category it is set against."""
    values = design.values(sample.x)
    own, own_chance = separates_alone(values, y, classes)
    others = np.where(np.isnan(sample.x) | sample.layout.numeric, np.nan, sample.x != design.base)
    places = [term.place for term in design.terms]
    side, chance = (found[:, places] for found in separates_alone(others, y, classes))
    # A category that itself lacks one of the two classes is its own cause.
    lacks_class = np.array([~(values[y == label] == 1).any(axis=0) for label in range(classes)])
    by_reference = (side != 0) & ~(lacks_class[0] | lacks_class[1:])
    found = np.where(by_reference, side, own), np.where(by_reference, chance, own_chance)
    first = [(0, 0), (1, 0)]
    return np.pad(found[0], first), np.pad(found[1], first), np.pad(by_reference, first)


def _interval(
    study: Study, family: Family, level: object, fit: Coefficients, confidence: float
) -> tuple[np.ndarray, np.ndarray]:
    if fit.standard_error is not None and study.sample.independent:
        error = fit.standard_error if fit.robust_error is None else fit.robust_error
        df = fit.residual_df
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
