"""Cut an input into stretches of at least five people. Whatever a page draws along it is a mean
over such a stretch, so that neither a position nor a height is one person's."""

import numpy as np

from nbboot.results.people import People
from nbboot.stats.local_error import LEAST_ROWS

# An input is a set of values, and not a scale, if common values hold this share of its rows.
MOSTLY_COMMON = 0.9


def stretches(column: np.ndarray, numeric: bool, most: int, size: int = LEAST_ROWS) -> np.ndarray:
    """Each row's stretch, from 0 in the input's order. Equal values stay together.

    It is -1 for an empty cell, a rare category or value, and a row far beyond the others.
    """
    stretch, rows = np.full(len(column), -1), np.flatnonzero(~np.isnan(column))
    values, codes, sizes = np.unique(column[rows], return_inverse=True, return_counts=True)
    kept = sizes >= LEAST_ROWS
    if not numeric:
        kept[np.argsort(-sizes, kind="stable")[most:]] = False
        stretch[rows] = np.where(kept, np.cumsum(kept) - 1, -1)[codes]
    elif len(rows) >= LEAST_ROWS:
        if kept.sum() < 2 or sizes[kept].sum() < MOSTLY_COMMON * len(rows):
            kept = values == values.clip(*fences(column[rows], 0.25))
        of_value = np.full(len(values), -1)
        of_value[kept] = _runs(sizes[kept], size, most)
        stretch[rows] = of_value[codes]
    return stretch


def of_people(stretch: np.ndarray, column: np.ndarray, numeric: bool, people: People) -> np.ndarray:
    """Stretches of rows as stretches of people, which differ only where there are groups."""
    inside = stretch >= 0
    if not numeric:
        kept = people.common(stretch)
        return np.asarray(np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[stretch])
    if inside.any():
        low, high = fences(column, 1.0, people)
        far = np.unique(stretch[(column < low) | (column > high)])
        inside &= ~np.isin(stretch, np.setdiff1d(far, np.flatnonzero(people.common(stretch))))
    return people.joined(np.where(inside, stretch, -1))


def _runs(sizes: np.ndarray, least: int, most: int) -> np.ndarray:
    """Each value's run, where a run ends once it has `least` rows and a fair share of the rest."""
    reached, run = np.cumsum(sizes), np.zeros(len(sizes), dtype=int)
    if len(sizes) <= most and (sizes >= least).all():
        return np.arange(len(sizes))
    done = 0
    for left in range(most, 1, -1):
        rest = reached[-1] - done
        end = np.searchsorted(reached, done + max(least, rest // min(left, rest // least or 1)))
        if end >= len(sizes) or reached[-1] - reached[end] < least:
            break
        run[end + 1 :] += 1
        done = reached[end]
    return run if reached[-1] >= LEAST_ROWS else run - 1


def averaging(stretch: np.ndarray) -> np.ndarray:
    """(row, stretch) weights that give each stretch's mean."""
    member = stretch[:, None] == np.arange(stretch.max(initial=-1) + 1)
    return np.asarray(member / member.sum(axis=0))


def fences(values: np.ndarray, room: float, people: People | None = None) -> tuple[float, float]:
    """The inner range, widened on each side by `room` times its length."""
    low, high = (people or People.of(None, len(values))).inner_range(values)
    return low - room * (high - low), high + room * (high - low)


def held_in(
    predictions: np.ndarray,
    y: np.ndarray,
    limits: tuple[float, float],
    people: People | None = None,
) -> np.ndarray:
    """Predictions kept from following a lone target far from the rest, which a mean of five would
    still betray. Those with `limits` of their own have no such targets."""
    return predictions if np.isfinite(limits).all() else predictions.clip(*fences(y, 1.0, people))
