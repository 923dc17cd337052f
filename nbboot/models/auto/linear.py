"""The linear kind: ridge or logistic regression, with the penalty that predicts best."""

from dataclasses import dataclass

import numpy as np

from nbboot.models.auto.columns import ColumnValues
from nbboot.models.auto.rows import FitRows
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
# Only the largest axes are kept, so that the curvatures of all outputs hold this many numbers.
MOST_CURVATURES = 1e6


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
    return PrincipalAxes.of(_stacked(values), rows.weights, int((MOST_CURVATURES / outputs) ** 0.5))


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
    bends = np.outer(shares * (1 - shares), np.ones(len(rows)))
    grams = bends[:, :1, None] * np.diag(axes.squares)
    penalised = np.append(1e-9, np.ones(len(design) - 1))  # the intercept is as good as free
    found: list[tuple[float, Solution]] = []
    for step in range(MOST_STEPS):
        penalties = FIRST_PENALTY / PENALTY_STEP**step * len(rows) * penalised + 1e-6
        guide = np.linalg.inv(grams + np.diag(penalties))
        coefficients = _descend(design, targets, rows.weights, penalties, coefficients, guide)
        logits = coefficients @ design
        p = probabilities(logits)
        bends, misses = p * (1 - p) * rows.weights, (p - targets) * rows.weights
        grams = np.stack([(part := design * np.sqrt(bend)) @ part.T for bend in bends])
        curves = grams + np.diag(penalties)
        reach = np.stack([(one @ design * design).sum(axis=0) for one in np.linalg.inv(curves)])
        held_out = logits + reach * misses / np.maximum(1 - reach * bends, 1e-3)
        for block in rows.blocks if rows.units is not None else ():
            part = design[:, block]
            rest = curves - part * bends[:, None, block] @ part.T
            change = np.linalg.solve(rest, (misses[:, block] @ part.T)[..., None])[..., 0]
            held_out[:, block] = logits[:, block] + change @ part
        loss = float(rows.mean(np.square(probabilities(held_out) - targets)).sum())
        leverage = (reach * bends).mean(axis=0)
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
    guide: np.ndarray,
) -> np.ndarray:
    """Conjugate gradients on the penalised log loss. `guide` is roughly each output's inverse
    Hessian, which makes a few steps enough.

    It stops short of the optimum, and stored results are refitted by it: `stats.newton` would move
    their probabilities by up to 4% of their spread.
    """
    at, logits = start, start @ design
    now = log_loss(logits, targets) @ weights + (at**2 @ penalties).sum() / 2
    direction, last_slope, last_size = np.zeros_like(at), np.zeros_like(at), np.inf
    for _ in range(DESCENT_STEPS):
        p = probabilities(logits)
        slope = (p - targets) * weights @ design.T + penalties * at
        guided = (guide @ slope[..., None])[..., 0]
        size = np.vdot(guided, slope)
        if size < 1e-4 * now:
            break
        direction = guided + max(0, np.vdot(guided, slope - last_slope) / last_size) * direction
        moved, last_slope, last_size = direction @ design, slope, size
        bend = ((p * moved**2).sum(axis=0) - (p * moved).sum(axis=0) ** 2) @ weights
        length = np.vdot(direction, slope) / (bend + (direction**2 @ penalties).sum())
        while True:
            trial, trial_logits = at - length * direction, logits - length * moved
            after = log_loss(trial_logits, targets) @ weights + (trial**2 @ penalties).sum() / 2
            if not after > now + 1e-9:
                break
            length /= 2
        at, logits, now = trial, trial_logits, after
    return at
