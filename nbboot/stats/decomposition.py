"""Losses and decisions, and their bias, variance and noise in a cube of predictions."""

import numpy as np

from nbboot.stats.units import length

# Refits at the observed inputs lack the variance that new inputs bring, which may be as much again.
NEW_INPUTS = 2
# A rate of 0 has no logarithm, so it is taken as this.
LEAST_RATE = 1e-14
# Refits are read this many numbers at a time, so that each further pass finds them in the cache.
CACHED_NUMBERS = 2**16


def squared_loss(targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """Squared error, or the Brier score, summed over the last axis (the outputs)."""
    miss = prediction - targets
    return np.asarray(np.square(miss[..., 0]) if miss.shape[-1] == 1 else (miss**2).sum(axis=-1))


def all_classes(probability: np.ndarray) -> np.ndarray:
    """One probability a label, where two labels come as the positive one's alone."""
    if probability.shape[-1] > 1:
        return probability
    return np.concatenate([1 - probability, probability], axis=-1)


def decide(probability: np.ndarray, threshold: float) -> np.ndarray:
    """The predicted label's position: by `threshold` for two labels, otherwise the likeliest."""
    if probability.shape[-1] > 1:
        return np.asarray(probability.argmax(axis=-1))
    return (probability[..., 0] > threshold).astype(np.int8)


def _in_cache(refits: np.ndarray) -> list[slice]:
    step = max(1, CACHED_NUMBERS // refits[0].size)
    return [slice(start, start + step) for start in range(0, len(refits), step)]


class Moments:
    """The mean and variance over replicates, a chunk at a time, leaving out failed fits."""

    def __init__(self) -> None:
        self.count = self.total = self.squares = self.origin = np.zeros(())

    def add(self, prediction: np.ndarray) -> None:
        """`prediction` is (replicate, level, point, output)."""
        if not self.origin.ndim:  # sums around one of the fits lose no digits
            self.origin = np.nan_to_num(prediction[0])
        failed = np.isnan(prediction[:, :, 0, 0])
        self.count = self.count + (~failed).sum(axis=0)[:, None, None]
        for block in _in_cache(prediction):
            shifted = prediction[block] - self.origin
            shifted[failed[block]] = 0
            self.total = self.total + shifted.sum(axis=0)
            self.squares = self.squares + np.einsum("i...,i...->...", shifted, shifted)

    def losses(self, truth: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The loss of the mean refit against the truth, and of the refits against their mean."""
        shift = self.total / count
        spread = np.maximum(self.squares / count - shift**2, 0).sum(axis=-1)
        return squared_loss(truth, self.origin + shift), spread

    def split(
        self, truth: np.ndarray, weights: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Squared bias and variance, each (level, point), adding up to the refits' mean loss.

        The mean of B refits strays by chance, which adds variance / B to its squared distance from
        the truth. That goes back to the variance. A point's estimate can then fall below zero, so
        each level's mean by `weights`, if above zero, is shared among the points where it is.
        """
        count = np.where(self.count > 0, self.count, np.nan)
        distance, spread = self.losses(truth, count)
        chance = spread / np.maximum(count[..., 0] - 1, 1)
        unbiased = distance - chance
        positive = np.maximum(unbiased, 0)
        whole, kept = ((part * weights).sum(axis=1, keepdims=True) for part in (unbiased, positive))
        return positive * (np.maximum(whole, 0) / np.where(kept > 0, kept, 1)), spread + chance


class RateMoments(Moments):
    """For the Poisson deviance at an exposure of 1, which splits around the geometric mean of the
    rates. They come as twice their roots."""

    def add(self, prediction: np.ndarray) -> None:
        rate = np.maximum(prediction**2 / 4, LEAST_RATE)
        super().add(np.concatenate([rate, np.log(rate)], axis=-1))

    def losses(self, truth: np.ndarray, count: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, log = np.moveaxis(self.origin + self.total / count, -1, 0)
        true, centre = np.maximum(truth[..., 0] ** 2 / 4, LEAST_RATE), np.exp(log)
        return 2 * (true * (np.log(true) - log) - true + centre), 2 * np.maximum(mean - centre, 0)


def monte_carlo_errors(prediction: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The standard errors of the mean squared bias and the mean variance that come of having only
    these (replicate, point, output) refits."""
    failed = np.isnan(prediction[:, 0, 0])
    refits = prediction[~failed] if failed.any() else prediction
    count, points = refits.shape[:2]
    if count < 2:
        return np.full(2, np.nan)
    mean = refits.mean(axis=0)
    bias, projections, spreads = (mean - truth).ravel(), np.empty(count), np.empty(count)
    for block in _in_cache(refits):
        apart = (refits[block] - mean).reshape(-1, mean.size)
        projections[block], spreads[block] = apart @ bias, np.vecdot(apart, apart)
    errors = length(np.array([2 * projections, spreads - spreads.mean()])) / (count - 1)
    # Where the mean refit lands on the truth by luck, the correction itself is still in doubt.
    return np.asarray(np.maximum(errors, [spreads.mean() / (count - 1), 0]) / points)


def zero_one_terms(
    prediction: np.ndarray, truth: np.ndarray, threshold: float, weights: np.ndarray | None = None
) -> np.ndarray:
    """Domingos's bias, signed variance and noise, and their sum, averaged over points.

    `prediction` is (replicate, point, output) and `truth` the true probabilities.
    """
    prediction = prediction[~np.isnan(prediction[:, 0, 0])]
    if not len(prediction):
        return np.full(4, np.nan)
    chance = all_classes(truth)
    decided = decide(prediction, threshold)
    votes = np.stack([(decided == label).mean(axis=0) for label in range(chance.shape[1])], axis=1)
    of_usual = chance[np.arange(len(chance)), votes.argmax(axis=1)]
    each = chance.max(axis=1), of_usual, (votes * chance).sum(axis=1)
    best, usual, right = np.average(each, axis=1, weights=weights)
    return np.array([best - usual, usual - right, 1 - best, 1 - right])


def share_ranges(parts: np.ndarray, margin: float, doubt: float, hidden: float) -> np.ndarray:
    """(part, bound) for the shares of bias2, variance and noise.

    The noise is known to a factor of exp(`margin`), and so is the variance, which scales with it.
    `doubt` is the pilot's own error, which passes for bias. The share `hidden` of the noise may be
    bias.
    """
    bias2, variance, noise = parts
    sides = np.array([-1, 1])
    factor = np.exp(margin * sides)
    of_all = _share(variance * factor * [1, NEW_INPUTS], bias2 + noise)
    # The bias is a distance to the pilot, which strays as a mean of the noise does.
    distance = np.maximum(np.sqrt(bias2) + sides * margin * np.sqrt(noise / 2), 0)
    of_rest = _share(np.maximum(distance**2 - [doubt, 0], 0), noise)
    of_rest[1] += hidden * (1 - of_rest[1])
    rest = 1 - of_all[::-1]
    return np.array([rest * of_rest, of_all, rest * (1 - of_rest[::-1])])


def _share(part: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.asarray(part / np.where(part > 0, part + others, 1))
