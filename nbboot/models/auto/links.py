"""From a classifier's scores to probabilities.

Scores and targets are (output, row). Two classes have one output, and more have one each.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nbboot.models.auto.rows import FitRows
from nbboot.stats.softmax import log_loss, probabilities, scores_of

# The weight, in rows' worth of evidence, of the belief that scores need no recalibration.
SLOPE_PRIOR = 2.0
# No direction is taken to separate the classes better than this, as a squared correlation.
MOST_SEPARATION = 0.98
# Calibration stops once it has settled, or after this many steps.
NEWTON_STEPS = 12


@dataclass(frozen=True, eq=False)
class Odds:
    """Probabilities whose logits are `matrix @ scores + offset`."""

    matrix: np.ndarray
    offset: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return probabilities(self.matrix @ scores + self.offset)

    @classmethod
    def plain(cls, outputs: int) -> Self:
        return cls(np.eye(outputs), np.zeros((outputs, 1)))

    @classmethod
    def discriminant(cls, held_out: np.ndarray, targets: np.ndarray, rows: FitRows) -> Self:
        """For least-squares fits to centred 0/1 targets: the rule of discriminant analysis, in
        which a class that lies between two others is not masked by them."""
        shares = rows.mean(targets)
        two = len(shares) == 1
        root = np.sqrt(shares * (1 - shares) if two else shares)[:, None]
        explained = (targets - shares[:, None]) / root * rows.weights @ (held_out / root).T
        values, vectors = np.linalg.eigh((explained + explained.T) / (2 * len(rows)))
        stretch = vectors / (1 - values.clip(0, MOST_SEPARATION)) @ vectors.T
        distance = (np.diag(stretch) - 1) * (1 - 2 * shares if two else 1) / root[:, 0] ** 2
        return cls(stretch / root / root.T, scores_of(shares) - distance[:, None] / 2)

    def calibrated(self, held_out: np.ndarray, targets: np.ndarray, rows: FitRows) -> Self:
        """With the one slope and the offsets under which held-out scores predict best (Platt)."""
        outputs, shares = len(targets), rows.mean(targets)
        base = scores_of(shares)
        logits = self.matrix @ held_out + self.offset - base
        aims = (targets * len(rows) + shares[:, None]) / (len(rows) + 1)
        prior, belief = np.append(SLOPE_PRIOR, np.full(outputs, 0.1)), np.eye(outputs + 1)[0]

        def cost(at: np.ndarray) -> float:
            misfit = log_loss(at[0] * logits + base + at[1:, None], aims) @ rows.weights
            return float(misfit + prior @ (at - belief) ** 2 / 2)

        at, now = belief, cost(belief)
        for _ in range(NEWTON_STEPS):
            p = probabilities(at[0] * logits + base + at[1:, None])
            misses, weighted = (p - aims) * rows.weights, p * rows.weights
            slope = np.append((misses * logits).sum(), misses.sum(axis=1)) + prior * (at - belief)
            means = np.vstack([(p * logits).sum(axis=0), p])
            curve = np.diag(np.append((weighted * logits**2).sum(), weighted.sum(axis=1)) + prior)
            curve[0, 1:] = curve[1:, 0] = (weighted * logits).sum(axis=1)
            step = np.linalg.solve(curve - means * rows.weights @ means.T, slope)
            if step @ slope < 1e-2:
                break
            while (after := cost(at - step)) > now + 1e-9:
                step /= 2
            at, now = at - step, after
        if at[0] <= 0:
            return type(self)(0 * self.matrix, base)
        return type(self)(at[0] * self.matrix, at[0] * (self.offset - base) + base + at[1:, None])
