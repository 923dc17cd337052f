"""Fitted kinds, as they predict and as they are pickled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nbboot.models.auto.learner import Learner, Learnt, Part
from nbboot.models.auto.rows import FitRows

# Points are predicted this many at a time, which bounds the memory.
BLOCK = 1_000


@dataclass(frozen=True, eq=False)
class Models:
    """Some kinds fitted to the same rows, each as its parts and their shares.

    `classes` is how many the sample has, or 0 for numbers; `present` are those among the rows.
    """

    kinds: tuple[dict[Part, float], ...]
    classes: int
    present: np.ndarray | None

    @classmethod
    def fit(
        cls, kinds: Sequence[str], rows: FitRows, numeric: np.ndarray, classes: int
    ) -> tuple[Self, list[Learnt]]:
        present = np.unique(rows.y).astype(int) if classes else None
        learner = Learner(rows, numeric, present)
        learnt = [learner.kind(name) for name in kinds]
        return cls(tuple(one.parts for one in learnt), classes, present), learnt

    def only(self, place: int) -> Self:
        return type(self)((self.kinds[place],), self.classes, self.present)

    def predict(self, x: np.ndarray) -> np.ndarray:
        """(kind, point, output) at coded inputs."""
        blocks = [self._block(x[start : start + BLOCK]) for start in range(0, len(x) or 1, BLOCK)]
        return np.concatenate(blocks, axis=1)

    def _block(self, x: np.ndarray) -> np.ndarray:
        parts = {part for kind in self.kinds for part in kind}
        values = {columns: columns(x) for columns in {part.columns for part in parts}}
        found = {part: part.link(part.scores(values[part.columns])) for part in parts}
        mixed = [np.sum([found[p] * share for p, share in k.items()], axis=0) for k in self.kinds]
        return np.stack([self.outputs(one) for one in mixed])

    def outputs(self, predictions: np.ndarray) -> np.ndarray:
        """(point, output) as the sample has them, from (output, point) for the classes present."""
        if self.present is None:
            return predictions.T
        every = np.zeros((self.classes, predictions.shape[1]))
        two = len(self.present) == 2
        every[self.present] = np.vstack([1 - predictions, predictions]) if two else predictions
        return (every[1:] if self.classes == 2 else every).T.clip(0, 1)
