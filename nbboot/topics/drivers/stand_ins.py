"""Which inputs carry the same information, judged without the target."""

import numpy as np
import pandas as pd

from nbboot.topics.stretches import stretches

# From this association on, either input can do the other's work, and they are removed together.
STANDS_IN = 0.9
# From this one on, a model can lean on either for half of what it gets from them.
OVERLAPS = 0.7
# An association must lie this many standard errors from none, since many pairs are looked at.
BEYOND_CHANCE = 3.5
MOST_CATEGORIES = 30


def associations(x: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """(input, input), from 0 to 1: the size of a rank correlation, or with a category the root of
    the share of variation that it explains. Of two categories, each must explain the other."""
    ranks = pd.DataFrame(np.where(numeric, x, np.nan)).rank()
    known = (~np.isnan(x)).astype(float)
    has_gaps = not known.all()
    with np.errstate(all="ignore"):
        found = ranks.corr() if has_gaps else np.corrcoef(ranks.to_numpy().T).reshape(len(x.T), -1)
    found = np.abs(np.nan_to_num(np.asarray(found)))
    columns = [
        ranks[[place]].to_numpy() if is_number else _flags(x[:, place])
        for place, is_number in enumerate(numeric)
    ]
    if not numeric.all():
        explained = np.ones_like(found)
        for place in np.flatnonzero(~numeric):
            explained[place] = [_explained(columns[place], other) for other in columns]
        found = np.where(numeric & numeric[:, None], found, np.minimum(explained, explained.T))
    beyond_chance = np.arctanh(found.clip(max=1 - 1e-12)) * np.sqrt((known.T @ known - 3).clip(0))
    return np.where(beyond_chance > BEYOND_CHANCE, found, 0)


def _flags(column: np.ndarray) -> np.ndarray:
    """(row, common category); NaN where the cell is empty."""
    code = stretches(column, False, MOST_CATEGORIES)
    return np.where(np.isnan(column)[:, None], np.nan, code[:, None] == np.arange(code.max() + 1))


def _explained(flags: np.ndarray, other: np.ndarray) -> float:
    rows = ~(np.isnan(flags).any(axis=1) | np.isnan(other).any(axis=1))
    flags, other = flags[rows], other[rows]
    spare = len(other) - flags.shape[1]
    if spare < 1 or not other.size or not np.ptp(other, axis=0).any():
        return 0.0
    other = other - other.mean(axis=0)
    between = (np.square(flags.T @ other).sum(axis=1) / flags.sum(axis=0).clip(1)).sum()
    left = (1 - between / np.square(other).sum()) * (len(other) - 1) / spare
    return float(np.sqrt(np.clip(1 - left, 0, 1)))


def sets_of(association: np.ndarray) -> list[np.ndarray]:
    """The inputs in sets. Each is close to the first of its set, so that no chain forms."""
    free, sets = np.ones(len(association), dtype=bool), []
    for first in range(len(association)):
        if free[first]:
            close = free & (association[first] >= STANDS_IN)
            close[first] = True
            sets.append(np.flatnonzero(close))
            free &= ~close
    return sets
