"""Ordinal regression: proportional odds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from nbboot.models.proportional.family import Proportional
from nbboot.models.proportional.likelihood import Likelihood


@dataclass(frozen=True, eq=False)
class OrdinalLikelihood(Likelihood):
    """The log odds of lying below a cut are that cut's threshold minus the score.

    A fit has thresholds only between the classes that it holds. `upper` and `lower` (replicate,
    threshold, row) mark those on either side of each row, and `cuts` (replicate, cut) gives each
    cut's threshold by its place, with -1 and the number of cuts for the two infinities.
    `endless` (replicate, side, row) is infinite where a row has no upper or lower one, and else 0.
    """

    upper: np.ndarray
    lower: np.ndarray
    cuts: np.ndarray
    endless: np.ndarray

    ratio, sign = "odds", -1

    @classmethod
    def each(cls, outcome: Any, y: np.ndarray, counts: np.ndarray) -> list[Self]:
        classes = np.arange(len(outcome.labels))
        members = (y[:, None] == classes[:, None]) & (counts > 0)[:, None]
        ranks = members.any(axis=2).cumsum(axis=1) - 1
        rank = np.take_along_axis(ranks, y.astype(int), axis=1)[:, None]
        is_used = (classes[:-1] < ranks[:, -1:])[..., None] & (counts > 0)[:, None]
        upper, lower = (is_used * (rank - step == classes[:-1, None]) * 1.0 for step in (0, 1))
        cuts = np.where(ranks == ranks[:, -1:], classes[-1], ranks)[:, :-1]
        endless = np.where(np.stack([upper.any(axis=1), lower.any(axis=1)], axis=1), 0, np.inf)
        return [cls(counts, counts, counts, upper, lower, cuts, endless).on()]

    @classmethod
    def predict(
        cls, outcome: Any, baselines: Sequence[np.ndarray], scores: Sequence[np.ndarray]
    ) -> np.ndarray:
        below = expit(baselines[0][:, None] - scores[0][..., None])
        return np.asarray(np.diff(below, axis=-1, prepend=0, append=1))

    @classmethod
    def free_names(cls, outcome: Any) -> tuple[str, ...]:
        return tuple(f"{below}|{above}" for below, above in pairwise(outcome.labels))

    @property
    def free(self) -> int:
        return int(self.cuts.shape[1])

    def baseline(self, point: np.ndarray) -> np.ndarray:
        ends = np.broadcast_to([np.inf, -np.inf], (len(point), 2))
        return np.take_along_axis(np.hstack([point[:, : self.free], ends]), self.cuts, axis=1)

    def start(self) -> np.ndarray:
        point, shares = super().start(), self.counts / self.counts.sum(axis=1, keepdims=True)
        below = (self.upper @ shares[..., None])[..., 0].cumsum(axis=1)
        point[:, : self.free] = logit(below.clip(1e-12, 1 - 1e-12))
        point[:, : self.free] += np.vecdot(self.offset, shares)[:, None]
        return point

    def _edges(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log odds at each row's upper and lower cut."""
        thresholds, scores = point[:, None, : self.free], self.scores(point)
        top, bottom = ((thresholds @ marks)[:, 0] - scores for marks in (self.upper, self.lower))
        return top + self.endless[:, 0], bottom - self.endless[:, 1]

    def loss(self, point: np.ndarray) -> np.ndarray:
        top, bottom = self._edges(point)
        with np.errstate(divide="ignore"):  # thresholds out of order are impossible
            between = np.log(-np.expm1(np.minimum(bottom - top, 0)))
        tails = (np.maximum(edge, 0) + np.log1p(np.exp(-np.abs(edge))) for edge in (-top, bottom))
        losses = sum(tails, -between)
        return np.asarray(np.vecdot(losses, self.counts))

    def by_score(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        above, below, _ = self._slopes(point)
        curvature = above * (1 - above) + below * (1 - below)
        return self.counts * (above - below), self.counts * curvature

    def walls(self) -> tuple[np.ndarray, np.ndarray]:
        """No row's upper edge may fall, nor its lower one rise."""
        marks = np.stack([self.upper[0], -self.lower[0]])
        walls = np.concatenate([marks, [-self.columns[0], self.columns[0]]], axis=1)
        edge, row = np.nonzero(marks.any(axis=1))
        return row, walls[edge, :, row]

    def _slopes(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The loss is a sum of three terms: in the upper edge, the lower one, and their gap. These
        are the (replicate, row) sizes of their slopes."""
        top, bottom = self._edges(point)
        above, below = (1 / (1 + np.exp(np.minimum(edge, 300))) for edge in (top, -bottom))
        return above, below, 1 / np.expm1(np.minimum(top - bottom, 300))

    def by_row(self, point: np.ndarray) -> np.ndarray:
        above, below, narrow = (self.counts[:, None] * one[:, None] for one in self._slopes(point))
        by_cut = self.lower * (below + narrow) - self.upper * (above + narrow)
        return np.concatenate([by_cut, self.columns * (above - below)], axis=1)

    def derivatives(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sizes, free, columns = self._slopes(point), self.free, self.columns
        above, below, narrow = (self.counts * size for size in sizes)
        top, bottom, gap = above * (1 - sizes[0]), below * (1 - sizes[1]), narrow * (1 + sizes[2])
        upper = np.stack([above + narrow, top + gap, gap], axis=1) @ self.upper.mT
        lower = np.stack([below + narrow, bottom + gap], axis=1) @ self.lower.mT
        hessian, cut = np.zeros((*point.shape, point.shape[1])), np.arange(free)
        hessian[:, cut, cut] = upper[:, 1] + lower[:, 1]
        hessian[:, cut[1:], cut[:-1]] = hessian[:, cut[:-1], cut[1:]] = -upper[:, 2, 1:]
        across = (self.upper * top[:, None] + self.lower * bottom[:, None]) @ columns.mT
        hessian[:, :free, free:], hessian[:, free:, :free] = -across, -across.mT
        rooted = columns * np.sqrt(top + bottom)[:, None]
        hessian[:, free:, free:] = rooted @ rooted.mT
        by_slope = (columns @ (above - below)[..., None])[..., 0]
        return np.hstack([lower[:, 0] - upper[:, 0], by_slope]), hessian

    def longest_move(self, point: np.ndarray, step: np.ndarray) -> np.ndarray:
        """A gap's curvature goes as its inverse square, so its move counts as a share of it."""
        gaps, changes = (np.abs(np.diff(one[:, : self.free])) for one in (point, step))
        shares = (changes / gaps.clip(1e-100, 1)).max(axis=1, initial=0)
        moves = np.abs(self.scores(step) - self.offset).max(axis=1)
        return np.asarray(np.maximum(moves + np.abs(step[:, : self.free]).max(axis=1), 4 * shares))


class Ordinal(Proportional):
    """Proportional odds regression on standardised inputs, for ordered classes.

    It minimises the summed log loss plus `alpha / 2` times the squared slopes.

    Parameters
    ----------
    alphas : float or iterable of float, optional
        The levels: penalties, where 0 is none. By default they run in steps of 1, 3, 10, ... from
        where little but the class shares is left, down to where the penalty hardly matters.

    Examples
    --------
    >>> import nbboot
    >>> x, y = range(12), ["low"] * 4 + ["fair"] * 4 + ["good"] * 4
    >>> order = ["low", "fair", "good"]
    >>> nbboot.select(nbboot.Ordinal([0.1, 100]), list(x), y, order=order, rng=0).chosen.item()
    0.1
    """

    tasks = ("ordinal",)
    likelihood = OrdinalLikelihood
