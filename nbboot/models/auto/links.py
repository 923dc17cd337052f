"""From scores to predictions: the scales of a numeric target, and the links of classes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nbboot.models.auto.columns import MOST_ROWS, FitRows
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


# The logarithm is tried if no more than this share of the targets is below zero.
MOST_NEGATIVE = 0.1
# On the capped scale, no target lies more standard deviations than this from the mean.
CAP = 2.5
# The cap is only tried if some target lies this many standard deviations out.
WILD = 3.5
# The logarithm must cut the held-out loss to this share. The cap may raise it to this many times:
# a fit that chases a few wild targets looks better on its own rows than it is.
LOG_MARGIN, CAP_MARGIN = 0.98, 1.15


@dataclass(frozen=True)
class TargetScale:
    """The standardised target. A scale's held-out loss is divided by its `margin`."""

    mean: float
    spread: float
    margin: float = 1.0

    def targets(self, y: np.ndarray) -> np.ndarray:
        return np.asarray((y[None] - self.mean) / self.spread)

    def fitted(self, held_out: np.ndarray, rows: FitRows) -> Self:
        """With the way back set so that held-out predictions have the right mean."""
        return self

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(self.mean + self.spread * scores)

    def loss(self, held_out: np.ndarray, rows: FitRows) -> float:
        """The mean squared error, as a share of the target's variance."""
        residuals = self.fitted(held_out, rows)(held_out)[0] - rows.y
        return float(rows.mean(np.square(residuals / _spread(rows.y))))


@dataclass(frozen=True)
class Capped(TargetScale):
    """Wild targets are pulled in to `low` or `high`, and what they lose is shared among all."""

    low: float = -np.inf
    high: float = np.inf
    lost: float = 0.0

    def targets(self, y: np.ndarray) -> np.ndarray:
        return super().targets(y.clip(self.low, self.high) + self.lost)


@dataclass(frozen=True)
class Logarithm(TargetScale):
    """The standardised logarithm of target + `shift`.

    Past `top`, the largest logarithm seen, the way back is a straight line and cannot explode.
    """

    shift: float = 0.0
    top: float = np.inf
    factor: float = 1.0

    def targets(self, y: np.ndarray) -> np.ndarray:
        return super().targets(np.log(np.maximum(y, 0) + self.shift))

    def fitted(self, held_out: np.ndarray, rows: FitRows) -> Self:
        factor = rows.mean(rows.y + self.shift) / rows.mean(self(held_out)[0] + self.shift)
        return replace(self, factor=float(factor))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        logs = super().__call__(scores)
        grown = np.exp(logs.clip(self.top - 100, self.top)) * (1 + (logs - self.top).clip(0))
        return np.asarray(self.factor * grown - self.shift)


def scales_for(rows: FitRows) -> list[TargetScale]:
    """The plain scale, then the others that are worth a try."""
    y = rows.y
    mean, spread = float(rows.mean(y)), _spread(y)
    found = [TargetScale(mean, spread)]
    # Among more rows some always lie that far out, and no few of them can sway a fit.
    if len(rows) <= MOST_ROWS and np.abs(y - mean).max() > WILD * spread:
        low, high = mean - CAP * spread, mean + CAP * spread
        capped = y.clip(low, high)
        lost = mean - float(rows.mean(capped))
        found.append(Capped(mean, _spread(capped), CAP_MARGIN, low, high, lost))
    if (y < 0).mean() <= MOST_NEGATIVE and (y > 0).any():
        shift = 0.0 if y.min() > 0 else float(np.quantile(y[y > 0], 0.25))
        logs = np.log(np.maximum(y, 0) + shift)
        if np.ptp(logs) > 1e-6:
            margin = LOG_MARGIN * (1 if len(found) == 1 else CAP_MARGIN)
            found.append(
                Logarithm(float(rows.mean(logs)), _spread(logs), margin, shift, logs.max())
            )
    return found


def best_scale(scales: list[TargetScale], held_out: list[np.ndarray], rows: FitRows) -> int:
    losses = [s.loss(scores, rows) / s.margin for s, scores in zip(scales, held_out, strict=True)]
    return int(np.argmin(losses))


def _spread(values: np.ndarray) -> float:
    span = np.ptp(values)
    return float(span * ((values - values.min()) / span).std())
