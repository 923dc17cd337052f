"""The logistic fit to all rows, as a guide to the fits of resamples."""

from dataclasses import dataclass

import numpy as np

from nbboot.models import logits
from nbboot.models.blocks import slices
from nbboot.models.linear.newton import Problem, penalty_path
from nbboot.models.linear.quasi_newton import LogisticBatch, minimise

# Past this many coefficients, a whole Hessian costs more to invert and apply than it saves.
MAX_WHOLE_HESSIAN = 400
# A resample's columns go back to the sample's units, in which the guide is known, by at most this
# factor. Past it a few rows set the sample's units, and those say little about the resample.
MAX_RESCALING = 3.0
ABSENT_SCORE = -1e4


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
            inverses = list(map(_invert, hessians, np.outer(alphas, np.tile(slopes, depth))))
            return cls(alphas, np.reshape(path, (len(alphas), -1)), inverses)
        batch = _batch(problem, np.ones((1, len(columns))))
        path, inverses = [np.zeros((1, depth * len(columns)), np.float32)], []
        for alpha in alphas.tolist():
            # One Hessian for every logit, with each row's mean curvature at the last fit.
            chance = logits.probabilities(path[-1].reshape(depth, -1) @ columns)
            curvature = (chance * (1 - chance)).sum(axis=0) / depth
            inverses.append(_invert((columns * curvature) @ columns.T, alpha * slopes))
            path.append(minimise(batch, alpha, path[-1], inverses[-1])[0])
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
            point, done = minimise(batch, alpha, start, self.inverses[level])
            # Newton's method finishes the stragglers, unless they lack a class.
            for fit in _blocks(np.flatnonzero(~done & ~batch.absent.any(axis=1)), point.shape[1]):
                own_units = point[fit].reshape(len(fit), -1, width) * units[fit, None]
                exact, stopped = next(penalty_path(problem[fit], np.array([alpha]), own_units))
                point[fit], done[fit] = (
                    (exact / units[fit, None]).reshape(len(fit), -1),
                    not stopped,
                )
            offset, drift, earlier = point - own, point - own - offset, drift
            found[:, level] = point
            converged &= done
        return found.reshape(count, len(self.path), -1, width) * units[:, None, None], converged


def _blocks(fits: np.ndarray, size: int) -> list[np.ndarray]:
    """As many at a time as have room for their Hessians."""
    return [fits[some] for some in slices(len(fits), 32 * size**2)]


def _invert(hessian: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    return np.linalg.inv(hessian + np.diag(np.maximum(penalty, 1e-3))).astype(np.float32)


def _batch(problem: Problem, units: np.ndarray) -> LogisticBatch:
    counts = problem.counts[:, None].astype(np.float32)
    targets = np.multiply(problem.targets, counts, dtype=np.float32)
    penalty = np.square(units, dtype=np.float32)
    penalty[:, 0] = 0
    return LogisticBatch(
        np.multiply(problem.columns, units[..., None], dtype=np.float32),
        counts,
        targets,
        np.where(targets.any(axis=2), 0, ABSENT_SCORE).astype(np.float32),
        np.tile(penalty, max(1, targets.shape[1] - 1)),
    )
