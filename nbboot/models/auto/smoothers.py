"""The kinds that are penalised linear fits, so that their held-out scores have a closed form.

linear:   ridge or logistic regression, with the penalty that predicts best
additive: a smooth curve for each input, each as free as the evidence allows
kernel:   a Gaussian process that adds interactions to those curves
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.linalg import blas, cholesky, lapack

from nbboot.models.auto.preparation import Columns, ColumnValues, FitRows
from nbboot.stats.ridge import PrincipalAxes, left_out, with_ones
from nbboot.stats.softmax import log_loss, probabilities, scores_of

# Penalties a row, stiffest first. The last ones let exactly linear data be fitted exactly.
RIDGE_PENALTIES = np.append(np.geomspace(100, 1e-4, 19), [1e-6, 1e-9, 1e-13])
# The logistic path starts at this penalty a row, and divides it by the step while that pays.
FIRST_PENALTY, PENALTY_STEP, MOST_STEPS = 1.0, 4.0, 9
# The spread of a flag, against 1 for a number: about that of a standardised common level.
FLAG_SCALE = 1.5
# Each penalty starts from the fit for the one before, so few steps are needed.
DESCENT_STEPS = 15
# Only the largest axes are kept, so that the Hessians of all outputs hold this many numbers.
MOST_HESSIAN_CELLS = 1e6

# The waves of all curves together, and the least and the most for one curve.
ALL_WAVES, LEAST_WAVES, MOST_WAVES = 110, 3, 40
# A curve's waves past each of these numbers get a variance of their own.
BANDS = (6, 16)
# Each term belongs to one of these sorts; the bands of waves follow BENT.
ONE, STRAIGHT, LEVEL, BENT = range(4)
# Where the search starts: the variance of all terms of a sort together, over the noise's.
FIRST_VARIANCES = np.array([1e6, 1.0, 1.0, 0.3, 0.03, 0.01])
# A term's variance is pulled to that of its sort with the weight of this many parameters.
POOLING = 6.0
# This share of the terms may stand out without raising the variance of their sort.
STRONG = 0.2
# More updates fit the variances to the noise.
UPDATES = 4
# Variances stay under this many times the noise's, so that their system can be solved.
LARGEST_VARIANCE = 1e8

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
class Solution:
    """`coefficients` is (output, column), `held_out` (output, row) and `leverage` (row,)."""

    coefficients: np.ndarray
    held_out: np.ndarray
    leverage: np.ndarray


@dataclass(frozen=True, eq=False)
class Line:
    """`coefficients` is (output, column), the intercept first."""

    coefficients: np.ndarray

    def __call__(self, values: ColumnValues) -> np.ndarray:
        return np.asarray(self.coefficients @ with_ones(_stacked(values)))


def _stacked(values: ColumnValues) -> np.ndarray:
    return np.vstack([values.numbers, FLAG_SCALE * values.flags])


def principal_axes(values: ColumnValues, rows: FitRows, outputs: int) -> PrincipalAxes:
    most = int((MOST_HESSIAN_CELLS / outputs) ** 0.5)
    return PrincipalAxes.of(_stacked(values), rows.weights, most)


def fit_ridge(axes: PrincipalAxes, targets: np.ndarray, rows: FitRows) -> Solution:
    y, penalties = targets[0], len(rows) * RIDGE_PENALTIES
    path = axes.ridge(y, penalties)
    held_out = left_out(y, path.fitted, path.leverage)
    for block in rows.blocks if rows.units is not None else ():
        weights = rows.weights.copy()
        weights[block] = 0
        others = PrincipalAxes.of(axes.design[1:], weights)
        held_out[:, block] = others.ridge(y, penalties).fitted[:, block]
    losses = rows.mean(np.square(held_out - y))
    # Where the fit all but passes through the rows, rounding is all that is left of the residuals.
    losses[1:][path.leverage[1:].mean(axis=1) > 0.999] = np.inf
    best = losses.argmin()
    return Solution(path.coefficients[best, None], held_out[best, None], path.leverage[best])


def fit_logistic(axes: PrincipalAxes, targets: np.ndarray, rows: FitRows) -> Solution:
    """Held-out logits are one Newton step from the fit, a class at a time (approximate
    leave-one-out; Rad and Maleki, 2020)."""
    design, shares = axes.design, rows.mean(targets)
    coefficients = scores_of(shares) * np.eye(1, len(design))
    curvatures = np.outer(shares * (1 - shares), np.ones(len(rows)))
    grams = curvatures[:, :1, None] * np.diag(axes.squares)
    penalised = np.append(1e-9, np.ones(len(design) - 1))  # the intercept is as good as free
    found: list[tuple[float, Solution]] = []
    for step in range(MOST_STEPS):
        penalties = FIRST_PENALTY / PENALTY_STEP**step * len(rows) * penalised + 1e-6
        inverses = np.linalg.inv(grams + np.diag(penalties))
        coefficients = _descend(design, targets, rows.weights, penalties, coefficients, inverses)
        logits = coefficients @ design
        p = probabilities(logits)
        curvatures, residuals = p * (1 - p) * rows.weights, (p - targets) * rows.weights
        grams = np.stack([(part := design * root) @ part.T for root in np.sqrt(curvatures)])
        hessians = grams + np.diag(penalties)
        inverses = np.linalg.inv(hessians)
        variances = np.stack([(one @ design * design).sum(axis=0) for one in inverses])
        held_out = logits + variances * residuals / np.maximum(1 - variances * curvatures, 1e-3)
        for block in rows.blocks if rows.units is not None else ():
            part = design[:, block]
            rest = hessians - part * curvatures[:, None, block] @ part.T
            change = np.linalg.solve(rest, (residuals[:, block] @ part.T)[..., None])[..., 0]
            held_out[:, block] = logits[:, block] + change @ part
        loss = float(rows.mean(np.square(probabilities(held_out) - targets)).sum())
        leverage = (variances * curvatures).mean(axis=0)
        found.append((loss, Solution(coefficients @ axes.back, held_out, leverage)))
        if step and loss > 0.999 * found[-2][0]:
            break
    return min(found, key=lambda one: one[0])[1]


def _descend(
    design: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    penalties: np.ndarray,
    start: np.ndarray,
    preconditioner: np.ndarray,
) -> np.ndarray:
    """Conjugate gradients on the penalised log loss. `preconditioner` is roughly each output's
    inverse Hessian, which makes a few steps enough.

    It stops short of the optimum, and stored results are refitted by it: `stats.newton` would move
    their probabilities by up to 4% of their spread.
    """
    point, logits = start, start @ design
    objective = log_loss(logits, targets) @ weights + (point**2 @ penalties).sum() / 2
    direction, last_gradient, last_decrement = np.zeros_like(point), np.zeros_like(point), np.inf
    for _ in range(DESCENT_STEPS):
        p = probabilities(logits)
        gradient = (p - targets) * weights @ design.T + penalties * point
        preconditioned = (preconditioner @ gradient[..., None])[..., 0]
        decrement = np.vdot(preconditioned, gradient)
        if decrement < 1e-4 * objective:
            break
        polak_ribiere = np.vdot(preconditioned, gradient - last_gradient) / last_decrement
        direction = preconditioned + max(0, polak_ribiere) * direction
        moved, last_gradient, last_decrement = direction @ design, gradient, decrement
        curvature = ((p * moved**2).sum(axis=0) - (p * moved).sum(axis=0) ** 2) @ weights
        length = np.vdot(direction, gradient) / (curvature + (direction**2 @ penalties).sum())
        while True:
            trial, trial_logits = point - length * direction, logits - length * moved
            after = log_loss(trial_logits, targets) @ weights + (trial**2 @ penalties).sum() / 2
            if not after > objective + 1e-9:
                break
            length /= 2
        point, logits, objective = trial, trial_logits, after
    return point


@dataclass(frozen=True, eq=False)
class Basis:
    """A line, the line without skew, and sine waves for each number; a column for each flag.

    Waves that shrink with the square of their frequency are the prior of a smoothing spline.
    They hold no trend and stop at the edge of the data, so past it only the lines go on.
    """

    skewed: np.ndarray
    low: np.ndarray
    span: np.ndarray
    wave_column: np.ndarray
    wave_number: np.ndarray
    trend: np.ndarray
    mean: np.ndarray
    inputs: np.ndarray
    sorts: np.ndarray

    @classmethod
    def learn(cls, columns: Columns, values: ColumnValues, rows: FitRows) -> Self:
        ranked, skewed = np.sort(values.even, axis=1), columns.warp.skewed
        inner_values = (np.diff(ranked, axis=1) > 0).sum(axis=1) - 1
        most = np.clip(ALL_WAVES // max(1, (inner_values > 0).sum()), LEAST_WAVES, MOST_WAVES)
        column, number = np.nonzero(np.arange(min(most, len(rows) // 3)) < inner_values[:, None])
        skewed, low, span = (
            skewed[inner_values[skewed] > 0],
            ranked[:, :1],
            np.ptp(ranked, axis=1)[:, None],
        )
        even = values.even[column]
        waves = _waves((values.even - low) / span, column, number + 1)
        trend = (waves * even).mean(axis=1, keepdims=True)
        parts = [values.numbers, values.even[skewed], values.flags, waves - trend * even]
        numbers = columns.number_inputs
        inputs = np.concatenate([[-1], numbers, numbers[skewed], columns.flag_inputs])
        sorts = np.repeat([ONE, STRAIGHT, LEVEL], [1, len(numbers) + len(skewed), len(parts[2])])
        return cls(
            skewed,
            low,
            span,
            column,
            number + 1,
            trend,
            np.concatenate([[0], *(rows.mean(part) for part in parts)])[:, None],
            np.append(inputs, numbers[column]),
            np.append(sorts, BENT + np.searchsorted(BANDS, number + 1)),
        )

    @property
    def terms(self) -> np.ndarray:
        """For each column, the code of the term whose variance it shares."""
        alone = np.where(self.sorts == STRAIGHT, np.arange(len(self.sorts)), 0)
        keys = (alone * len(FIRST_VARIANCES) + self.sorts) * (self.inputs.max() + 2) + self.inputs
        return np.asarray(np.unique_inverse(keys).inverse_indices)

    def __call__(self, values: ColumnValues) -> np.ndarray:
        """(column, row)."""
        inside = values.even.clip(self.low, self.low + self.span)
        waves = _waves((inside - self.low) / self.span, self.wave_column, self.wave_number)
        waves -= self.trend * inside[self.wave_column]
        ones = np.ones(values.flags.shape[1])
        parts = [ones, values.numbers, values.even[self.skewed], values.flags, waves]
        return np.asarray(np.vstack(parts) - self.mean)


def _waves(places: np.ndarray, column: np.ndarray, number: np.ndarray) -> np.ndarray:
    """By the recurrence for sin(kx), which is far cheaper than a sine for each."""
    sines = np.zeros((number.max(initial=1) + 1, *places.shape))
    sines[1], twice_cosine = np.sin(np.pi * places), 2 * np.cos(np.pi * places)
    for k in range(2, len(sines)):
        sines[k] = twice_cosine * sines[k - 1] - sines[k - 2]
    # Each band starts at the same size, so that its variance means the same.
    first = np.array([0, *BANDS])[np.searchsorted(BANDS, number)] + 1
    return np.asarray(sines[number, column] * (3 * (first / number) ** 2)[:, None])


@dataclass(frozen=True, eq=False)
class Curves:
    basis: Basis
    coefficients: np.ndarray

    def __call__(self, values: ColumnValues) -> np.ndarray:
        return np.asarray(self.coefficients @ self.basis(values))


def fit_additive(
    basis: Basis, design: np.ndarray, targets: np.ndarray, rows: FitRows, correlation: float
) -> tuple[Solution, np.ndarray]:
    """The fit, and each column's prior variance over the noise's."""
    whitened = (rows.whiten(part, correlation) for part in (design, targets))
    variances = _variances(basis, rows.worth, *whitened)
    return solve(design, 1 / variances, targets, rows, correlation), variances


def _variances(basis: Basis, worth: float, design: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """MacKay's updates toward the largest marginal likelihood, pooled within each sort."""
    terms, (outputs, rows) = basis.terms, targets.shape
    sorts = np.zeros(terms.max() + 1, dtype=int)
    sorts[terms] = basis.sorts
    gram, moments = design @ design.T, design @ targets.T
    variances = FIRST_VARIANCES[sorts] / np.bincount(sorts)[sorts]
    members = [np.flatnonzero(sorts == sort) for sort in np.unique(sorts)]
    for _ in range(UPDATES):
        root = _inverse_root(_plus_diagonal(gram, 1 / variances[terms]))
        coefficients = root.T @ (root @ moments)
        used = (1 - np.einsum("ij,ij->j", root, root) / variances[terms]).clip(1e-12)
        rss = np.square(targets - coefficients.T @ design).sum()
        noise = max(rss / max(worth * rows - used.sum(), 1), 1e-14 * outputs)
        sizes = np.bincount(terms, np.square(coefficients).sum(axis=1)) / noise
        used = np.bincount(terms, used)
        usual = np.empty(len(sorts))
        for among in members:
            most = np.sort(sizes[among])[-1 - int(STRONG * len(among))]
            usual[among] = np.minimum(sizes[among], most).sum() / used[among].sum()
        variances = (sizes + POOLING * usual) / (used + POOLING)
        variances = np.where(sorts == ONE, FIRST_VARIANCES[ONE], variances)
        variances = variances.clip(1e-9, LARGEST_VARIANCE)
    return np.asarray(variances[terms])


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    """The lower triangle R for which R'R is the inverse of `matrix`, which is overwritten."""
    factor = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return np.asarray(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0])


def _plus_diagonal(matrix: np.ndarray, diagonal: np.ndarray | float) -> np.ndarray:
    total = matrix.copy()
    total.flat[:: len(total) + 1] += diagonal
    return total


def solve(
    design: np.ndarray,
    penalties: np.ndarray,
    targets: np.ndarray,
    rows: FitRows,
    correlation: float,
) -> Solution:
    """`design` is (column, row). A row is held out alone, or with its fold if rows have units.

    Each column has its own penalty, so there is no path for `stats.ridge` to share, and by
    eigenvalues in place of Cholesky's factor `validate` takes over twice as long for this kind.
    """
    whitened, whitened_targets = rows.whiten(design, correlation), rows.whiten(targets, correlation)
    gram, moments = _plus_diagonal(whitened @ whitened.T, penalties), whitened @ whitened_targets.T
    root = _inverse_root(gram.copy())
    coefficients = (root.T @ (root @ moments)).T
    spread = blas.dtrmm(1.0, root, whitened.T, side=1, lower=True, trans_a=True)
    leverage = np.einsum("ij,ij->i", spread, spread)
    held_out = left_out(targets, coefficients @ design, leverage)
    for block in rows.blocks if rows.units is not None else ():
        part = whitened[:, block]
        rest = np.linalg.solve(gram - part @ part.T, moments - part @ whitened_targets[:, block].T)
        held_out[:, block] = rest.T @ design[:, block]
    return Solution(coefficients, held_out, leverage)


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
            misfit = self.rows.worth * count / 2 * np.log(rss + 1e-300)
            evidence = misfit + np.log(np.diag(factor)[1:]).sum()
            return float(free * evidence + STEP_PRICE * np.abs(at).sum())

        best, before = (0, 0, 0), None
        while best != before:
            before = best
            for axis, way in ((1, 1), (1, -1), (0, 1), (0, -1), (2, -1), (2, 1)):
                while cost.cache_info().currsize < MOST_TRIALS:
                    trial = (*best[:axis], best[axis] + way, *best[axis + 1 :])
                    in_range = LOWEST[axis] <= trial[axis] <= HIGHEST[axis]
                    if not in_range or cost(trial) >= cost(best):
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
        root = _inverse_root(self._with_noise(covariance.T))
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
        root = _inverse_root(_plus_diagonal(bumps[:, :LANDMARKS], 1e-8))
        design = np.vstack([self.design, root @ bumps])
        penalties = 1 / np.append(variances, np.full(LANDMARKS, surface))
        found = solve(design, penalties, targets, self.rows, self.correlation)
        coefficients, heights = np.split(found.coefficients, [len(variances)], axis=1)
        return Solution(coefficients, found.held_out, found.leverage), heights @ root
