"""How much of what a pilot leaves unexplained is shown to be noise, and not unfound pattern."""

import numpy as np
from scipy.special import chdtri

from nbboot.stats.units import Units

# Neighbours are sought for this many rows, among that many.
MOST_ASKED, MOST_SEARCHED = 200, 2_000
# With this ratio of the nearest row's squared distance to a random one's, anything may hide.
SPARSE = 0.08
# If the loss falls as slowly as rows ** -0.15, ten doublings' worth of the last one is to come.
DOUBLINGS = 10
# What neighbours have in common counts only past this many standard errors, beyond chance.
BEYOND_CHANCE = 2.5
# With fewer degrees of freedom than this, repeated inputs say next to nothing about the noise.
LEAST_SPARE = 5
# The lower bound on that noise is the lower end of its 95% interval.
TAIL = 0.025


def hidden_between_rows(
    x: np.ndarray, numeric: np.ndarray, misses: np.ndarray, units: Units, rng: np.random.Generator
) -> tuple[float, float]:
    """Two shares of the (row, output) `misses`: what could hide in the gaps between neighbouring
    rows, and what neighbours are seen to have in common."""
    rows = rng.permutation(len(x))[:MOST_SEARCHED]
    x, misses, unit, asked = x[rows], misses[rows], units.codes[rows], slice(MOST_ASKED)
    distance = _distances(x, numeric)
    typical = distance.mean()
    # A row of the same unit, or a copy, shares the noise too, and so tells nothing of it.
    copies = (distance == 0) & (misses[asked, None, 0] == misses[:, 0])
    distance[copies | (unit[asked, None] == unit)] = np.inf
    gaps = distance.min(axis=1)
    sparse = np.minimum(gaps, typical).mean() / typical / SPARSE if typical else 0.0
    # Among equally near rows each row takes a different one, the next after itself.
    nearest = distance == gaps[:, None]
    later = nearest & (np.arange(len(x)) > np.arange(len(gaps))[:, None])
    neighbour = np.where(later.any(axis=1), later.argmax(axis=1), nearest.argmax(axis=1))
    misses = misses / (np.abs(misses).max() or 1)
    products = (misses[asked] * misses[neighbour]).sum(axis=1)
    products /= np.square(misses[asked]).sum(axis=1).mean() or 1
    common = products.mean() - BEYOND_CHANCE * products.std() / np.sqrt(len(products))
    return float(min(sparse, 1)), float(np.clip(common, 0, 1))


def _distances(x: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """(asked row, row), squared, with each input counting alike. Numbers go by their ranks."""
    distance = np.zeros((min(len(x), MOST_ASKED), len(x)), dtype=np.float32)
    for column, is_number in zip(x.T, numeric, strict=True):
        _, codes, ties = np.unique(column, return_inverse=True, return_counts=True)
        if is_number:
            ranks = (ties.cumsum() - ties / 2)[codes].astype(np.float32)
            apart = np.square(ranks[:MOST_ASKED, None] - ranks)
        else:
            apart = (codes[:MOST_ASKED, None] != codes).astype(np.float32)
        distance += apart / (apart.mean() or 1)
    return distance


def hidden_past_curve(error: float, training_error: float, inputs: int, rows: float) -> float:
    """The share of a pilot's held-out `error` that its learning curve could still lose.

    Half the gap to the training error is what the last doubling of the rows gained. A fit that has
    found nothing has no gap either, so each input counts as at least three parameters to learn.
    """
    gained = max((1 - training_error / error) / 2 if error else 0, 3 * inputs / rows)
    return min(DOUBLINGS * gained, 1)


def repeat_noise(place: np.ndarray, y: np.ndarray) -> tuple[float, float] | None:
    """The variance among rows of one `place` (equal inputs), and a lower bound on it; None if such
    rows are few."""
    spare = len(y) - place.max() - 1
    if spare < LEAST_SPARE:
        return None
    means = np.bincount(place, y) / np.bincount(place)
    squares = float(((y - means[place]) ** 2).sum())
    return squares / spare, squares / float(chdtri(spare, TAIL))
