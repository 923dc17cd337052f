"""From a classifier's scores to probabilities.

Scores and targets are (output, row). Two classes have one output, and more have one each.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nbboot.models.auto.rows import FitRows
from nbboot.stats.calibration import CalibrationLines
from nbboot.stats.newton import Newton
from nbboot.stats.softmax import probabilities, scores_of

# The weight, in rows' worth of evidence, of the belief that scores need no recalibration.
SLOPE_PRIOR = 2.0
# No direction is taken to separate the classes better than this, as a squared correlation.
MOST_SEPARATION = 0.98
# Calibration stops before a step that promises less than this many nats.
TOLERANCE = 1e-2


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
        logits = self.matrix @ held_out + self.offset
        softened = (targets * len(rows) + shares[:, None]) / (len(rows) + 1)
        parts = logits - base, softened, rows.weights[None], logits
        lines = CalibrationLines(*(part[None, None] for part in parts))
        newton = Newton(lines, np.zeros((1, 1 + outputs)))
        newton.minimise(np.append(SLOPE_PRIOR, np.full(outputs, 0.1)), TOLERANCE)
        slope, intercepts = 1 + newton.point[0, 0], newton.point[0, 1:, None]
        if slope <= 0:
            return type(self)(0 * self.matrix, base)
        return type(self)(slope * self.matrix, slope * (self.offset - base) + base + intercepts)
