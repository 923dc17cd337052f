"""The kernel kind: a Gaussian process that adds interactions to the additive kind's curves."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.linalg import blas, cholesky

from nbboot.models.auto.additive import Basis, inverse_root, plus_diagonal, solve
from nbboot.models.auto.columns import Columns, ColumnValues, FitRows
from nbboot.models.auto.linear import Solution

# The marginal likelihood is searched on this many rows, as each trial costs their cube.
TUNING_ROWS = 250
# Past this many rows, the surface is pinned at fewer landmarks.
EXACT_ROWS, LANDMARKS = 1_000, 500
# The search starts from these, and multiplies each by a whole power of its step.
WIDTH, SURFACE, CURVES = 2.0, 1.0, 0.5
STEPS = (2.0, 3.0, 4.0)
# The range of those powers, and the most settings that one search tries.
LOWEST, HIGHEST = (-3, -4, -3), (3, 14, 1)
MOST_TRIALS = 30
# A step away from the start must gain this much log likelihood.
STEP_PRICE = 0.3
# Every input keeps this share of the mean importance, since trees miss some that matter.
LEAST_IMPORTANCE = 0.05
# An input is stretched by this power of its importance; a higher one trusts the trees too much.
IMPORTANCE_POWER = 0.5


@dataclass(frozen=True, eq=False)
class Space:
    """Where rows lie for the kernel: inside the data's range, stretched by importance."""

    low: np.ndarray
    high: np.ndarray
    stretch: np.ndarray

    @classmethod
    def learn(cls, columns: Columns, values: ColumnValues, gains: np.ndarray) -> Self:
        inputs = np.append(columns.number_inputs, columns.flag_inputs)
        shares = gains / (gains.sum() or 1) + LEAST_IMPORTANCE / len(np.unique(inputs))
        stretch = shares[inputs, None] ** IMPORTANCE_POWER
        spread = np.vstack([values.even, values.flags]).var(axis=1)
        stretch /= np.sqrt(spread @ stretch**2)
        return cls(values.even.min(axis=1)[:, None], values.even.max(axis=1)[:, None], stretch)

    def __call__(self, values: ColumnValues) -> np.ndarray:
        return np.asarray(
            np.vstack([values.even.clip(self.low, self.high), values.flags]) * self.stretch
        )


def matern(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The Matern 5/2 covariance of (column, row) points, for a width of the root of 5."""
    left = np.vstack([-2 * left, np.square(left).sum(axis=0), np.ones(left.shape[1])])
    right = np.vstack([right, np.ones(right.shape[1]), np.square(right).sum(axis=0)])
    result = np.empty((left.shape[1], right.shape[1]))
    step = max(1, 2**15 // right.shape[1])  # a block at a time stays in the cache
    for start in range(0, len(result), step):
        block = np.matmul(left[:, start : start + step].T, right, out=result[start : start + step])
        distance = np.sqrt(np.abs(block, out=block))
        block *= 1 / 3
        block += distance
        block += 1
        block *= np.exp(np.negative(distance, out=distance), out=distance)
    return result


@dataclass(frozen=True, eq=False)
class KernelFit:
    """Curves with `coefficients`, plus a bump of some `heights` at each of the `anchors`."""

    basis: Basis
    coefficients: np.ndarray
    space: Space
    zoom: float
    anchors: np.ndarray
    heights: np.ndarray

    def __call__(self, values: ColumnValues) -> np.ndarray:
        bumps = matern(self.zoom * self.space(values), self.anchors)
        return np.asarray(self.coefficients @ self.basis(values) + self.heights @ bumps.T)


@dataclass(frozen=True, eq=False)
class Process:
    """A Gaussian process whose curves have the (column, row) `design` and these `variances`."""

    basis: Basis
    design: np.ndarray
    variances: np.ndarray
    rows: FitRows
    correlation: float

    def fit(
        self, space: Space, values: ColumnValues, targets: np.ndarray
    ) -> tuple[KernelFit, Solution]:
        points = space(values)
        zoom, surface, curves = self._tune(points[:, :TUNING_ROWS], targets[:, :TUNING_ROWS])
        fit = self._exact if len(self.rows) <= EXACT_ROWS else self._at_landmarks
        solution, heights = fit(zoom * points, surface, curves * self.variances, targets)
        anchors = zoom * points[:, : heights.shape[1]]
        return KernelFit(self.basis, solution.coefficients, space, zoom, anchors, heights), solution

    def _with_noise(self, covariance: np.ndarray) -> np.ndarray:
        count, units = len(covariance), self.rows.units
        covariance.flat[:: count + 1] += 1 / self.rows.weights[:count]
        if units is not None:
            shared = self.correlation / (1 - self.correlation)
            covariance += shared * (units[:count, None] == units[:count])
        return covariance

    def _tune(self, points: np.ndarray, targets: np.ndarray) -> tuple[float, float, float]:
        """A search on a grid, one setting at a time. Variances are over that of the noise."""
        outputs, count = targets.shape
        scaled = self.design[:, :count] * np.sqrt(self.variances)[:, None]
        additive, free = scaled.T @ scaled, max(1, outputs - 1)

        def settings(at: tuple[int, ...]) -> tuple[float, float, float]:
            width, surface, curves = np.array([WIDTH, SURFACE, CURVES]) * np.power(STEPS, at)
            # A wider surface varies less across the data, so it must be taller to say as much.
            return 5**0.5 / width, surface * max(1, width / WIDTH) ** 2, curves

        @cache
        def bumps(zoom: float) -> np.ndarray:
            return matern(zoom * points, zoom * points)

        @cache
        def cost(at: tuple[int, ...]) -> float:
            zoom, surface, curves = settings(at)
            covariance = self._with_noise(surface * bumps(zoom) + curves * additive)
            factor = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
            rss = np.square(blas.dtrsm(1.0, factor, targets.T, lower=True)).sum()
            evidence = count / 2 * np.log(rss + 1e-300) + np.log(np.diag(factor)[1:]).sum()
            return float(free * evidence + STEP_PRICE * np.abs(at).sum())

        best, before = (0, 0, 0), None
        while best != before:
            before = best
            for axis, way in ((1, 1), (1, -1), (0, 1), (0, -1), (2, -1), (2, 1)):
                while cost.cache_info().currsize < MOST_TRIALS:
                    trial = (*best[:axis], best[axis] + way, *best[axis + 1 :])
                    if not LOWEST[axis] <= trial[axis] <= HIGHEST[axis] or cost(trial) >= cost(
                        best
                    ):
                        break
                    best = trial  # type: ignore[assignment]
        return settings(best)

    def _exact(
        self, points: np.ndarray, surface: float, variances: np.ndarray, targets: np.ndarray
    ) -> tuple[Solution, np.ndarray]:
        scaled, rows = self.design * np.sqrt(variances)[:, None], self.rows
        covariance = blas.dsyrk(
            1.0, scaled.T, surface, matern(points, points).T, lower=True, overwrite_c=True
        )
        root = inverse_root(self._with_noise(covariance.T))
        duals, precision = (targets @ root.T) @ root, np.einsum("ij,ij->j", root, root)
        held_out = targets - duals / precision
        for block in rows.blocks if rows.units is not None else ():
            part = root[:, block]
            residuals = np.linalg.solve(part.T @ part, duals[:, block].T).T
            held_out[:, block] = targets[:, block] - residuals
        leverage = (1 - precision / rows.weights).clip(0, 1)
        return Solution(duals @ self.design.T * variances, held_out, leverage), surface * duals

    def _at_landmarks(
        self, points: np.ndarray, surface: float, variances: np.ndarray, targets: np.ndarray
    ) -> tuple[Solution, np.ndarray]:
        """Nystrom's approximation; the rows are shuffled, so the first ones are a fair draw."""
        bumps = matern(points[:, :LANDMARKS], points)
        root = inverse_root(plus_diagonal(bumps[:, :LANDMARKS], 1e-8))
        design = np.vstack([self.design, root @ bumps])
        penalties = 1 / np.append(variances, np.full(LANDMARKS, surface))
        found = solve(design, penalties, targets, self.rows, self.correlation)
        coefficients, heights = np.split(found.coefficients, [len(variances)], axis=1)
        return Solution(coefficients, found.held_out, found.leverage), heights @ root
