"""The rule of five: what others are shown describes at least five people.

A person is a group where there are groups, and otherwise a row. A table of under five groups has no
figure about five, so there a figure must describe them all. Nor may the figures that are shown give
one about fewer people by subtraction.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from nbboot.stats.local_error import LEAST_ROWS, inner_range

# An input is a set of values, and not a scale, if common values hold this share of its rows.
MOSTLY_COMMON = 0.9


@dataclass(frozen=True, eq=False)
class People:
    """Each row's person, as a code from 0. With a `least` of 1, everything may be shown.

    A method's `rows` are booleans, and its `parts` give each row a code from 0, or -1 for none.
    """

    codes: np.ndarray
    least: int = LEAST_ROWS

    @classmethod
    def of(cls, groups: np.ndarray | None, rows: int, least: int = LEAST_ROWS) -> Self:
        return cls(np.arange(rows) if groups is None else groups.astype(int), least)

    def take(self, rows: np.ndarray) -> "People":
        return People(self.codes[rows], self.least)

    @cached_property
    def _needed(self) -> int:
        return min(self.least, _count(self.codes))

    def enough(self, rows: np.ndarray) -> bool:
        codes = self.codes[rows]
        return len(codes) >= self.least and _count(codes) >= self._needed

    def too_few(self, rows: np.ndarray) -> bool:
        """Some rows, but not enough."""
        return bool(rows.any()) and not self.enough(rows)

    def common(self, parts: np.ndarray, count: int = 0) -> np.ndarray:
        """Whether each part, of at least `count`, is enough."""
        size, span = max(count, parts.max(initial=-1) + 1) + 1, self.codes.max(initial=0) + 1
        people = np.bincount(np.unique((parts + 1) * span + self.codes) // span, minlength=size)
        rows = np.bincount(parts + 1, minlength=size)
        return np.asarray((rows >= self.least) & (people >= self._needed))[1:]

    def common_values(self, column: np.ndarray) -> np.ndarray:
        values, parts = np.unique(column, return_inverse=True)
        return np.asarray(values[self.common(parts) & ~np.isnan(values)])

    def small_classes(self, classes: np.ndarray) -> list[int]:
        """The classes that have members, but too few."""
        return list(map(int, np.setdiff1d(classes, self.common_values(classes))))

    def varies(self, column: np.ndarray) -> bool:
        """Whether enough people differ from any one value. If not, the column points at them."""
        values, sizes = np.unique(column[~np.isnan(column)], return_counts=True)
        # Of two values, the one with fewer rows can have the more people.
        usual = values[np.argsort(-sizes, kind="stable")[: LEAST_ROWS + 1]]
        return not any(self.too_few((column != value) & ~np.isnan(column)) for value in usual)

    def inner_range(self, column: np.ndarray) -> tuple[float, float]:
        """The range without the outermost few people."""
        known = np.flatnonzero(~np.isnan(column))
        order = known[np.argsort(column[known])]
        lowest, highest = (
            column[rows[np.unique(self.codes[rows], return_index=True)[1]]]
            for rows in (order, order[::-1])
        )
        return inner_range(lowest)[0], inner_range(highest)[1]

    def joined(self, parts: np.ndarray) -> np.ndarray:
        """Parts that lie in a line, with each that is too small joined to its neighbour."""
        runs, run = np.full(len(parts), -1), 0
        for part in np.unique(parts[parts >= 0]):
            runs[parts == part] = run
            run += self.enough(runs == run)
        return np.asarray(np.minimum(runs, run - 1))

    def pooled(self, parts: np.ndarray) -> np.ndarray:
        """Parts to show beside the whole. The rows of those that are too small get -1.

        The whole less the parts would describe these rows. So where they are too few even
        together, they are counted with the smallest part.
        """
        common = np.flatnonzero(self.common(parts))
        rest = ~np.isin(parts, common)
        if not len(common) or not self.too_few(rest):
            return np.where(rest, -1, parts)
        return np.where(rest, common[np.bincount(parts[~rest])[common].argmin()], parts)

    def told_apart(self, first: np.ndarray, second: np.ndarray) -> bool:
        """Whether some parts of `first`, which has few, less some of `second` leave too few people.

        Only the rows of a cell that is itself too small can be in such a difference.
        """
        first, second = (np.unique(parts, return_inverse=True)[1] for parts in (first, second))
        shape = first.max() + 1, second.max() + 1
        cells = np.ravel_multi_index((first, second), shape)
        sizes = np.bincount(cells, minlength=np.prod(shape)).reshape(shape) * 1.0
        sizes[self.common(cells, sizes.size).reshape(shape)] = np.inf
        for chosen in range(1, 2 ** (shape[0] - 1)):
            inside = (chosen >> np.arange(shape[0])) % 2 == 1
            within, without = sizes[inside].sum(axis=0), sizes[~inside].sum(axis=0)
            if np.isfinite(np.minimum(within, without)).all() and self.too_few(
                inside[first] != (within > without)[second]
            ):
                return True
        return False


def _count(codes: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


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


def averaging(stretch: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """(row, stretch) weights that give each stretch's mean, where rows have these `counts`."""
    member = stretch[:, None] == np.arange(stretch.max(initial=-1) + 1)
    member = member if counts is None else member * counts[:, None]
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
