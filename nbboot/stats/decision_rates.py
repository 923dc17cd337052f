"""Shares, net benefit and the calibration intercept, for rows that come in units.

Counts have one number a unit along their last axis. Each function gives (..., 3): the estimate,
its lower bound and its upper bound.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, stdtrit

from nbboot.stats.bootstrap.shares import wilson
from nbboot.stats.calibration import log_odds
from nbboot.stats.units import Units

# With no events to show how alike a unit's rows are, they are taken to be copies. That belief
# weighs as much as this many events.
ALIKE_EVENTS = 0.5
# Log odds are clipped to about 14, so every shift that can be needed lies within this.
WIDEST_SHIFT = 60


@dataclass(frozen=True, eq=False)
class Sampling:
    """How rows were sampled, and how sure to be. `margin` widens every interval."""

    units: Units
    confidence: float
    margin: float = 1.0

    def critical_value(self, counts: np.ndarray) -> np.ndarray:
        """The standard errors to span. Of groups, only those that hold the counted rows tell."""
        units = self.units
        informed = _effective(counts) if units.count < len(units.codes) else units.count
        return np.asarray(
            self.margin * stdtrit(np.maximum(informed - 1, 1), (1 + self.confidence) / 2)
        )


def _over(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def _effective(counts: np.ndarray) -> np.ndarray:
    """Kish's count of the units."""
    return _over(counts.sum(axis=-1) ** 2, (counts**2).sum(axis=-1))


def share(hits: np.ndarray, trials: np.ndarray, sampling: Sampling) -> np.ndarray:
    """Wilson's interval, on as many independent trials as would vary as much as these do."""
    total = trials.sum(axis=-1)
    value = _over(hits.sum(axis=-1), total).clip(0, 1)
    units = np.maximum(_effective(trials), 2)
    spread = ((hits - value[..., None] * trials) ** 2).sum(axis=-1)
    if sampling.units.count < len(sampling.units.codes):
        spread = spread * units / (units - 1)
    copies = _over((trials**2).sum(axis=-1), total)
    effect = (spread + ALIKE_EVENTS * copies) / (total * value * (1 - value) + ALIKE_EVENTS)
    bounds = wilson(value, total / np.maximum(effect, 1), sampling.critical_value(trials))  # type: ignore[arg-type]
    lower, upper = np.minimum(bounds[..., 0], value), np.maximum(bounds[..., 1], value)
    return np.stack([value, lower, upper], axis=-1)


def net_benefit(
    true: np.ndarray, false: np.ndarray, thresholds: np.ndarray, sampling: Sampling
) -> np.ndarray:
    """From (threshold, unit) true and false positives.

    The two shares' own lopsided intervals are combined, so a threshold that few rows pass still
    gets a width.
    """
    sizes, odds = sampling.units.sizes, thresholds / (1 - thresholds)
    gain, loss = share(true, sizes, sampling), share(false, sizes, sampling)
    first, second = true - gain[:, :1] * sizes, false - loss[:, :1] * sizes
    scale = np.sqrt((first**2).sum(axis=1) * (second**2).sum(axis=1))
    correlation = np.nan_to_num(_over((first * second).sum(axis=1), scale))[:, None]
    own = np.abs(gain[:, 1:] - gain[:, :1])
    opposite = odds[:, None] * np.abs(loss[:, :0:-1] - loss[:, :1])
    half = np.sqrt(np.maximum(own**2 + opposite**2 - 2 * correlation * own * opposite, 0))
    value = gain[:, 0] - odds * loss[:, 0]
    return np.column_stack([value, value - half[:, 0], value + half[:, 1]])


def calibration_intercept(
    outcome: np.ndarray, predicted: np.ndarray, sampling: Sampling
) -> np.ndarray:
    """The logistic intercept with the (repeat, row) log odds as an offset.

    It is the shift at which the probabilities average to the observed share, and its bounds are
    the shifts for that share's bounds. They stay finite for probabilities of exactly 0 and 1.
    """
    observed, score = outcome.mean(), log_odds(predicted)
    if not 0 < observed < 1:
        return np.full(3, np.nan)

    def shift_to(target: float) -> float:
        def excess(shift: float) -> float:
            return float(expit(score + shift).mean() - target)

        return float(brentq(excess, -WIDEST_SHIFT, WIDEST_SHIFT, xtol=1e-9))

    value, units = shift_to(observed), sampling.units
    shifted = expit(score + value)
    independent = np.sqrt((shifted * (1 - shifted)).mean() / len(outcome))
    se = max(float(units.standard_error(outcome - shifted.mean(axis=0))), independent)
    half = sampling.critical_value(units.sizes) * se / (observed * (1 - observed))
    ends = expit(logit(observed) + np.array([-half, half])).clip(1e-12, 1 - 1e-12)
    return np.array([value, *map(shift_to, ends)])
