"""The linear kind: ridge or logistic regression, with the penalty that predicts best."""

from dataclasses import dataclass

import numpy as np

from nbboot.models.auto.columns import ColumnValues, FitRows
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
