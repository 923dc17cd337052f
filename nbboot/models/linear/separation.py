"""Targets that the terms separate, so that the likelihood has its peak at infinity.

The directions in which no row's fit gets worse form a cone (Albert and Anderson, 1984). A
coefficient has no bound on a side if some direction of the cone moves it that way.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy  # which loads `optimize` on first use
from scipy.linalg import qr
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtr, chdtri

from nbboot.models import logits
from nbboot.models.linear.least_squares import orthonormalise
from nbboot.models.linear.newton import TOLERANCE, Problem
from nbboot.stats.newton import LogLoss, Newton

# Among vectors of length 1, a product below this is rounding.
ZERO = 1e-8
# The search for a bound ends after these steps, or with one this small, whose square is its error.
MAX_STEPS, PRECISION = 40, 1e-4

# The loss of one fit, from how much each row counts.
Weighted = Callable[[np.ndarray], LogLoss]


def separates_alone(x: np.ndarray, y: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """For (row, column) `x` with NaN for gaps, two arrays of (class but the first, column).

    The first is 1 where a cut that splits no class has the class above it and the first class
    below, and -1 for the reverse. The second is the chance of such a cut with shuffled classes.
    """
    own = [x[y == label] for label in range(classes)]
    low = np.array([np.fmin.reduce(rows, initial=np.inf) for rows in own])
    high = np.array([np.fmax.reduce(rows, initial=-np.inf) for rows in own])
    sizes = np.array([(~np.isnan(rows)).sum(axis=0) for rows in own])
    side, chance = np.zeros(low[1:].shape, dtype=int), np.ones(low[1:].shape)
    for cut in (*high, *low):
        below, above = high <= cut, low >= cut
        is_clean = (below | above).all(axis=0) & (sizes[0] > 0) & (sizes[1:] > 0)
        found = is_clean * ((below[0] & above[1:]) * 1 - (above[0] & below[1:]))
        shares = [
            (sizes * ~other).sum(axis=0) / sizes.sum(axis=0).clip(1) for other in (above, below)
        ]
        by_chance = shares[0] ** (x < cut).sum(axis=0) * shares[1] ** (x > cut).sum(axis=0)
        better = (found != 0) & (by_chance < chance)
        side, chance = np.where(better, found, side), np.where(better, by_chance, chance)
    return side, chance


@dataclass(frozen=True, eq=False)
class Separation:
    """A fit without a penalty, in an orthonormal basis of its terms.

    start:   (parameter,) a point without slopes
    readers: (class but the first, term, parameter) what gives each coefficient
    rows:    (row,) those for which some wrong class can be ruled out
    span:    (direction, parameter) a basis of the cone's span
    walls:   (wall, direction) the cone is where none of these is negative
    """

    weighted: Weighted
    start: np.ndarray
    readers: np.ndarray
    rows: np.ndarray
    span: np.ndarray
    walls: np.ndarray

    @classmethod
    def find(cls, columns: np.ndarray, to_units: np.ndarray, y: np.ndarray, classes: int) -> Self:
        """`columns` is (term, row), and `to_units` takes their coefficients to the user's."""
        basis, root = orthonormalise(columns[None]), np.sqrt(len(y))
        kept = basis.q[0].any(axis=1)
        q, transform = root * basis.q[0, kept], root * basis.transform[0, kept] @ to_units
        scores = logits.class_scores(np.eye(classes - 1))
        row, wrong = np.nonzero(y[:, None] != np.arange(classes))
        walls = np.einsum("wl,cw->wlc", scores[y[row]] - scores[wrong], q[:, row])
        readers = np.einsum("kl,ct->ktlc", scores[1:] - scores[0], transform)
        targets = logits.indicators(y[None], classes)
        return cls.of(
            lambda counts: Problem(q[None], targets, counts[None]),
            np.zeros(walls[0].size),
            readers.reshape(classes - 1, len(columns), -1),
            (row, len(y)),
            walls.reshape(len(row), -1),
        )

    @classmethod
    def of(
        cls,
        weighted: Weighted,
        start: np.ndarray,
        readers: np.ndarray,
        owners: tuple[np.ndarray, int],
        walls: np.ndarray,
    ) -> Self:
        """From (wall, parameter) `walls`. `owners` has the row of each, and the number of rows."""
        walls, tied, (row, rows) = _unit(walls), np.ones(len(walls), dtype=bool), owners
        # Enough of an earlier direction keeps its rows right, so later ones may ignore them.
        while tied.any():
            margins = walls[tied] @ _project(walls[tied].sum(axis=0), walls[tied])
            if not (margins > ZERO).any():
                break
            tied[tied] = margins <= ZERO
        _, singular, vectors = np.linalg.svd(np.linalg.qr(walls[tied], mode="r"))
        span = vectors[(singular > ZERO * np.sqrt(rows)).sum() :]
        separated = np.isin(np.arange(rows), row[~tied])
        return cls(weighted, start, readers, separated, span, _unit(walls[~tied] @ span.T))

    @property
    def unbounded(self) -> np.ndarray:
        """(class but the first, term): whether the coefficient lacks a bound on either side."""
        return np.asarray(np.linalg.norm(_unit(self.readers) @ self.span.T, axis=-1) > 100 * ZERO)

    def chance(self, rarest: int) -> float:
        """That so many terms would separate random classes of these rows (Cover, 1965)."""
        rows = min(self.rows.sum(), 2 * rarest)
        terms = min(len(self.span), len(self.start) // len(self.readers), rows)
        return float(bdtr(terms - 1, rows - 1, 0.5))

    def open_side(self, output: int, term: int) -> int:
        """1 if the coefficient is unbounded only above, -1 if only below, and otherwise 0."""
        reader = _unit(self.span @ self.readers[output, term])
        up, down = (np.linalg.norm(_project(r, self.walls)) > 100 * ZERO for r in (reader, -reader))
        return int(up) - int(down)

    def bounds(self, sides: np.ndarray, counts: np.ndarray, confidence: float) -> np.ndarray:
        """The finite end for each coefficient whose `open_side` is in `sides`; otherwise NaN.

        It bounds the profile likelihood by a chi-squared cut with one more degree of freedom than
        the coefficient has directions to go in. For one proportion, that is the exact bound. The
        usual single degree of freedom is far too hopeful, since a perfect fit is overfitted.
        """
        problem = self.weighted(counts)
        least = _minimise(problem, self.start, 0 * self.start)[1]
        limits = least + chdtri(self._directions() + 1, 1 - confidence) / 2
        found = np.full(sides.shape, np.nan)
        for place in zip(*np.nonzero(sides), strict=True):
            reader = sides[place] * self.readers[place]
            largest = np.abs(reader).max()
            length = largest * np.linalg.norm(reader / largest)
            crossing = _crossing(problem, self.start, reader / length, limits[place])
            found[place] = sides[place] * length * crossing
        return found

    def _directions(self) -> np.ndarray:
        """(class but the first, term): the dimension of the parts of the cone that move it.

        The cone falls into parts where its walls do, as when two categories each lack a class.
        """
        basis = self.walls[qr(self.walls.T, mode="r", pivoting=True)[1][: len(self.span)]]
        inverse = np.linalg.pinv(basis)
        uses = (np.abs(self.walls @ inverse) > 100 * ZERO) * 1.0
        parts = connected_components(uses.T @ uses > 0, directed=False)[1]
        moves = np.abs(_unit(self.readers @ self.span.T) @ inverse) > 100 * ZERO
        return np.asarray((moves @ (parts[:, None] == parts)).sum(axis=-1))


def _unit(vectors: np.ndarray) -> np.ndarray:
    largest = np.abs(vectors).max(axis=-1, keepdims=True, initial=0)
    vectors = vectors / np.where(largest > 0, largest, 1)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1))


def _project(point: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """The nearest point of the cone: what is left when its polar cone's is taken off (Moreau)."""
    return np.asarray(
        point + scipy.optimize.nnls(walls.T, -point, maxiter=30 * sum(walls.shape))[0] @ walls
    )


def _crossing(problem: LogLoss, start: np.ndarray, reader: np.ndarray, limit: float) -> float:
    """The value of `reader` at which the profile loss, which falls as it grows, is `limit`.

    The profile is convex, and its slope is the loss's own along `reader`, so Newton's method
    finds that value. Where the profile is flat, the steps double.
    """
    value = 0.0
    for longest in 2.0 ** np.arange(MAX_STEPS):
        point, loss = _minimise(problem, start, reader)
        fall = max(-problem.derivatives(point[None])[0][0] @ reader, 1e-12)
        step = float(np.clip((loss - limit) / fall, -longest, longest))
        if abs(step) < PRECISION * (1 + abs(value)):
            return value + step
        starts = [point + step * reader, point * (value + step) / (value or 1)][: 1 + bool(value)]
        value, start = value + step, min(starts, key=lambda start: problem.loss(start[None])[0])
    return -np.inf


@dataclass(frozen=True, eq=False)
class _Profile:
    """Its Newton steps are at right angles to `fixed`, which has length 1 or 0."""

    problem: LogLoss
    fixed: np.ndarray

    def __getitem__(self, which: np.ndarray) -> Self:
        return self

    def loss(self, point: np.ndarray) -> np.ndarray:
        return self.problem.loss(point)

    def longest_move(self, point: np.ndarray, step: np.ndarray) -> np.ndarray:
        return self.problem.longest_move(point, step)

    def derivatives(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradient, hessian = self.problem.derivatives(point)
        held, identity = np.outer(self.fixed, self.fixed), np.eye(len(self.fixed))
        free = identity - held
        gradient = gradient @ free
        # Rows that are fitted with certainty have no curvature to limit the step.
        return gradient, free @ hessian @ free + held + 1e-4 * np.linalg.norm(gradient) * identity


def _minimise(problem: LogLoss, start: np.ndarray, fixed: np.ndarray) -> tuple[np.ndarray, float]:
    """The point with the least loss that is as far along `fixed` as `start` is, and that loss."""
    newton = Newton(_Profile(problem, fixed), start[None])
    newton.minimise(np.zeros(len(start)), TOLERANCE)
    return newton.point[0], float(problem.loss(newton.point)[0])
