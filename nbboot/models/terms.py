"""The terms of a polynomial in any number of inputs, lowest degree first."""

from collections import Counter
from collections.abc import Iterator
from math import comb
from typing import Any

import numpy as np

from nbboot.checks import limits
from nbboot.data.layout import Layout
from nbboot.errors import InputError

# Past the data, a tame polynomial goes on along its chord over this share of the range. Its
# tangent at the last row would be as wild as the polynomial itself.
CHORD = 0.1
# Rows that lie on the polynomial to within this share of their squares show that it is their law,
# provided that they outnumber its terms by a few. Such a fit needs no taming.
EXACT_SQUARES, SPARE_ROWS = 1e-12, 3

# The lowest and the highest value of each column.
Range = tuple[np.ndarray, np.ndarray]


def count_terms(layout: Layout, degree: int) -> int:
    """Terms up to this total degree.

    A term holds at most one level of each category input, and a derived column stands alone.
    """
    alone = int(layout.derived[layout.sources].sum())
    numeric = int((layout.numeric & ~layout.derived).sum())
    with_levels = [1]  # ways to pick 0, 1, 2, ... levels from distinct inputs
    for item, is_derived in zip(layout.inputs, layout.derived, strict=True):
        if item.categories is not None and not is_derived:
            size = len(item.categories)
            pairs = zip([*with_levels, 0], [0, *with_levels], strict=True)
            with_levels = [without + size * fewer for without, fewer in pairs][: degree + 1]
    terms = sum(ways * comb(numeric + degree - k, numeric) for k, ways in enumerate(with_levels))
    return terms + alone if degree else terms


def is_exact(x: np.ndarray, terms: Any, residual_squares: Any, total_squares: float) -> np.ndarray:
    """Whether the (row, column) rows lie on a polynomial of this many terms; one or several."""
    close = np.asarray(residual_squares <= EXACT_SQUARES * total_squares)
    return close & (len(np.unique(x, axis=0)) >= terms + SPARE_ROWS) if close.any() else close


def _monomials(layout: Layout, degree: int) -> Iterator[tuple[int, ...]]:
    """Each term as the one-hot columns that it multiplies, in graded lexicographic order."""
    sources, numeric = layout.sources.tolist(), layout.numeric.tolist()
    alone = layout.derived[sources].tolist()
    terms: list[tuple[int, ...]] = [()]
    yield ()
    for _ in range(degree):
        terms = [
            (*term, column)
            for term in terms
            for column in range(term[-1] if term else 0, len(sources))
            if not term or numeric[sources[column]] or sources[column] != sources[term[-1]]
            if not term or not (alone[column] or alone[term[-1]])
        ]
        yield from terms


class Terms:
    """Products of Legendre polynomials, which stay well conditioned where raw powers do not."""

    def __init__(self, layout: Layout, degree: int) -> None:
        count = max(count_terms(layout, degree), degree)
        if count > limits.MAX_POLYNOMIAL_TERMS:
            raise InputError(
                f"A polynomial of degree {degree} in these {(~layout.derived).sum()} inputs has "
                f"{count:,} terms; the limit is {limits.MAX_POLYNOMIAL_TERMS:,}. "
                "Lower the degree, give fewer inputs, or use Ridge."
            )
        self.degree = degree
        width = len(layout.sources)
        powers = [Counter(term) for term in _monomials(layout, degree)]
        self.degrees = np.array([term.total() for term in powers])
        # Places in a (power, column) table; place 0 holds ones and pads short products.
        self.factors = np.zeros((len(powers), max(1, *map(len, powers))), dtype=int)
        for row, term in zip(self.factors, powers, strict=True):
            row[: len(term)] = [power * width + column for column, power in term.items()]

    def __len__(self) -> int:
        return len(self.degrees)

    def evaluate(
        self, wide: np.ndarray, low: np.ndarray, high: np.ndarray, within: Range | None = None
    ) -> np.ndarray:
        """(..., term, row) from one-hot rows (..., row, column), with [low, high] as [-1, 1].

        Beyond the range `within`, whose ends broadcast against `wide`, each power goes on straight.
        """
        half = np.where(high > low, (high - low) / 2, np.inf)

        def scaled(values: np.ndarray) -> np.ndarray:
            return np.asarray((values - low[..., None, :]) / half[..., None, :] - 1).mT

        z = scaled(wide)
        table = np.empty((*z.shape[:-2], self.degree + 1, *z.shape[-2:]))
        by_power = np.moveaxis(table, -3, 0)
        _legendre(z, by_power)
        if within is not None and self.degree > 1:
            _straighten(by_power, z, *(np.broadcast_to(scaled(end), z.shape) for end in within))
        table = table.reshape(*z.shape[:-2], -1, z.shape[-1])
        values = table.take(self.factors[:, 0], axis=-2)
        for places in self.factors.T[1:]:
            values *= table.take(places, axis=-2)
        return np.asarray(values)


def _legendre(z: np.ndarray, by_power: np.ndarray) -> None:
    by_power[0] = 1
    by_power[1:2] = z
    for k in range(2, len(by_power)):
        by_power[k] = (2 - 1 / k) * z * by_power[k - 1] - (1 - 1 / k) * by_power[k - 2]


def _straighten(by_power: np.ndarray, z: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """Past an end, replace each power by the line through its values there and a little inside."""
    beyond = ((z < low) | (z > high)) & (high > low)
    z, low, high = z[beyond], low[beyond], high[beyond]
    edge = np.clip(z, low, high)
    inward = CHORD * np.where(z < low, high - low, low - high)
    ends = np.empty((len(by_power), 2, len(z)))
    _legendre(np.stack([edge, edge + inward]), ends)
    by_power[2:, beyond] = ends[2:, 0] + (ends[2:, 1] - ends[2:, 0]) * (z - edge) / inward
