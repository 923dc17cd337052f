"""Measures of a classifier's performance."""

from functools import partial

import numpy as np
from scipy.special import expit

from nbboot.stats import error_interval as forms
from nbboot.stats.calibration import RIDGE, log_odds, parallel_lines
from nbboot.stats.decomposition import all_classes, decide, squared_loss
from nbboot.stats.error_interval import Estimate, Evidence
from nbboot.stats.metrics import HeldOut, Loss, MeanLoss, Metric

# Caps one confident miss at a loss of about 36, as scikit-learn does.
LEAST_PROBABILITY = float(np.finfo(float).eps)
# A slope this unsure, which cannot be told from 0 either, says nothing of the probabilities.
VAGUE_SLOPE = 0.2
# Probabilities this close, as a share of their distance from 0 or 1, differ by rounding alone.
TIED = 1e-13


def class_metrics(wrong: Loss, largest_brier: float) -> list[Metric]:
    return [
        ErrorRate("error_rate", wrong, forms.error_share),
        MeanLoss("brier", squared_loss, forms.brier, limits=(0, largest_brier)),
        MeanLoss("log_loss", log_loss, forms.positive, least_spread=0.5, needs_scores=True),
        Auc(),
        CalibrationSlope(),
    ]


class ErrorRate(MeanLoss):
    def without_model(self, guesses: HeldOut, ordered: bool) -> float:
        """Among even classes, the commonest outside a fold is the rarest inside it, so folds would
        make guessing look worse than it is. Only in time must the guess come from earlier rows."""
        guess = guesses.prediction if ordered else guesses.mean_target
        return float(guesses.units.mean(decide(guess, 0.5) != decide(guesses.targets, 0.5)).mean())


def _score_step(value: float, se: float, rows: float, critical: float, towards: float) -> float:
    """From a mean to its bound, as more of the rows take the value `towards`.

    The variance is that at the bound, so values that the sample lacks still count. For rows of 0
    and 1, this is Wilson's interval.
    """
    shrink = critical**2 / rows
    spread, gap = rows * se**2, towards - value
    # Mixing in a share m moves the mean by m gap, and the variance to (1 - m) (spread + m gap^2).
    a, b, c = gap**2 * (1 + shrink), shrink * (spread - gap**2), -shrink * spread
    return float(gap * (np.sqrt(b**2 - 4 * a * c) - b) / (2 * a)) if gap else 0.0


class Cost(MeanLoss):
    """The mean cost of the decisions, at the threshold that is best for true probabilities."""

    def __init__(self, false_positive: float, false_negative: float) -> None:
        self.prices = np.array([false_positive, false_negative])
        super().__init__("cost", self._paid, self._bounds, limits=(0, self.prices.max()))

    def blankets(self, targets: np.ndarray) -> np.ndarray:
        """(blanket, row): the cost of calling every row negative, and of calling all positive."""
        return np.stack([self.prices[1] * targets[:, 0], self.prices[0] * (1 - targets[:, 0])])

    def _paid(self, targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        if_negative, if_positive = self.blankets(targets)
        is_positive = decide(prediction, self.prices[0] / self.prices.sum())
        return np.asarray(np.where(is_positive, if_positive, if_negative))

    def _bounds(self, evidence: Evidence) -> tuple[float, float]:
        nested, middle = evidence.nested, evidence.middle
        step = partial(_score_step, middle, nested.se, nested.trials, evidence.critical)
        return min(middle + step(0), nested.value), max(middle + step(self.limits[1]), nested.value)

    def without_model(self, guesses: HeldOut, ordered: bool) -> float:
        return float(guesses.units.mean(self.blankets(guesses.targets)).min())

    def saving(self, held: HeldOut, critical: float) -> np.ndarray:
        """Over the cheaper blanket choice, with its bounds: the lesser of the two savings."""
        paid, found = self.loss(held.targets, held.prediction).mean(axis=0), []
        units = held.units
        for blanket, (lost, won) in zip(
            self.blankets(held.targets), (self.prices, self.prices[::-1]), strict=True
        ):
            value, se = float(units.mean(blanket - paid)), units.standard_error(blanket - paid)
            step = partial(_score_step, value, float(se), units.effective_rows, critical)
            found.append([value, value + step(-lost), value + step(won)])
        return np.asarray(np.min(found, axis=0))


def log_loss(targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """From probabilities, which any model gives. Fits use `softmax.log_loss`, from scores."""
    given = (all_classes(targets) * all_classes(prediction)).sum(axis=-1)
    return np.asarray(-np.log(np.maximum(given, LEAST_PROBABILITY)))


def weight_below(score: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the weight of the rows with a lower score, ties counting half."""
    order = np.argsort(score, axis=-1)
    ordered, mass = np.take_along_axis(score, order, -1), np.take_along_axis(weights, order, -1)
    through = mass.cumsum(axis=-1)
    first = np.diff(ordered, axis=-1, prepend=-np.inf) > 0
    below = np.maximum.accumulate(np.where(first, through - mass, 0), axis=-1)
    last = np.roll(first, -1, axis=-1)
    upto = np.minimum.accumulate(np.where(last, through, np.inf)[..., ::-1], axis=-1)[..., ::-1]
    midranks = np.empty(score.shape)
    np.put_along_axis(midranks, order, (below + upto) / 2, -1)
    return midranks


def ranks(probability: np.ndarray) -> np.ndarray:
    """Their order, as numbers from 0 to 1 that stay apart when a fold's number is added."""
    values, places = np.unique(probability, return_inverse=True)
    apart = np.diff(values, prepend=-np.inf) > TIED * np.minimum(values, 1 - values)
    return np.asarray(apart.cumsum()[places].reshape(probability.shape) / len(values))


class Auc(Metric):
    """With three or more labels, the mean over labels of one against the rest."""

    name, higher_is_better = "auc", True
    form = staticmethod(forms.ranking)
    needs_scores = needs_variation = by_class = True

    def value(
        self, targets: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        score = prediction.swapaxes(-1, -2)
        counts = np.broadcast_to(1.0 if weights is None else weights[..., None, :], score.shape)
        positive, negative = counts * targets.T, counts * (1 - targets.T)
        pairs = positive.sum(axis=-1) * negative.sum(axis=-1)
        wins = (positive * weight_below(score, negative)).sum(axis=-1)
        wins /= np.where(pairs, pairs, np.inf)
        labels = np.count_nonzero(pairs, axis=-1)
        return np.asarray(wins.sum(axis=-1) / np.where(labels, labels, np.nan))

    def no_information(self, held: HeldOut) -> float:
        return 0.5

    def estimate(self, held: HeldOut) -> Estimate:
        labels = np.flatnonzero(held.varies).tolist()
        if not labels:
            return Estimate(np.nan, np.zeros(held.units.count), len(held.targets))
        values, influences = zip(*(self._placements(held, k) for k in labels), strict=True)
        own, counts = held.targets[:, labels], held.units.counts
        scarcity = sum(counts**2 @ side / (counts @ side) ** 2 for side in (own, 1 - own))
        trials = len(labels) ** 2 / np.sum(scarcity)
        trials /= min(len(labels), 2)  # the labels' curves share their rows
        deviations = held.units.deviations(np.mean(influences, axis=0))
        return Estimate(float(np.mean(values)), deviations, trials)

    def _placements(self, held: HeldOut, label: int) -> tuple[float, np.ndarray]:
        """DeLong's AUC and influences, from pairs within a fold.

        Two folds' models differ, so pairs across them would drag the AUC down.
        """
        positive = np.broadcast_to(held.targets[:, label], held.fold.shape)
        score, units = ranks(held.prediction[..., label]), held.units
        for fold in (held.fold, np.zeros_like(held.fold)):  # pooled if no fold holds both labels
            wins, pairs = np.zeros((2, len(held.targets)))
            for sign, own in ((1, positive), (-1, 1 - positive)):
                rivals = (1 - own) * units.counts
                earlier = weight_below(4.0 * fold, rivals)
                size = np.stack([np.bincount(f, rivals[0])[f] for f in fold])
                midranks = weight_below(4.0 * fold + sign * score, rivals) - earlier + size / 2
                wins += (own * midranks).sum(axis=0)
                pairs += (own * size).sum(axis=0)
            if units.mean(pairs):
                break
        value = units.mean(wins) / units.mean(pairs)
        return float(value), (wins - value * pairs) / (units.mean(pairs) / 2)


class CalibrationSlope(Metric):
    """1 when the log odds have the right size, below 1 when they are too extreme.

    Three or more labels, each against the rest, share the slope but keep their own intercepts.
    Otherwise their base rates alone would look like skill.
    """

    name, higher_is_better, ideal = "calibration_slope", True, 1.0
    # A few rows separate too easily to have a slope.
    needs_scores = needs_variation = needs_many_rows = by_class = True

    def value(
        self, targets: np.ndarray, prediction: np.ndarray, weights: np.ndarray | None = None
    ) -> np.ndarray:
        score = np.ascontiguousarray(log_odds(prediction).mT)
        counts = 1.0 if weights is None else weights[..., None, :]
        return parallel_lines(score - score.mean(axis=-1, keepdims=True), targets.T, counts)[1]

    def no_information(self, held: HeldOut) -> float:
        return 0.0

    def without_model(self, guesses: HeldOut, ordered: bool) -> float:
        return np.nan

    def estimate(self, held: HeldOut) -> Estimate:
        repeats, rows, labels = held.prediction.shape
        score = log_odds(held.prediction).reshape(-1, labels).T
        score = score - score.mean(axis=1, keepdims=True)
        outcome, counts = np.tile(held.targets.T, repeats), np.tile(held.units.counts, repeats)
        intercepts, slope = parallel_lines(score, outcome, counts / repeats)
        p = expit(intercepts[:, None] + slope * score)
        variance = (p * (1 - p) + 1e-12) * counts
        centred = score - np.average(score, axis=1, weights=variance, keepdims=True)
        information = (variance * centred**2).sum() / repeats + RIDGE
        influence = (centred * (outcome - p)).reshape(-1, rows).sum(axis=0) / repeats * rows
        deviations = held.units.deviations(influence / information)
        return Estimate(float(slope), deviations, held.units.effective_rows, information**-0.5)

    def why_absent(self, held: HeldOut) -> str:
        if (why := super().why_absent(held)) or held.targets.shape[1] == 1:
            return why
        slope = self.estimate(held)
        if slope.value > 3 * slope.se or (
            slope.se < VAGUE_SLOPE and slope.value > -2 * VAGUE_SLOPE
        ):
            return ""
        return "vague_slope"
