"""Every kind of model, fitted once to a sample, with what it would predict for rows held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nbboot.data.sample import Sample
from nbboot.models.auto.learner import KINDS, Learnt
from nbboot.models.auto.model import Models
from nbboot.models.auto.rows import FitRows, unit_codes


@dataclass(frozen=True, eq=False)
class FittedKind:
    """One kind's fit. Arrays cover every row of the sample, whether or not it was used."""

    name: str
    _model: Models
    _learnt: Learnt
    _x: np.ndarray
    _place: np.ndarray

    def predict(self, x: np.ndarray) -> np.ndarray:
        """(point, output) at coded inputs."""
        return np.asarray(self._model.predict(x)[0])

    @cached_property
    def fitted(self) -> np.ndarray:
        """(row, output)."""
        return self.predict(self._x)

    @cached_property
    def held_out(self) -> np.ndarray:
        """(row, output), each without the row and its copies, or without its group or stretch of
        time. Trees leave out a fifth of the rows. A row of weight 0 played no part at all; the
        others did help to tune the settings, which flatters them most in wide tables."""
        values, unused = self._model.outputs(self._learnt.held_out)[self._place], self._place < 0
        if unused.any():
            values[unused] = self.predict(self._x[unused])
        return np.asarray(values)

    @property
    def leverage(self) -> np.ndarray | None:
        """(row,): the weight of a row's own target in its score. Trees and the blend have none."""
        leverage = self._learnt.leverage
        return None if leverage is None else np.where(self._place < 0, 0, leverage[self._place])


def fit_kinds(
    sample: Sample, weights: np.ndarray | None = None, kinds: Sequence[str] = KINDS
) -> dict[str, FittedKind]:
    """Fit each kind as `Auto` does, simplest first.

    `weights` gives each row a count, or a boolean that picks a subset. The same rows always give
    the same fits.
    """
    counts = np.ones(len(sample)) if weights is None else np.asarray(weights, dtype=float)
    rows = FitRows.of(sample.x, sample.y, counts, unit_codes(sample))
    models, learnt = Models.fit(kinds, rows, sample.layout.numeric, len(sample.labels or ()))
    return {
        name: FittedKind(name, models.only(place), learnt[place], sample.x, rows.place)
        for place, name in enumerate(kinds)
    }
