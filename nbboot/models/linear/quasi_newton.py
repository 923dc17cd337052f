"""Penalised logistic regression for a batch of resamples, by L-BFGS in single precision.

A resample's fit is near the fit to all rows, which gives it a start and a first guess at the
Hessian. Neither changes the optimum, and a step costs a gradient where Newton's costs a Hessian.
By Newton's method alone, `validate` takes twice as long on 200 rows of 10 inputs, and more beyond.
"""

from dataclasses import dataclass, fields

import numpy as np

from nbboot.models import logits
from nbboot.models.lbfgs import InverseHessian

# It gives up after these steps, and one more for every two coefficients: by then it has spent what
# Newton's method needs to finish.
PATIENCE = 6
# The last step promises less than this many nats.
TOLERANCE = 1e-4
# The promise misleads where a resample is flatter than the guess, as when a rare category is left
# with one class. Only the penalty is sure to bend it, so each slope must be under this share of
# alpha too, or else be as small as single precision can tell, which grows with the rows.
SLOPE_SHARE, SLOPE_A_ROW = 0.01, 1e-7
# A step has gone too far if the slope at its end is uphill by this share of the slope at its start.
OVERSHOOT = 0.9
LONGEST_MOVE = 3.0
# A class this far behind has no chance. Further behind come subnormal numbers, which are slow.
LEAST_SCORE = -30.0
# Finished fits are dropped, which copies the rest, once no more than this share is still at work.
KEEP_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class LogisticBatch:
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

    def __getitem__(self, which: np.ndarray) -> "LogisticBatch":
        return LogisticBatch(*(getattr(self, field.name)[which] for field in fields(self)))

    def downhill(self, point: np.ndarray, alpha: float) -> np.ndarray:
        """Minus the objective's gradient at the flattened coefficients."""
        count, width, _ = self.columns.shape
        coefficients, outputs = point.reshape(count, -1, width), self.targets.shape[1]
        if outputs == 1:
            chance = -coefficients @ self.columns
            np.exp(chance.clip(LEAST_SCORE, -LEAST_SCORE, out=chance), out=chance)
            chance += 1
            np.divide(self.counts, chance, out=chance)
        else:
            contrasts = logits.contrasts(outputs, point.dtype)
            by_class = contrasts.T @ coefficients
            by_class[..., 0] += self.absent
            chance = by_class @ self.columns
            chance -= chance.max(axis=1, keepdims=True)
            np.exp(np.maximum(chance, LEAST_SCORE, out=chance), out=chance)
            chance *= self.counts / chance.sum(axis=1, keepdims=True)
        pull = np.subtract(self.targets, chance, out=chance) @ self.columns.mT
        pull = pull if outputs == 1 else contrasts @ pull
        return np.asarray(pull.reshape(count, -1) - alpha * self.penalty * point)


def minimise(
    batch: LogisticBatch, alpha: float, start: np.ndarray, preconditioner: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The flattened coefficients, and which of them converged.

    `preconditioner` guesses the inverse Hessian, of all coefficients or of each logit's own.
    """
    search = _Search(batch, alpha, start, preconditioner)
    steepest = max(SLOPE_SHARE * alpha, SLOPE_A_ROW * batch.columns.shape[2])
    solution, converged = start.copy(), np.zeros(len(start), dtype=bool)
    active = np.arange(len(start))
    for step in range(PATIENCE + start.shape[1] // 2):
        move = search.inverse.times(search.downhill, search.guided, step)
        promise = np.vecdot(move, search.downhill)
        is_level = np.abs(search.downhill).max(axis=1) < steepest
        done = (np.abs(promise) < TOLERANCE) & is_level & ~converged[active]
        if done.any():
            solution[active[done]] = search.point[done] + move[done]
            converged[active[done]] = True
            going = ~converged[active]
            if not going.any():
                break
            if going.mean() <= KEEP_SHARE:
                search.keep(going)
                active, move = active[going], move[going]
        search.advance(move)
    left = ~converged[active]
    solution[active[left]] = search.point[left]
    return solution, converged


class _Search:
    """It never needs the objective, whose digits single precision would lose: the problem is
    convex, so the slope at a step's end tells whether it went too far."""

    def __init__(
        self, batch: LogisticBatch, alpha: float, start: np.ndarray, preconditioner: np.ndarray
    ) -> None:
        self.batch, self.alpha, self.preconditioner = batch, alpha, preconditioner
        count, size = start.shape
        self.point = start
        self.downhill, self.guided = self._slopes(start)
        self.inverse = InverseHessian.start(np.ones(count, np.float32), size)
        self.length = np.ones((count, 1), np.float32)

    def keep(self, which: np.ndarray) -> None:
        for name in vars(self).keys() - {"alpha", "preconditioner"}:
            setattr(self, name, getattr(self, name)[which])

    def _slopes(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        downhill = self.batch.downhill(point, self.alpha)
        guided = downhill.reshape(len(point), -1, len(self.preconditioner)) @ self.preconditioner
        return downhill, guided.reshape(point.shape)

    def advance(self, move: np.ndarray) -> None:
        longest = np.abs(move).max(axis=1, keepdims=True)
        move *= self.length * LONGEST_MOVE / np.maximum(longest, LONGEST_MOVE)
        point = self.point + move
        downhill, guided = self._slopes(point)
        self.inverse.update(move, self.downhill - downhill, self.guided - guided)
        too_far = np.vecdot(move, downhill) < -OVERSHOOT * np.vecdot(move, self.downhill)
        self.length = np.where(too_far[:, None], self.length / 2, np.minimum(2 * self.length, 1))
        if too_far.any():
            point[too_far], downhill[too_far] = self.point[too_far], self.downhill[too_far]
            guided[too_far] = self.guided[too_far]
        self.point, self.downhill, self.guided = point, downhill, guided
