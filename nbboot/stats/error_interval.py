"""The interval around a nested cross-validation estimate.

Each form starts between two estimates, the pessimistic nested one and the winner's optimistic own.
docs/benchmarks.md says what each number below was set on, and what it earns.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from nbboot.stats.bootstrap.shares import wilson
from nbboot.stats.units import length

# The allowance for a standard error that is itself a noisy estimate.
MARGIN = 1.05
# The same for a symmetric interval, which cannot lean as the true error does.
SYMMETRIC_MARGIN = 1.12
# The covariance between folds rests on few pairs, so it may at most double the variance.
MOST_SHARED_VARIANCE = 1.0
# At an AUC of 0.5 and of 1, held-out ranks vary like this many coin tosses for each trial.
RANK_TRIALS = (2, 4)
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
    tail:      1 unless the losses have a long tail; see `metrics.tail_factor`
    """

    nested: Estimate
    own: Estimate
    t: float
    inflation: float = 1.0
    tail: float = 1.0

    @property
    def span(self) -> Bounds:
        return min(self.nested.value, self.own.value), max(self.nested.value, self.own.value)

    @property
    def middle(self) -> float:
        return (self.nested.value + self.own.value) / 2

    @property
    def critical(self) -> float:
        return self.t * self.inflation


def critical_value(confidence: float, units: float) -> float:
    return float(stdtrit(max(units - 1, 1), (1 + confidence) / 2))


def shared_training_inflation(effects: np.ndarray, naive_se: float) -> float:
    """The factor by which folds that train on each other's rows widen the standard error.

    `effects[repeat, k, l]` is what leaving fold l out of training adds to the mean loss through
    fold k. Where k's effect on l goes with l's effect on k, the folds' losses covary. Pairs that
    are NaN were not measured, and the others stand for them.
    """
    if not effects.size or not naive_se:
        return 1.0
    count = effects.shape[1]
    measured = ~np.isnan(effects[0]) & ~np.eye(count, dtype=bool)
    scaled = np.nan_to_num(effects / naive_se).clip(-1e6, 1e6)
    scaled = (scaled - scaled[:, measured].mean(axis=1)[:, None, None]) * measured
    covariance = np.median((scaled * scaled.mT).sum(axis=(1, 2)))
    covariance *= (count * (count - 1) - 2) / (measured.sum() - 2)  # the mean took one pair's worth
    return float(np.sqrt(1 + np.clip(covariance, 0, MOST_SHARED_VARIANCE)))


def memorises(training_loss: float, held_out_loss: float) -> bool:
    """Whether the loss on the training rows is too far below the held-out loss to be trusted."""
    return bool(training_loss < MEMORISING_SHARE * held_out_loss)


def positive(evidence: Evidence) -> Bounds:
    """For a mean loss, on a log scale.

    A sample that lacks the large losses also looks steadier than it is, so a tail raises the top.
    """
    nested = evidence.nested
    reach = evidence.critical * min(nested.se / nested.value, 1) if nested.value > 0 else 0.0
    centre = np.sqrt(max(nested.value, 0)) * np.sqrt(max(evidence.own.value, 0))
    with np.errstate(over="ignore"):
        factor = np.exp(MARGIN * reach)
    bottom = min(centre / factor, nested.value)
    if np.isinf(evidence.tail):
        return bottom, np.inf
    return bottom, max(centre * factor * (1 + reach * (evidence.tail - 1)), nested.value)


def explained(evidence: Evidence) -> Bounds:
    """For one minus a ratio of losses."""
    nested, own = (replace(e, value=1 - e.value) for e in (evidence.nested, evidence.own))
    least, most = positive(replace(evidence, nested=nested, own=own))
    return 1 - most, 1 - least


def brier(evidence: Evidence) -> Bounds:
    """Even a sample with no miss leaves room for t^2 of them, as in Wilson's interval."""
    lower, upper = positive(evidence)
    return lower, max(upper, UNSEEN_MISS * evidence.t**2 / evidence.nested.trials)


def _score_bounds(evidence: Evidence, most_trials: float) -> Bounds:
    """Wilson's bounds, on as many independent trials as would give the standard error seen."""
    value, se = evidence.nested.value, evidence.nested.se
    trials = min(most_trials, value * (1 - value) / se**2) if se and 0 < value < 1 else most_trials
    middle = np.clip(evidence.middle, 0, 1)
    lower, upper = wilson(middle, np.array(trials), MARGIN * evidence.critical)
    return min(lower, value), max(upper, value)


def error_share(evidence: Evidence) -> Bounds:
    return _score_bounds(evidence, evidence.nested.trials)


def ranking(evidence: Evidence) -> Bounds:
    """For an AUC. Held-out ranks vary half as much as coin tosses at 0.5, and less toward 1."""
    sharpness = (2 * evidence.nested.value - 1) ** 2
    tosses = float(np.interp(sharpness, (0, 1), RANK_TRIALS))
    return _score_bounds(evidence, evidence.nested.trials * tosses)


def plain(evidence: Evidence) -> Bounds:
    (low, high), own, critical = evidence.span, evidence.own, SYMMETRIC_MARGIN * evidence.critical
    half = critical * evidence.nested.se
    return min(low - half, own.value - critical * own.se), max(
        high + half, own.value + critical * own.se
    )


Form = Callable[[Evidence], Bounds]
