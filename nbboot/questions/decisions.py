"""What does a classifier decide? Its held-out decisions are counted, and nothing is fitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # which loads `optimize` on first use
from scipy.special import expit, logit, stdtrit

from nbboot.data.sample import Sample
from nbboot.results.schema import RATES
from nbboot.stats.bootstrap.shares import wilson
from nbboot.stats.calibration import log_odds
from nbboot.stats.metrics import HeldOut
from nbboot.stats.units import Units
from nbboot.study.answer import Answer
from nbboot.study.headline import Headline

# With no events to show how alike a unit's rows are, they are taken to be copies. That belief
# weighs as much as this many events.
ALIKE_EVENTS = 0.5
# Log odds are clipped to about 14, so every shift that can be needed lies within this.
WIDEST_SHIFT = 60
# Fixed, so that a curve's steps give no row's probability away. A rare class needs the finer ends.
_RAREST = np.array([1, 2, 3, 5, 7, 15, 25])
THRESHOLDS = np.unique([*_RAREST, *range(10, 1000, 10), *(1000 - _RAREST)]) / 1000
# The fit to all rows decides a little otherwise than the folds' fits did; set by simulation.
REFIT_MARGIN = 1.15
# In time it has also seen later rows, and neighbouring stretches are not quite independent.
FORWARD_MARGIN = 1.35


@dataclass(frozen=True, eq=False)
class Sampling:
    """How rows were sampled, and how sure to be. `margin` widens every interval."""

    units: Units
    confidence: float
    margin: float = 1.0

    @cached_property
    def row_weights(self) -> np.ndarray:
        """The usual weight of a row in each unit."""
        units = self.units
        return np.asarray(units.sums(units.counts) / np.where(units.sizes, units.sizes, 1))

    def critical_value(self, counts: np.ndarray) -> np.ndarray:
        """The standard errors to span. Of groups, only those that hold the counted rows tell."""
        units = self.units
        informed = _effective(counts) if units.count < len(units.codes) else units.effective_rows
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
    if sampling.units.weights is not None:  # counted in their own rows, light or heavy
        weight = _over(trials @ sampling.row_weights, trials.sum(axis=-1))[..., None]
        hits, trials = hits / weight, trials / weight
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
    units = sampling.units
    observed, score = units.mean(outcome), log_odds(predicted)
    if not 0 < observed < 1:
        return np.full(3, np.nan)

    def shift_to(target: float) -> float:
        def excess(shift: float) -> float:
            return float(units.mean(expit(score + shift)).mean() - target)

        return float(scipy.optimize.brentq(excess, -WIDEST_SHIFT, WIDEST_SHIFT, xtol=1e-9))

    value = shift_to(float(observed))
    shifted = expit(score + value)
    independent = np.sqrt((units.counts**2 * shifted * (1 - shifted)).mean() / len(outcome))
    se = max(float(units.standard_error(outcome - shifted.mean(axis=0))), independent)
    half = sampling.critical_value(units.sizes) * se / (observed * (1 - observed))
    ends = expit(logit(observed) + np.array([-half, half])).clip(1e-12, 1 - 1e-12)
    return np.array([value, *map(shift_to, ends)])


def refit_margin(headline: Headline) -> float:
    return FORWARD_MARGIN if headline.ordered else REFIT_MARGIN * headline.inflation()


def answer(
    sample: Sample,
    held: HeldOut,
    output: str,
    threshold: float,
    confidence: float,
    margin: float = 1.0,
) -> Answer:
    """`margin` widens the intervals, for predictions that come from other fits than the final."""
    if "decisions" not in sample.outcome.questions:
        return Answer()
    units = held.units.batched(np.random.default_rng(0))
    sampling = Sampling(units, confidence, margin)
    found = _confusion(sample, held, threshold, sampling)
    if output == "label":
        return found
    thresholds = found.coords["threshold"] = np.union1d(THRESHOLDS, [threshold])
    by_output = [
        _along_thresholds(y, held.prediction[..., k], thresholds, sampling)
        for k, y in enumerate(held.targets.T)
    ]
    sensitivity, specificity, benefit = zip(*by_output, strict=True)
    _put(found, "sensitivity_curve", sensitivity)
    _put(found, "specificity_curve", specificity)
    if output == "probability":
        _put(found, "net_benefit", benefit)
        found |= _probabilities(held, thresholds, sampling)
    return found


def _put(found: Answer, name: str, by_output: tuple[np.ndarray, ...]) -> None:
    figures = np.stack(by_output, axis=-1)
    found.put(**{name: figures[..., 0, :], f"{name}_interval": figures[..., 1:, :]})


def _tally(kinds: np.ndarray, count: int, units: Units, rows: np.ndarray) -> np.ndarray:
    """(kind, unit): how many of these rows are of each (repeat, row) kind, in a mean repeat."""
    cells = kinds[:, rows] * np.int64(units.count) + units.codes[rows]
    counts = np.bincount(
        cells.ravel(), np.tile(units.counts[rows], len(kinds)), count * units.count
    )
    return counts.reshape(count, units.count) / len(kinds)


def _confusion(sample: Sample, held: HeldOut, threshold: float, sampling: Sampling) -> Answer:
    labels = [str(label) for label in sample.labels or ()]
    actual, decided = (
        sample.outcome.decide(held.targets),
        sample.outcome.decide(held.prediction, threshold),
    )
    units, classes = sampling.units, range(len(labels))
    flagged = _tally(decided, len(labels), units, np.ones(len(actual), dtype=bool))
    confusion, rates = [], []
    for k in classes:
        as_each = _tally(decided, len(labels), units, actual == k)
        members, true = units.sums((actual == k) * 1.0), as_each[k]
        cleared = _tally((decided != k) * 1, 2, units, actual != k)[1]
        # In a time series, a class may be absent from the rows that are scored.
        confusion.append(np.nan_to_num(share(as_each, members, sampling)) * members.sum())
        hits = np.stack([true, cleared, true, cleared])
        trials = np.stack([members, units.sizes - members, flagged[k], units.sizes - flagged[k]])
        rates.append(share(hits, trials, sampling))
    found = Answer(coords={"actual": labels, "predicted": labels})
    found.put_estimate("confusion", np.array(confusion))
    by_rate = zip(*rates[-sample.outputs :], strict=True)
    for name, by_output in zip(RATES, by_rate, strict=True):
        _put(found, name, by_output)
    return found


def _along_thresholds(
    outcome: np.ndarray, predicted: np.ndarray, thresholds: np.ndarray, sampling: Sampling
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sensitivity, specificity and net benefit, each (threshold, 3)."""
    passed, units = np.searchsorted(thresholds, predicted), sampling.units
    true, false = (
        _tally(passed, len(thresholds) + 1, units, outcome == value)[:0:-1].cumsum(axis=0)[::-1]
        for value in (1, 0)
    )
    members = units.sums(outcome)
    others = units.sizes - members
    return (
        share(true, members, sampling),
        share(others - false, others, sampling),
        net_benefit(true, false, thresholds, sampling),
    )


def _probabilities(held: HeldOut, thresholds: np.ndarray, sampling: Sampling) -> Answer:
    prevalence, odds = held.mean_target, thresholds / (1 - thresholds)
    found = Answer({"net_benefit_all": prevalence - odds[:, None] * (1 - prevalence)})
    intercepts = tuple(
        calibration_intercept(y, held.prediction[..., k], sampling)
        for k, y in enumerate(held.targets.T)
    )
    _put(found, "calibration_intercept", intercepts)
    return found
