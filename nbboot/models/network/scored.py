"""Networks whose outputs are the scores of a likelihood: for survival, counts and order."""

from dataclasses import dataclass, replace

import numpy as np

from nbboot.models.network.tanh import Batch
from nbboot.models.proportional.likelihood import Likelihood
from nbboot.stats.newton import Newton

# Keeps the gradient at a wild trial step within single precision.
MOST_SCORE = 25
# The last layer's fit ends at a step that promises less than this many nats.
TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class ScoredBatch(Batch):
    """Each output has one of the `likelihoods`, and the parameters of its baseline in `points`."""

    likelihoods: tuple[Likelihood, ...]
    points: tuple[np.ndarray, ...]

    def __getitem__(self, which: slice | np.ndarray) -> "ScoredBatch":
        columns = self.columns if len(self.columns) == 1 else self.columns[which]
        likelihoods = tuple(one[which] for one in self.likelihoods)
        points, counts = tuple(point[which] for point in self.points), self.counts[which]
        return replace(self, columns=columns, counts=counts, likelihoods=likelihoods, points=points)

    def _at(self, outputs: np.ndarray) -> list[tuple[Likelihood, np.ndarray]]:
        scores = outputs.clip(-MOST_SCORE, MOST_SCORE).astype(float).swapaxes(0, 1)
        each = zip(self.likelihoods, scores, self.points, strict=True)
        return [(bare.on(offset=own), point) for bare, own, point in each]

    def _by_score(self, outputs: np.ndarray) -> np.ndarray:
        """(2, replicate, output, row): the gradient and the curvature."""
        return np.stack([one.by_score(point) for one, point in self._at(outputs)], axis=2)

    def residuals(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        loss = np.sum([one.loss(point) for one, point in self._at(outputs)], axis=0)
        return loss, self._by_score(outputs)[0].astype(outputs.dtype)

    def root(self, outputs: np.ndarray) -> np.ndarray:
        root = np.sqrt(self._by_score(outputs)[1])[:, None] * np.eye(self.shape.depth)[..., None]
        return np.asarray(root, outputs.dtype)

    def noise(self, weights: np.ndarray, loss: np.ndarray, determined: np.ndarray) -> np.ndarray:
        """Overdispersed counts are weaker evidence than their likelihood says."""
        gradient, curvature = self._by_score(self.forward(weights)[1])
        rows = np.count_nonzero(self.counts, axis=1)
        squares = (gradient**2 / np.where(self.counts > 0, self.counts, 1)[:, None]).sum(
            axis=(1, 2)
        )
        dispersion = squares / np.maximum(curvature.sum(axis=(1, 2)), 1)
        dispersion *= rows / np.maximum(rows - 1 - determined, 1)
        return np.asarray(np.maximum(dispersion, 1) * self.counts.sum(axis=1) / rows)

    def revised(self, weights: np.ndarray, decay: np.ndarray) -> tuple[Batch, np.ndarray] | None:
        """The baseline and the last layer are a linear model of the units, and are fitted as one:
        apart, each would wait for the other to stretch."""
        if not (free := self.likelihoods[0].free):
            return None
        weights, points, scale = weights.copy(), [], np.sqrt(decay, dtype=float)[:, None]
        _, outer, bias = self.shape.split(weights)
        columns = self.forward(weights)[0] / scale[..., None]
        for place, (bare, point) in enumerate(zip(self.likelihoods, self.points, strict=True)):
            problem = bare.on(columns, bias[:, place].astype(float))
            newton = Newton(problem, np.hstack([point, outer[:, place] * scale]))
            found = newton.minimise(problem.penalty(1), TOLERANCE)[0]
            outer[:, place] = found[:, free:] / scale
            points.append(found[:, :free])
        return replace(self, points=tuple(points)), weights
