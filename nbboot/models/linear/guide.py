"""Penalised logistic regression for a batch of resamples, by L-BFGS in single precision.

A resample's fit is near the fit to all rows, which gives it a start and a first guess at the
Hessian. Neither changes the optimum, and a step costs a gradient where Newton's costs a Hessian.
By Newton's method alone, `validate` takes twice as long on 200 rows of 10 inputs, and more beyond.
"""

from dataclasses import dataclass, fields

import numpy as np

from nbboot.models import logits
from nbboot.models.fitter import slices
from nbboot.models.lbfgs import InverseHessian
from nbboot.models.linear.newton import Problem, penalty_path

# Past this many coefficients, a whole Hessian costs more to invert and apply than it saves.
MAX_WHOLE_HESSIAN = 400
# A resample's columns go back to the sample's units, in which the guide is known, by at most this
# factor. Past it a few rows set the sample's units, and those say little about the resample.
MAX_RESCALING = 3.0
ABSENT_SCORE = -1e4
# It gives up after these steps, and one more for every two coefficients: by then it has spent what
# Newton's method needs to finish.
PATIENCE = 6
# The last step promises less than this many nats.
TOLERANCE = 1e-4
# That misleads where a resample is flatter than the guess, as when a rare category is left with
# one class. Only the penalty's curvature is sure, so the gradient must be under this share of
# alpha too, or else be as small as single precision can tell, which grows with the rows.
GRADIENT_SHARE, GRADIENT_A_ROW = 0.01, 1e-7
# A step has gone too far if the slope at its end is uphill by this share of the slope at its start.
OVERSHOOT = 0.9
LONGEST_MOVE = 3.0
# A class this far behind has no chance. Further behind come subnormal numbers, which are slow.
LEAST_SCORE = -30.0
# Finished fits are dropped, which copies the rest, once no more than this share is still at work.
# Dropping them at every step takes a seventh longer on 300 rows.
KEEP_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Guide:
    """For each alpha: the flattened coefficients, and a guess at the inverse Hessian there."""

    alphas: np.ndarray
    path: np.ndarray
    inverses: list[np.ndarray]

    @classmethod
    def fit(cls, problem: Problem, alphas: np.ndarray) -> "Guide":
        """`problem` holds the one training set of all rows, with every class in it."""
        columns, outputs = problem.columns[0], problem.targets.shape[1]
        depth, slopes = max(1, outputs - 1), np.arange(len(columns)) > 0
        if depth * len(columns) <= MAX_WHOLE_HESSIAN:
            path = [fit for fit, _ in penalty_path(problem, alphas)]
            hessians = [problem.derivatives(fit)[1][0] for fit in path]
            inverses = list(map(_invert, hessians, map(problem.penalty, alphas)))
            return cls(alphas, np.reshape(path, (len(alphas), -1)), inverses)
        batch = _batch(problem, np.ones((1, len(columns))))
        path, inverses = [np.zeros((1, depth * len(columns)), np.float32)], []
        for alpha in alphas.tolist():
            # One Hessian for every logit, with each row's mean curvature at the last fit.
            probability = logits.probabilities(path[-1].reshape(depth, -1) @ columns)
            curvature = (probability * (1 - probability)).sum(axis=0) / depth
            inverses.append(_invert((columns * curvature) @ columns.T, alpha * slopes))
            path.append(_minimise(batch, alpha, path[-1], inverses[-1])[0])
        return cls(alphas, np.concatenate(path[1:], dtype=float), inverses)

    def follow(self, problem: Problem, spreads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(replicate, level, logit, column) coefficients, and which replicates converged.

        `spreads` (replicate, column) is each column's standard deviation over the sample's.
        """
        count, width, _ = problem.columns.shape
        units = spreads.clip(1 / MAX_RESCALING, MAX_RESCALING)
        batch, converged = _batch(problem, units), np.ones(count, dtype=bool)
        found = np.empty((count, *self.path.shape))
        offset = drift = earlier = np.zeros((count, self.path.shape[1]), np.float32)
        for level, own in enumerate(self.path.astype(np.float32)):
            # The distance from the guide changes smoothly with the penalty.
            pace = np.vecdot(drift, earlier) / np.maximum(np.vecdot(earlier, earlier), 1e-12)
            start = own + offset + pace.clip(0, 1)[:, None] * drift
            alpha = float(self.alphas[level])
            point, done = _minimise(batch, alpha, start, self.inverses[level])
            # Newton's method finishes the stragglers, unless they lack a class.
            left = np.flatnonzero(~done & ~batch.absent.any(axis=1))
            for fit in (left[some] for some in slices(len(left), 32 * point.shape[1] ** 2)):
                own_units = point[fit].reshape(len(fit), -1, width) * units[fit, None]
                exact, stopped = next(penalty_path(problem[fit], np.array([alpha]), own_units))
                point[fit] = (exact / units[fit, None]).reshape(len(fit), -1)
                done[fit] = not stopped
            offset, drift, earlier = point - own, point - own - offset, drift
            found[:, level] = point
            converged &= done
        return found.reshape(count, len(self.path), -1, width) * units[:, None, None], converged


def _invert(hessian: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    return np.linalg.inv(hessian + np.diag(np.maximum(penalty, 1e-3))).astype(np.float32)


@dataclass(frozen=True, eq=False)
class _Batch:
    """Training sets in single precision. Coefficients are (replicate, logit, column).

    columns: (replicate, column, row), the intercept first
    counts:  (replicate, 1, row)
    targets: (replicate, output, row) class indicators times the counts
    absent:  (replicate, output) far below zero for a class that the set lacks, and else zero
    penalty: (replicate, logit * column) the share of alpha that falls on each coefficient
    """

    columns: np.ndarray
    counts: np.ndarray
    targets: np.ndarray
    absent: np.ndarray
    penalty: np.ndarray

    def __getitem__(self, which: np.ndarray) -> "_Batch":
        return _Batch(*(getattr(self, field.name)[which] for field in fields(self)))

    def descent(self, point: np.ndarray, alpha: float) -> np.ndarray:
        """Minus the objective's gradient at the flattened coefficients."""
        count, width, _ = self.columns.shape
        coefficients, outputs = point.reshape(count, -1, width), self.targets.shape[1]
        if outputs == 1:
            probability = -coefficients @ self.columns
            np.exp(probability.clip(LEAST_SCORE, -LEAST_SCORE, out=probability), out=probability)
            probability += 1
            np.divide(self.counts, probability, out=probability)
        else:
            contrasts = logits.contrasts(outputs, point.dtype)
            by_class = contrasts.T @ coefficients
            by_class[..., 0] += self.absent
            probability = by_class @ self.columns
            probability -= probability.max(axis=1, keepdims=True)
            np.exp(np.maximum(probability, LEAST_SCORE, out=probability), out=probability)
            probability *= self.counts / probability.sum(axis=1, keepdims=True)
        descent = np.subtract(self.targets, probability, out=probability) @ self.columns.mT
        descent = descent if outputs == 1 else contrasts @ descent
        return np.asarray(descent.reshape(count, -1) - alpha * self.penalty * point)


def _batch(problem: Problem, units: np.ndarray) -> _Batch:
    counts = problem.counts[:, None].astype(np.float32)
    targets = np.multiply(problem.targets, counts, dtype=np.float32)
    penalty = np.square(units, dtype=np.float32)
    penalty[:, 0] = 0
    return _Batch(
        np.multiply(problem.columns, units[..., None], dtype=np.float32),
        counts,
        targets,
        np.where(targets.any(axis=2), 0, ABSENT_SCORE).astype(np.float32),
        np.tile(penalty, max(1, targets.shape[1] - 1)),
    )


def _minimise(
    batch: _Batch, alpha: float, start: np.ndarray, preconditioner: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The flattened coefficients, and which of them converged.

    `preconditioner` guesses the inverse Hessian, of all coefficients or of each logit's own.
    The objective, whose digits single precision would lose, is never needed: the problem is
    convex, so the slope at a step's end tells whether it went too far.
    """

    def evaluate(batch: _Batch, point: np.ndarray) -> np.ndarray:
        """The point, its descent, and that preconditioned."""
        descent = batch.descent(point, alpha)
        blocks = descent.reshape(len(point), -1, len(preconditioner))
        return np.array([point, descent, (blocks @ preconditioner).reshape(point.shape)])

    count, size = start.shape
    steepest = max(GRADIENT_SHARE * alpha, GRADIENT_A_ROW * batch.columns.shape[2])
    solution, active, now = start.copy(), np.arange(count), evaluate(batch, start)
    inverse = InverseHessian.start(np.ones(count, np.float32), size)
    length, converged = np.ones((count, 1), np.float32), np.zeros(count, dtype=bool)
    for step in range(PATIENCE + size // 2):
        point, descent, preconditioned = now
        move = inverse.times(descent, preconditioned, step)
        is_flat = np.abs(descent).max(axis=1) < steepest
        done = (np.abs(np.vecdot(move, descent)) < TOLERANCE) & is_flat & ~converged[active]
        if done.any():
            solution[active[done]], converged[active[done]] = point[done] + move[done], True
            if not len(left := np.flatnonzero(~converged[active])):
                return solution, converged
            if len(left) <= KEEP_SHARE * len(active):
                active, batch, inverse = active[left], batch[left], inverse[left]
                now, move, length = now[:, left], move[left], length[left]
        longest = np.abs(move).max(axis=1, keepdims=True)
        move *= length * LONGEST_MOVE / np.maximum(longest, LONGEST_MOVE)
        trial = evaluate(batch, now[0] + move)
        inverse.update(move, now[1] - trial[1], now[2] - trial[2])
        too_far = (np.vecdot(move, trial[1]) < -OVERSHOOT * np.vecdot(move, now[1]))[:, None]
        length = np.where(too_far, length / 2, np.minimum(2 * length, 1))
        now = np.where(too_far, now, trial) if too_far.any() else trial
    solution[active] = np.where(converged[active, None], solution[active], now[0])
    return solution, converged
