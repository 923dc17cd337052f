"""The pilot: the fit that stands for the true function, chosen by held-out error.

It competes the family's own levels against flexible smoothers, so it sees what the family cannot.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np
from scipy.special import expit

from nbboot.data.sample import Sample
from nbboot.stats import smoothers
from nbboot.stats.calibration import log_odds, logistic_line
from nbboot.stats.choice import contest_of, lowest
from nbboot.stats.decomposition import all_classes, squared_loss
from nbboot.stats.memorising import memorises
from nbboot.stats.noise import NoiseCurve, fit_noise
from nbboot.stats.smoothers import MAX_DF_SHARE, Features, RidgePath
from nbboot.stats.units import mean_of_known
from nbboot.study.cross_validation import CrossValidation
from nbboot.study.study import Study

# The flexible smoothers learn from at most this many rows.
MOST_ROWS = 3_000
# The noise may follow any of this many inputs; more would only add chances of a false pattern.
NOISE_INPUTS = 30
# Keeps a residual finite at a row that the fit passes through.
LEAST_ROOM = 1e-3
# Past this ratio of held-out to training loss, scaling the residuals up would only magnify luck.
MOST_OPTIMISM = 4
# Rarer categories than the commonest this many add columns and next to no rows.
MOST_CATEGORIES = 40
# A 0/1 column's spread: two categories then lie as far apart as two typical numbers.
CATEGORY_SPREAD = 0.7


@dataclass(frozen=True, eq=False)
class Candidate:
    """`held_out` is (row, output), NaN where there is none. `leverage` is (row,), if known."""

    name: str
    predict: Callable[[np.ndarray], np.ndarray]
    held_out: np.ndarray
    fitted: np.ndarray | None = None
    leverage: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Pilot:
    """`error` is its held-out loss; `residuals` are scaled up to the size of the true errors."""

    name: str
    predict: Callable[[np.ndarray], np.ndarray]
    x: np.ndarray
    fitted: np.ndarray
    residuals: np.ndarray
    error: float
    has_classes: bool

    @cached_property
    def _noise_curve(self) -> NoiseCurve:
        return fit_noise(self._along(self.x, self.fitted), self.residuals)

    def _along(self, x: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """What the noise may follow. An empty cell gets a place below every value."""
        below = np.nan_to_num(np.fmin.reduce(self.x) - 1)
        return np.hstack([truth, np.where(np.isnan(x), below, x)[:, :NOISE_INPUTS]])

    def noise(self, x: np.ndarray, truth: np.ndarray) -> np.ndarray:
        if self.has_classes:
            return np.asarray((truth * (1 - truth)).sum(axis=-1))
        return self._noise_curve(self._along(x, truth))


def needs_folds(study: Study) -> bool:
    """Whether the family's held-out error takes refits, for want of a closed form."""
    return not study.sample.independent or study.smoother is None


def fit_pilot(
    study: Study, fitted: np.ndarray, folds: CrossValidation | None, alone: bool = False
) -> Pilot:
    """`fitted` is the family's fit to all rows. With `alone`, only its levels compete."""
    sample, targets = study.sample, study.sample.targets()
    own = _best_level(study, fitted, folds)
    if sample.has_classes and not alone:
        own = _calibrated(own, targets)
    entrants = [own] if alone else [own, *_flexible(study)]
    held_out = np.stack([entrant.held_out for entrant in entrants])
    rows = ~np.isnan(held_out[..., 0]).any(axis=0)
    losses = squared_loss(targets, held_out)[:, rows]
    if _memorises(own, sample) and np.isnan(own.held_out).any() and not alone:
        losses[0] = np.nan  # it has no honest value for the rows that were never held out
    result = contest_of(losses, study.units.take(rows), study.rounding)
    # The best of many smoothers is flattered by luck, so a tie goes to the stiffest entrant.
    place = int(result.within(1).argmax())
    winner, error = entrants[place], float(result.mean[place])

    truth = winner.predict(sample.x) if winner.fitted is None else winner.fitted
    by_heart = _memorises(replace(winner, fitted=truth), sample)
    if by_heart:
        truth = np.where(np.isnan(winner.held_out), truth, winner.held_out)
    residuals = (targets - truth)[:, -1]
    if winner.leverage is not None and sample.independent:
        residuals = residuals / np.sqrt(np.maximum(1 - winner.leverage, LEAST_ROOM))
    elif not by_heart and (training := squared_loss(targets, truth)[rows].mean()):
        # The noise lies about halfway, in ratio, between the training and the held-out loss.
        residuals = residuals * min(error / training, MOST_OPTIMISM) ** 0.25
    return Pilot(winner.name, winner.predict, sample.x, truth, residuals, error, sample.has_classes)


def _memorises(candidate: Candidate, sample: Sample) -> bool:
    """Leverage tells how much of a row's own noise a fit has learnt, but not of its group's."""
    if candidate.fitted is None or (candidate.leverage is not None and sample.groups is None):
        return False
    targets = sample.targets()
    held_out = mean_of_known(squared_loss(targets, candidate.held_out), axis=0)
    return memorises(squared_loss(targets, candidate.fitted).mean(), float(held_out))


def _best_level(study: Study, fitted: np.ndarray, folds: CrossValidation | None) -> Candidate:
    smoother = study.smoother
    if folds is not None and needs_folds(study):
        held_out = folds.prediction[:, 0]
    else:
        assert smoother is not None
        held_out = smoother.left_out[..., None]
    errors = mean_of_known(squared_loss(study.sample.targets(), held_out), axis=1)
    if smoother is not None:
        too_free = smoother.leverage.mean(axis=1) > MAX_DF_SHARE
        errors = np.where(too_free & ~too_free.all(), np.nan, errors)
    place, calls = int(lowest(errors)), count()
    name = study.family.name
    if len(study.levels) > 1:
        name += f" with {study.family.level_name} {str(study.levels[place]).removesuffix('.0')}"

    def predict(x: np.ndarray) -> np.ndarray:
        stage = f"{study.name}pilot {next(calls)}"
        values = study.refits.once(stage, study.at_level(place), x)[0]
        study.require(not np.isnan(values).any(), "as the pilot")
        return np.asarray(values)

    leverage = None if smoother is None else smoother.leverage[place]
    return Candidate(name, predict, held_out[place], fitted[place], leverage)


def _calibrated(candidate: Candidate, targets: np.ndarray) -> Candidate:
    """Noise is p(1 - p), which timid probabilities would overstate and bold ones understate."""
    link = _calibrator(log_odds(candidate.held_out), targets)
    return Candidate(
        f"{candidate.name}, recalibrated",
        lambda x: link(log_odds(candidate.predict(x))),
        link(log_odds(candidate.held_out)),
        None if candidate.fitted is None else link(log_odds(candidate.fitted)),
    )


def _flexible(study: Study) -> Iterator[Candidate]:
    sample, rng = study.sample, study.rng("pilot")
    rows = np.sort(rng.permutation(len(sample))[:MOST_ROWS])
    standardise = _standardiser(study, rows)
    z, targets = standardise(sample.x[rows]), sample.targets()[rows]
    centred = targets - targets.mean(axis=0)
    for features in smoothers.candidates(z, centred / (np.abs(centred).max() or 1), rng):
        yield _smooth(study, rows, features, features(z), standardise)


def _standardiser(study: Study, rows: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Coded inputs to columns of unit spread; a category gets one for each common level."""
    inputs, x = study.sample.layout.inputs, study.sample.x[rows]
    sources, levels = [], []
    for place, item in enumerate(inputs):
        codes = [np.nan]
        if item.categories is not None:
            counts = np.bincount(x[~np.isnan(x[:, place]), place].astype(int))
            codes = [
                code
                for code in np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
                if counts[code] > 1
            ]
        sources += [place] * len(codes)
        levels += codes
    numeric = np.isnan(levels)

    def widen(values: np.ndarray) -> np.ndarray:
        if not sources:
            return np.zeros((len(values), 1))
        return np.where(numeric, values[:, sources], values[:, sources] == levels)

    wide = widen(x)
    mean, gappy = np.nan_to_num(mean_of_known(wide, axis=0)), np.isnan(wide).any(axis=0)
    wide = np.where(np.isnan(wide), mean, wide)
    spread = np.where(np.ptp(wide, axis=0), wide.std(axis=0), np.inf)
    spread = np.where(numeric, spread, CATEGORY_SPREAD) if sources else spread

    def standardise(values: np.ndarray) -> np.ndarray:
        z = (widen(values) - mean) / spread
        return np.hstack([np.nan_to_num(z), np.isnan(z[:, gappy]) / CATEGORY_SPREAD])

    return standardise


def _smooth(
    study: Study,
    rows: np.ndarray,
    features: Features,
    values: np.ndarray,
    standardise: Callable[[np.ndarray], np.ndarray],
) -> Candidate:
    sample, targets = study.sample, study.sample.targets()[rows]
    path = RidgePath.fit(values, targets)
    leverage = path.leverage(values)
    if sample.independent:
        room = np.maximum(1 - leverage, 1e-9)[..., None]
        held_out = targets - (targets - path.predict(values)) / room
    else:
        held_out = _across_folds(study, rows, values)
    losses = squared_loss(targets, held_out)
    losses[leverage.mean(axis=1) > MAX_DF_SHARE] = np.nan
    if sample.independent:
        penalty = int(lowest(losses.mean(axis=1)))
    else:  # few units make a noisy score, which would otherwise favour wiggles
        known = ~np.isnan(losses[0])
        penalty = int(contest_of(losses[:, known], study.units.take(rows[known]), 0).chosen)
    link = _calibrator(held_out[penalty], targets) if sample.has_classes else np.asarray

    def predict(x: np.ndarray) -> np.ndarray:
        blocks = np.array_split(x, 1 + len(x) // 2_000)
        return link(
            np.concatenate([path.predict(features(standardise(b)), penalty) for b in blocks])
        )

    everywhere = np.full((len(sample), sample.outputs), np.nan)
    everywhere[rows] = link(held_out[penalty])
    own_weight = np.zeros(len(sample))
    own_weight[rows] = leverage[penalty]
    return Candidate(features.name, predict, everywhere, leverage=own_weight)


def _across_folds(study: Study, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(penalty, row, output) from the study's folds, which honour groups and time."""
    targets, splits = study.sample.targets()[rows], study.folds.first(1).splits
    held_out = np.full((len(smoothers.PENALTIES), *targets.shape), np.nan)
    for train, test in zip(splits.train, splits.test, strict=True):
        train, test = train[splits.cells[0, rows]], test[splits.cells[0, rows]]
        if train.any():
            held_out[:, test] = RidgePath.fit(values[train], targets[train]).predict(values[test])
    return held_out


def _calibrator(scores: np.ndarray, targets: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Scores to probabilities, by a logistic line fitted to the held-out scores (Platt)."""
    shares, known = targets.mean(axis=0), ~np.isnan(scores[:, 0])
    softened = (targets[known] * known.sum() + 0.5) / (known.sum() + 1)
    intercept, slope = logistic_line((scores[known] - shares).T, softened.T)

    def probabilities(values: np.ndarray) -> np.ndarray:
        # Leaving a row out moves the mean against it; a falling line would feed on that.
        p = np.where(slope > 0, expit(intercept + slope * (values - shares)), shares + 0 * values)
        return np.asarray(p / all_classes(p).sum(axis=-1, keepdims=True))

    return probabilities
