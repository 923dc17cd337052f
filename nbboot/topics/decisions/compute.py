"""Count a classifier's held-out decisions. Nothing is fitted."""

import numpy as np

from nbboot.stats.decomposition import decide
from nbboot.stats.metrics import HeldOut
from nbboot.stats.units import Units
from nbboot.study.draft import Draft
from nbboot.study.inquiry import Inquiry
from nbboot.topics.decisions.formulas import Sampling, calibration_intercept, net_benefit, share
from nbboot.topics.decisions.schema import RATES

# Fixed, so that a curve's steps give no row's probability away. A rare class needs the finer ends.
_RAREST = np.array([1, 2, 3, 5, 7, 15, 25])
THRESHOLDS = np.unique([*_RAREST, *range(10, 1000, 10), *(1000 - _RAREST)]) / 1000
# The fit to all rows decides a little otherwise than the folds' fits did; set by simulation.
REFIT_MARGIN = 1.15
# In time it has also seen later rows, and neighbouring stretches are not quite independent.
FORWARD_MARGIN = 1.35


def plan(inquiry: Inquiry) -> None:
    """It needs no fit of its own."""


def fill(inquiry: Inquiry) -> None:
    headline = inquiry.headline
    margin = FORWARD_MARGIN if headline.ordered else REFIT_MARGIN * headline.inflation()
    fill_decisions(inquiry.draft, headline.held_out, margin)


def fill_decisions(draft: Draft, held: HeldOut, margin: float = 1.0) -> None:
    """Add the decisions to a result that is judged by its error rate; any other has none.

    The draft must hold the settings `threshold` and `confidence`, and the fact `output`.
    `margin` widens the intervals, for predictions that come from other fits than the final one.
    """
    if draft.sample.outcome.headline_metric != "error_rate":
        return
    threshold, output = draft.settings["threshold"], draft.facts["output"]
    units = held.units.batched(np.random.default_rng(0))
    sampling = Sampling(units, draft.settings["confidence"], margin)
    _fill_confusion(draft, held, threshold, sampling)
    if output == "label":
        return
    thresholds = draft.coords["threshold"] = np.union1d(THRESHOLDS, [threshold])
    by_output = [
        _along_thresholds(y, held.prediction[..., k], thresholds, sampling)
        for k, y in enumerate(held.targets.T)
    ]
    sensitivity, specificity, benefit = zip(*by_output, strict=True)
    _put(draft, "sensitivity_curve", sensitivity)
    _put(draft, "specificity_curve", specificity)
    if output == "probability":
        _put(draft, "net_benefit", benefit)
        _fill_probabilities(draft, held, thresholds, sampling)


def _put(draft: Draft, name: str, by_output: tuple[np.ndarray, ...]) -> None:
    figures = np.stack(by_output, axis=-1)
    draft.put(**{name: figures[..., 0, :], f"{name}_interval": figures[..., 1:, :]})


def _tally(kinds: np.ndarray, count: int, units: Units, rows: np.ndarray) -> np.ndarray:
    """(kind, unit): how many of these rows are of each (repeat, row) kind, in a mean repeat."""
    cells = kinds[:, rows] * np.int64(units.count) + units.codes[rows]
    counts = np.bincount(cells.ravel(), minlength=count * units.count)
    return counts.reshape(count, units.count) / len(kinds)


def _fill_confusion(draft: Draft, held: HeldOut, threshold: float, sampling: Sampling) -> None:
    labels = [str(label) for label in draft.sample.labels or ()]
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
    draft.coords.update(actual=labels, predicted=labels)
    draft.put_estimate("confusion", np.array(confusion))
    by_rate = zip(*rates[-draft.sample.outputs :], strict=True)
    for name, by_output in zip(RATES, by_rate, strict=True):
        _put(draft, name, by_output)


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


def _fill_probabilities(
    draft: Draft, held: HeldOut, thresholds: np.ndarray, sampling: Sampling
) -> None:
    prevalence, odds = held.targets.mean(axis=0), thresholds / (1 - thresholds)
    draft.put(net_benefit_all=prevalence - odds[:, None] * (1 - prevalence))
    intercepts = tuple(
        calibration_intercept(y, held.prediction[..., k], sampling)
        for k, y in enumerate(held.targets.T)
    )
    _put(draft, "calibration_intercept", intercepts)
