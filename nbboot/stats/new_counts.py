"""Intervals for one new count, from held-out predictions.

A zero-inflated negative binomial says how the spread follows the expected count. It need not be
true: the held-out counts show how far into its tails an interval must reach.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy  # which loads `optimize` on first use
from scipy.special import betainc, betaln, expit, ndtr, ndtri

from nbboot.stats.metrics import HeldOut
from nbboot.stats.new_cases import upper_tail

# The prior mean and standard deviation of each of a `CountLaw`'s parameters.
PRIOR = np.array([[0, 1, -2, 0.7, -4], [1, 0.3, 3, 0.3, 2]])
# A count covers a range of chances, and is placed in that range this many times.
PLACINGS = 8
# Doubles hold every whole number up to here, and no chance nearer than its inverse to 1.
MOST = 2.0**50


@dataclass(frozen=True, eq=False)
class CountLaw:
    """A negative binomial of this `mean` and variance mean x (1 + `excess`), or else a zero."""

    mean: np.ndarray
    excess: np.ndarray
    zeros: float

    @classmethod
    def of(
        cls, parameters: np.ndarray, usual: float, expected: np.ndarray, doubt: np.ndarray
    ) -> Self:
        """The mean and the excess are powers of `expected`, which may be a share `doubt` off."""
        shift, slope, level, power, odds = parameters
        size, zeros = np.log(expected / usual), expit(odds)
        mean = (usual * np.exp(shift + slope * size) / (1 - zeros)).clip(1 / MOST, MOST)
        excess = np.exp(level) * (mean / usual) ** power + doubt**2 * mean
        return cls(mean, excess.clip(1e-6, MOST), zeros)

    def log_chance(self, count: np.ndarray) -> np.ndarray:
        size = self.mean / self.excess
        plain = count * np.log(self.excess) - (count + size) * np.log1p(self.excess)
        plain += np.log1p(-self.zeros) - np.log(count + size) - betaln(size, count + 1)
        return np.asarray(np.where(count, plain, np.logaddexp(plain, np.log(self.zeros))))

    def up_to(self, count: np.ndarray) -> np.ndarray:
        plain = betainc(self.mean / self.excess, count + 1, 1 / (1 + self.excess))
        return np.where(count < 0, 0, self.zeros + (1 - self.zeros) * plain)

    def first_past(self, share: float | np.ndarray) -> np.ndarray:
        """The least count that has this share of the chance at or below it."""
        low, high = np.full(len(self.mean), -1.0), np.ceil(self.mean)
        while (is_short := (self.up_to(high) < share) & (high < MOST)).any():
            high[is_short] *= 2
        while (high - low > 1).any():
            middle = np.ceil((low + high) / 2)
            low, high = np.where(self.up_to(middle) >= share, [low, middle], [middle, high])
        return np.asarray(high)


@dataclass(frozen=True, eq=False)
class CountMisses:
    """The law of held-out counts, and where in it they fell.

    usual:  a typical expected count, and `least` what is added to each, since none is surely 0
    scores: (placing, row) normal scores, which are standard normal if the law is true
    trials: as many independent counts as would tell the same
    """

    parameters: np.ndarray
    usual: float
    least: float
    scores: np.ndarray
    trials: float
    weights: np.ndarray | None

    @classmethod
    def learn(cls, held: HeldOut, doubt: np.ndarray) -> Self:
        (count, exposure), units = held.targets.T, held.units
        least = 0.5 / len(count)
        expected = held.prediction[..., 0].clip(0) * exposure + least
        usual = float(np.exp(units.mean(np.log(expected)).mean()))

        def cost(standard: np.ndarray) -> float:
            law = CountLaw.of(PRIOR[0] + PRIOR[1] * standard, usual, expected, doubt)
            fit = units.mean(law.log_chance(count)).mean()
            return float(standard @ standard / 2 / len(count) - fit)

        found = scipy.optimize.minimize(cost, np.zeros(5), method="L-BFGS-B", bounds=[(-8, 8)] * 5)
        parameters = PRIOR[0] + PRIOR[1] * found.x
        law = CountLaw.of(parameters, usual, expected, doubt)
        below, through = law.up_to(count - 1), law.up_to(count)
        places = np.random.default_rng(0).random((PLACINGS, *below.shape))
        scores = ndtri((below + places * (through - below)).clip(1 / MOST, 1 - 1 / MOST))
        scores = scores.reshape(-1, len(count))
        trials = len(count) / units.design_effect(scores.mean(axis=0))
        return cls(parameters, usual, least, scores, trials, units.weights)

    def bounds(self, expected: np.ndarray, doubt: np.ndarray, confidence: float) -> np.ndarray:
        """(2, row) whole numbers."""
        law = CountLaw.of(self.parameters, self.usual, expected + self.least, doubt)

        def tail(side: int, share: float) -> float:
            """The law's chance beyond the place that this share of the held-out counts passed."""
            score = upper_tail(side * self.scores, share, self.trials, self.weights)
            return float(ndtr(-score).clip(1 / MOST, 0.5))

        missed = 1 - confidence
        lower = law.first_past(down := tail(-1, missed / 2))
        # Whole numbers leave some of the lower tail unspent, and all of it where 0 is likely.
        up = np.interp(law.up_to(lower - 1), [0, down], [tail(1, missed), tail(1, missed / 2)])
        return np.stack([lower, law.first_past(1 - up)])
