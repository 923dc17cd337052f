"""Equal class shares in every fold's training rows.

A fold that is rich in one class leaves fewer of it to train on, so a model that follows the shares
bets against the very rows that it is tested on. Leaving a few training rows out removes that.
"""

from dataclasses import dataclass

import numpy as np

# Training sets whose sizes differ by less than this share of the rows get the very same counts.
SIZE_STEP = 0.1
# A class that lies mostly in one fold still trains the others on this share of its rows.
LEAST_KEPT = 0.5
# A fit that is short of one class gives up rows of the others too, down to this share.
LEAST_SCALE = 0.25


@dataclass(frozen=True, eq=False)
class Quotas:
    """`order` (repeat, row) lists the rows class by class, shuffled; `most` is (fit, class)."""

    strata: np.ndarray
    order: np.ndarray
    most: np.ndarray

    @classmethod
    def equalise(
        cls, strata: np.ndarray, cells: np.ndarray, train: np.ndarray, rng: np.random.Generator
    ) -> "Quotas":
        """For the fits that train on the patterns `train` of each repeat's `cells`."""
        totals = np.bincount(strata)
        in_cells = np.zeros((len(cells), train.shape[1], len(totals)))
        np.add.at(in_cells, (np.arange(len(cells))[:, None], cells, strata), 1)
        counts = train @ in_cells
        sizes = counts.sum(axis=2, keepdims=True) / len(strata)
        smallest = sizes.min(axis=1, keepdims=True)
        even = (smallest + (sizes - smallest) // SIZE_STEP * SIZE_STEP) * totals
        most = np.maximum(even + (counts - even).min(axis=1, keepdims=True), LEAST_KEPT * even)
        most = _in_proportion(np.ceil(most - 1e-9), counts)
        pure = (np.count_nonzero(in_cells, axis=2) <= 1).all(axis=1)
        most[pure] = _in_exact_proportion(counts[pure].astype(int))
        order = np.stack([np.lexsort((rng.random(len(strata)), strata)) for _ in cells])
        return cls(strata, order, most.reshape(-1, len(totals)))

    def apply(self, rows: np.ndarray, fits: np.ndarray, repeats: np.ndarray) -> np.ndarray:
        """The (fit, row) booleans `rows`, less those past their class's quota."""
        order, label = self.order[repeats], np.sort(self.strata)
        ordered = np.take_along_axis(rows, order, axis=1)
        seen = ordered.cumsum(axis=1)
        in_class = seen - (seen - ordered)[:, np.searchsorted(label, label)]
        kept = np.empty_like(rows)
        np.put_along_axis(kept, order, ordered & (in_class <= self.most[fits][:, label]), axis=1)
        return kept


def _in_proportion(most: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(repeat, fit, class) quotas in which smaller fits have the shares of the largest."""
    full = np.maximum(most.max(axis=1, keepdims=True), 1)
    scale = np.where(counts > 0, np.minimum(most, counts) / full, 1).min(axis=2, keepdims=True)
    return np.asarray(np.maximum(np.rint(full * np.maximum(scale, LEAST_SCALE)), 1))


def _in_exact_proportion(counts: np.ndarray) -> np.ndarray:
    """Where each fold holds one class, the AUC ranks across fits, and sees the slightest tilt."""
    present = np.where(counts > 0, counts, counts.max(axis=1, keepdims=True, initial=1))
    least = present.min(axis=1, keepdims=True)
    unit = least // np.gcd.reduce(least, axis=2, keepdims=True)
    return np.asarray(unit * (present // unit).min(axis=2, keepdims=True))
