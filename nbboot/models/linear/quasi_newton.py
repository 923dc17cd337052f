"""Penalised logistic regression for a batch of resamples, by L-BFGS in single precision.

A resample's fit is near the fit to all rows, which gives it a start and a first guess at the
Hessian. Neither changes the optimum, and a step costs a gradient where Newton's costs a Hessian.
"""

from dataclasses import dataclass, fields

import numpy as np

from nbboot.models import logits

# It gives up after these steps, and one more for every two coefficients: by then it has spent what
# Newton's method needs to finish.
PATIENCE = 6
MEMORY = 8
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
    batch: LogisticBatch, alpha: float, start: np.ndarray, inverse: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The flattened coefficients, and which of them converged.

    `inverse` guesses the inverse Hessian, of all coefficients or of each logit's own.
    """
    search = _Search(batch, alpha, start, inverse)
    steepest = max(SLOPE_SHARE * alpha, SLOPE_A_ROW * batch.columns.shape[2])
    solution, converged = start.copy(), np.zeros(len(start), dtype=bool)
    active = np.arange(len(start))
    for step in range(PATIENCE + start.shape[1] // 2):
        move = search.direction(min(step, MEMORY))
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
        search.advance(move, step % MEMORY)
    left = ~converged[active]
    solution[active[left]] = search.point[left]
    return solution, converged


class _Search:
    """L-BFGS in compact form. `triangle` inverts R[i, j] = move i . change j, for i up to j.

    It never needs the objective, whose digits single precision would lose: the problem is convex,
    so the slope at a step's end tells whether it went too far.
    """

    def __init__(
        self, batch: LogisticBatch, alpha: float, start: np.ndarray, inverse: np.ndarray
    ) -> None:
        self.batch, self.alpha, self.inverse = batch, alpha, inverse
        count, size = start.shape
        self.point = start
        self.downhill, self.guided = self._slopes(start)
        self.moves, self.changes, self.guided_changes = np.zeros(
            (3, count, MEMORY, size), np.float32
        )
        self.triangle = np.zeros((count, MEMORY, MEMORY), np.float32)
        self.bends = np.zeros((count, 1, MEMORY), np.float32)
        self.scale, self.length = np.ones((2, count, 1), np.float32)

    def keep(self, which: np.ndarray) -> None:
        for name in vars(self).keys() - {"alpha", "inverse"}:
            setattr(self, name, getattr(self, name)[which])

    def _slopes(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        downhill = self.batch.downhill(point, self.alpha)
        guided = downhill.reshape(len(point), -1, len(self.inverse)) @ self.inverse
        return downhill, guided.reshape(point.shape)

    def direction(self, known: int) -> np.ndarray:
        if not known:
            return self.guided.copy()
        moves, triangle = self.moves[:, :known], self.triangle[:, :known, :known]
        first = self.downhill[:, None] @ moves.mT @ triangle.mT
        move = self.guided[:, None] - first @ self.guided_changes[:, :known]
        move *= self.scale[..., None]
        second = self.bends[..., :known] * first - move @ self.changes[:, :known].mT
        move += second @ triangle @ moves
        return np.asarray(move[:, 0])

    def advance(self, move: np.ndarray, slot: int) -> None:
        longest = np.abs(move).max(axis=1, keepdims=True)
        move *= self.length * LONGEST_MOVE / np.maximum(longest, LONGEST_MOVE)
        point = self.point + move
        downhill, guided = self._slopes(point)
        self._remember(slot, move, self.downhill - downhill, self.guided - guided)
        too_far = np.vecdot(move, downhill) < -OVERSHOOT * np.vecdot(move, self.downhill)
        self.length = np.where(too_far[:, None], self.length / 2, np.minimum(2 * self.length, 1))
        if too_far.any():
            point[too_far], downhill[too_far] = self.point[too_far], self.downhill[too_far]
            guided[too_far] = self.guided[too_far]
        self.point, self.downhill, self.guided = point, downhill, guided

    def _remember(
        self, slot: int, move: np.ndarray, change: np.ndarray, guided_change: np.ndarray
    ) -> None:
        """Overwrite the oldest pair. One whose bend is lost in rounding leaves its slot blank."""
        bend, square = np.vecdot(move, change), np.vecdot(change, guided_change)
        usable = (bend > 1e-12) & (square > 1e-12)
        share = 1 / np.where(usable, bend, np.inf)
        self.moves[:, slot], self.changes[:, slot] = move, change
        self.guided_changes[:, slot], self.bends[:, 0, slot] = guided_change, bend
        self.triangle[:, slot] = self.triangle[:, :, slot] = 0
        overlap = self.triangle @ (self.moves @ change[..., None])
        self.triangle[:, :, slot] = -overlap[..., 0] * share[:, None]
        self.triangle[:, slot, slot] = share
        np.divide(bend, square, out=self.scale[:, 0], where=usable)
