"""How far a model follows its slopes past the data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from nbboot.models.auto.columns import ColumnValues

# An input whose rows end within this many standard deviations ends sharply, as time does.
SHARP_EDGE = 2.1
# Past a thin tail, slopes go on for this many standard deviations times signal over noise.
EXTRAPOLATION = 0.03

Scores = Callable[[ColumnValues], np.ndarray]


@dataclass(frozen=True, eq=False)
class Tamed:
    """A trend that holds up to a sharp edge goes on. Far out in a thin tail lie the odd cases
    and the slips of the pen, so there it soon stops, unless the fit is all but exact.

    The limits are (2, column, 1): the least and the most.
    """

    scores: Scores
    numbers: np.ndarray
    even: np.ndarray

    @classmethod
    def learn(cls, scores: Scores, values: ColumnValues, unexplained: float) -> Self:
        distance = EXTRAPOLATION * max(1 / max(unexplained, 1e-12) - 1, 0)
        thin = np.abs(_ends(values.numbers)).max(axis=0) > SHARP_EDGE
        further = np.where(thin, distance, np.inf) * np.array([-1, 1])[:, None, None]
        return cls(scores, _ends(values.numbers) + further, _ends(values.even) + further)

    def __call__(self, values: ColumnValues) -> np.ndarray:
        numbers, even = values.numbers.clip(*self.numbers), values.even.clip(*self.even)
        return self.scores(ColumnValues(numbers, even, values.flags))


def _ends(columns: np.ndarray) -> np.ndarray:
    return np.stack([columns.min(axis=1), columns.max(axis=1)])[..., None]
