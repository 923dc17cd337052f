"""The interval around a nested cross-validation estimate.

Each form starts from two estimates, the pessimistic nested one and the winner's optimistic own,
whose span it widens. The margins were set on the benchmarks' tuning tables and worlds.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from nbboot.stats.bootstrap.shares import wilson
from nbboot.stats.units import length

# A symmetric interval's allowance for a standard error that is itself a noisy estimate.
MARGIN = 1.12
# Past this, a relative standard error says "one row decides" and no more.
MOST_RELATIVE_SE = 0.6
# The covariance between folds rests on few pairs, so it may at most double the variance.
MOST_SHARED_VARIANCE = 1.0
# A fold less to train on cannot plausibly cost more than this share of the loss.
MOST_HANDICAP = 0.5
# A loss's interval reaches this many times t standard errors down and up, on a log scale.
FALL_MARGIN, RISE_MARGIN = 1.2, 1.1
# Wrong decisions go together across folds, which lifts the true rate more often than it lowers it.
ERROR_RATE_MARGINS = (1.0, 1.18)
# At an AUC of 0.5 and of 1, held-out ranks vary like this many coin tosses for each trial.
RANK_TRIALS = (2, 5)
# DeLong's standard error is a little small for held-out scores, and more so on few trials.
RANK_MARGIN, RANK_FEW_TRIALS = 1.08, 1.2
# The Brier loss of a coin toss, on the rows of a kind that the sample lacks.
UNSEEN_MISS = 0.25
# Least squares falls to this share only with about a parameter for every three rows.
MEMORISING_SHARE = 0.5

Bounds = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Estimate:
    """A metric on held-out rows.

    deviations: a vector whose length is the naive standard error; two models' subtract
    trials:     the rows that it rests on
    least_se:   a floor, for samples that happen to look too tame
    """

    value: float
    deviations: np.ndarray
    trials: float
    least_se: float = 0.0

    @property
    def se(self) -> float:
        return max(float(length(self.deviations)), self.least_se)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What an interval is made from.

    own:       the chosen level's own cross-validated estimate
    t:         the critical value
    inflation: see `shared_training_inflation`
    handicap:  the share by which training on fewer rows raised the folds' loss
    tail:      the factor on the top's standard error for a long tail, which may be infinite
    """

    nested: Estimate
    own: Estimate
    t: float
    inflation: float = 1.0
    handicap: float = 0.0
    tail: float = 1.0

    @property
    def span(self) -> Bounds:
        return min(self.nested.value, self.own.value), max(self.nested.value, self.own.value)

    @property
    def critical(self) -> float:
        return self.t * self.inflation


def critical_value(confidence: float, units: float) -> float:
    return float(stdtrit(max(units - 1, 1), (1 + confidence) / 2))


def shared_training_inflation(effects: np.ndarray, naive_se: float) -> float:
    """The factor by which folds that train on each other's rows widen the standard error.

    `effects[repeat, k, l]` is what leaving fold l out of training adds to the mean loss through
    fold k. Where k's effect on l goes with l's effect on k, the folds' losses covary.
    """
    if not effects.size or not naive_se:
        return 1.0
    off_diagonal = ~np.eye(effects.shape[1], dtype=bool)
    scaled = np.nan_to_num(effects / naive_se).clip(-1e6, 1e6)
    scaled = (scaled - scaled[:, off_diagonal].mean(axis=1)[:, None, None]) * off_diagonal
    covariance = np.median((scaled * scaled.mT).sum(axis=(1, 2)))
    return float(np.sqrt(1 + np.clip(covariance, 0, MOST_SHARED_VARIANCE)))


def training_handicap(effects: np.ndarray, loss: float) -> float:
    """What one more missing fold adds to the loss, as a share of it."""
    if not effects.size or not loss:
        return 0.0
    added = np.median(effects.sum(axis=(1, 2))) / (effects.shape[1] - 1)
    return float(np.clip(added / loss, 0, MOST_HANDICAP))


def memorises(training_loss: float, held_out_loss: float) -> bool:
    """Whether the loss on the training rows is too far below the held-out loss to be trusted."""
    return bool(training_loss < MEMORISING_SHARE * held_out_loss)


def positive(evidence: Evidence) -> Bounds:
    """For a mean loss, on a log scale.

    A sample that lacks the large errors also looks steadier than it is, so the top grows faster
    than the standard error. The bottom allows for the model's having more rows than a fold's.
    """
    nested, (low, high) = evidence.nested, evidence.span
    relative = min(nested.se / nested.value, 1) if nested.value > 0 else 0.0
    bottom = np.sqrt(max(low, 0)) * np.sqrt(max(nested.value, 0)) / (1 + evidence.handicap)
    bottom /= np.exp(FALL_MARGIN * evidence.t * relative)
    if np.isinf(evidence.tail):
        return bottom, np.inf
    reach = evidence.t * min(evidence.tail * relative, MOST_RELATIVE_SE)
    with np.errstate(over="ignore"):
        return bottom, high * np.exp(reach * (RISE_MARGIN + reach / 2))


def explained(evidence: Evidence) -> Bounds:
    """For one minus a ratio of losses."""
    nested, own = (replace(e, value=1 - e.value) for e in (evidence.nested, evidence.own))
    least, most = positive(replace(evidence, nested=nested, own=own))
    return 1 - most, 1 - least


def brier(evidence: Evidence) -> Bounds:
    """Even a sample with no miss leaves room for t^2 of them, as in Wilson's interval."""
    lower, upper = positive(evidence)
    return lower, max(upper, UNSEEN_MISS * evidence.t**2 / evidence.nested.trials)


def _score_bounds(evidence: Evidence, most_trials: float, margins: Bounds) -> Bounds:
    """Wilson's bounds, on as many independent trials as would give the standard error seen."""
    value, se = evidence.nested.value, evidence.nested.se
    trials = min(most_trials, value * (1 - value) / se**2) if se and 0 < value < 1 else most_trials
    low, high = np.clip(evidence.span, 0, 1)
    return (
        min(wilson(low, np.array(trials), margins[0] * evidence.critical)[0], low),
        max(wilson(high, np.array(trials), margins[1] * evidence.critical)[1], high),
    )


def error_share(evidence: Evidence) -> Bounds:
    return _score_bounds(evidence, evidence.nested.trials, ERROR_RATE_MARGINS)


def ranking(evidence: Evidence) -> Bounds:
    """For an AUC. Held-out ranks vary half as much as coin tosses at 0.5, and less toward 1."""
    sharpness = (2 * evidence.nested.value - 1) ** 2
    margin = RANK_MARGIN * (1 + RANK_FEW_TRIALS / evidence.nested.trials)
    trials = evidence.nested.trials * float(np.interp(sharpness, (0, 1), RANK_TRIALS))
    return _score_bounds(evidence, trials, (margin, margin))


def plain(evidence: Evidence) -> Bounds:
    (low, high), own, critical = evidence.span, evidence.own, MARGIN * evidence.critical
    half = critical * evidence.nested.se
    return min(low - half, own.value - critical * own.se), max(
        high + half, own.value + critical * own.se
    )


Form = Callable[[Evidence], Bounds]
