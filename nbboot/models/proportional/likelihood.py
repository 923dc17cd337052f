"""What the likelihood of a batch of fits looks like, whatever gives the scores."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from nbboot.stats.newton import Newton

# A step that promises less than this many nats is the last. It leaves an error of about as much.
TOLERANCE = 1e-7
# Stands in for alpha=0, which has no solution when rows separate or columns are dependent.
LEAST_ALPHA = 1e-8


@dataclass(frozen=True, eq=False)
class Likelihood(ABC):
    """Minus the log likelihood of scores that are `offset` plus slopes times `columns`.

    `columns` is (replicate, column, row) with no intercept, and `offset` and `counts` are
    (replicate, row). Every field starts with the replicate. A `point` is (replicate, parameter):
    the baseline's `free` parameters, and then the slopes.
    """

    columns: np.ndarray
    offset: np.ndarray
    counts: np.ndarray

    # What the exponential of a slope is a ratio of, and the score's sign beside a free parameter.
    ratio: ClassVar[str]
    sign: ClassVar[int] = 1
    # Whether the loss is that of the predictions, but for a constant.
    is_whole: ClassVar[bool] = True
    # How far a linear fit's score may pass those of the rows that it learnt from.
    most_beyond: ClassVar[float] = np.inf

    @classmethod
    @abstractmethod
    def each(cls, outcome: Any, y: np.ndarray, counts: np.ndarray) -> list[Self]:
        """One for each score that the outcome needs, with no columns yet.

        `y` is (replicate, row, ...) coded targets, or has one replicate that all share.
        """

    @classmethod
    @abstractmethod
    def predict(
        cls, outcome: Any, baselines: Sequence[np.ndarray], scores: Sequence[np.ndarray]
    ) -> np.ndarray:
        """(replicate, point, output), from the `baseline` and (replicate, point) scores of each."""

    def on(self, columns: np.ndarray | None = None, offset: np.ndarray | None = None) -> Self:
        """With these columns and this offset, of which one replicate may serve for all."""
        count, rows = self.counts.shape
        columns = np.empty((1, 0, rows)) if columns is None else columns
        return replace(
            self,
            columns=np.broadcast_to(columns, (count, *columns.shape[1:])),
            offset=np.broadcast_to(0.0 if offset is None else offset, (count, rows)),
        )

    def __getitem__(self, which: np.ndarray | slice) -> Self:
        count = len(np.arange(len(self.counts))[which])

        def some(part: np.ndarray) -> np.ndarray:  # what all replicates share stays shared
            return (
                part[which]
                if part.strides[0]
                else np.broadcast_to(part[0], (count, *part.shape[1:]))
            )

        return replace(self, **{one.name: some(getattr(self, one.name)) for one in fields(self)})

    @property
    @abstractmethod
    def free(self) -> int: ...

    def start(self) -> np.ndarray:
        """The best point without slopes, or near it."""
        return np.zeros((len(self.counts), self.free + self.columns.shape[1]))

    def scores(self, point: np.ndarray) -> np.ndarray:
        return np.asarray(self.offset + (point[:, None, self.free :] @ self.columns)[:, 0])

    @abstractmethod
    def loss(self, point: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def derivatives(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the Hessian."""

    @abstractmethod
    def by_score(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(replicate, row): the loss's gradient by each score, and its curvature with the baseline
        held still."""

    @abstractmethod
    def by_row(self, point: np.ndarray) -> np.ndarray:
        """(replicate, parameter, row): each row's share of the gradient."""

    @abstractmethod
    def walls(self) -> tuple[np.ndarray, np.ndarray]:
        """For the first replicate: some rows, and a (wall, parameter) vector for each. The loss
        never rises along a direction whose product with all of these is at least 0."""

    @classmethod
    def free_names(cls, outcome: Any) -> tuple[str, ...]:
        return ()

    def dispersion(self, point: np.ndarray) -> float:
        """For the first replicate: how many times too much its targets clearly vary, or else 1."""
        return 1.0

    @abstractmethod
    def longest_move(self, point: np.ndarray, step: np.ndarray) -> np.ndarray:
        """A bound on how far the step moves a score, for `Newton`."""

    def baseline(self, point: np.ndarray) -> np.ndarray:
        """(replicate, ...): all that `predict` needs beside the scores."""
        return point[:, : self.free]

    def penalty(self, alpha: float) -> np.ndarray:
        return np.repeat([0, max(alpha, LEAST_ALPHA)], [self.free, self.columns.shape[1]])

    def left_out(
        self, point: np.ndarray, alpha: float, columns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For one replicate's fit, after a Newton step without each row (Rad and Maleki, 2020): the
        baselines and scores that `predict` takes, and each row's move.

        `columns` is (column, row), in the sample's order.
        """
        gradient, curvature = (part[0] for part in self.by_score(point))
        hessian = self.derivatives(point)[1][0] + np.diag(self.penalty(alpha))
        inverse, free = np.linalg.pinv(hessian, hermitian=True), self.free
        total = curvature.sum() or 1.0
        centred = columns - (columns @ curvature / total)[:, None]
        spread = 1 / total + (centred * (inverse[free:, free:] @ centred)).sum(axis=0)
        room = np.maximum(1 - curvature * spread, 1e-9)
        steps = inverse @ self.by_row(point)[0] / room
        # Without parameters of its own, the baseline is taken to move as an intercept would.
        moves = (steps[free:] * centred).sum(axis=0) + gradient / total / room
        if not free:
            return self.baseline(point), point @ columns + moves, moves
        points = point + steps.T
        return self.baseline(points), np.vecdot(points[:, free:], columns.T)[:, None], moves

    def path(self, alphas: Sequence[float]) -> Iterator[tuple[np.ndarray, int]]:
        """For each penalty on the slopes, largest first: the point, and the fits unconverged."""
        newton = Newton(self, self.start())
        for alpha in alphas:
            yield newton.minimise(self.penalty(alpha), TOLERANCE)
