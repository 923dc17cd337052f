"""What does a classifier decide? Its held-out decisions are counted, and nothing is fitted."""

import numpy as np

from nbboot.data.sample import Sample
from nbboot.results.schema import RATES
from nbboot.stats.decision_rates import Sampling, calibration_intercept, net_benefit, share
from nbboot.stats.decomposition import decide
from nbboot.stats.metrics import HeldOut
from nbboot.stats.units import Units
from nbboot.study.answer import Answer
from nbboot.study.headline import Headline

# Fixed, so that a curve's steps give no row's probability away. A rare class needs the finer ends.
_RAREST = np.array([1, 2, 3, 5, 7, 15, 25])
THRESHOLDS = np.unique([*_RAREST, *range(10, 1000, 10), *(1000 - _RAREST)]) / 1000
# The fit to all rows decides a little otherwise than the folds' fits did; set by simulation.
REFIT_MARGIN = 1.15
# In time it has also seen later rows, and neighbouring stretches are not quite independent.
FORWARD_MARGIN = 1.35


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
    """Only a model that is judged by its error rate has decisions.

    `margin` widens the intervals, for predictions that come from other fits than the final one.
    """
    if sample.outcome.headline_metric != "error_rate":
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
    counts = np.bincount(cells.ravel(), minlength=count * units.count)
    return counts.reshape(count, units.count) / len(kinds)


def _confusion(sample: Sample, held: HeldOut, threshold: float, sampling: Sampling) -> Answer:
    labels = [str(label) for label in sample.labels or ()]
    actual, decided = decide(held.targets, 0.5), decide(held.prediction, threshold)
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
    prevalence, odds = held.targets.mean(axis=0), thresholds / (1 - thresholds)
    found = Answer({"net_benefit_all": prevalence - odds[:, None] * (1 - prevalence)})
    intercepts = tuple(
        calibration_intercept(y, held.prediction[..., k], sampling)
        for k, y in enumerate(held.targets.T)
    )
    _put(found, "calibration_intercept", intercepts)
    return found
