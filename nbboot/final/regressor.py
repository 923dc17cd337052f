"""The final model of a quantity."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from nbboot.data.sample import Sample
from nbboot.final.base import FinalModel
from nbboot.final.evidence import GapDoubt, some_rows, stretched
from nbboot.stats.link_line import LinkLine
from nbboot.stats.new_cases import Misses, shown_limits


class FinalRegressor(FinalModel):
    """Its intervals are for a new case's own value."""

    _with_coefficients = "nbboot.Ridge() or nbboot.Linear() (--model ridge or --model linear)"

    @cached_property
    def _limits(self) -> tuple[float, float]:
        sample = self._sample
        rows = np.append(some_rows(len(sample)), [sample.y.argmin(), sample.y.argmax()])
        rows = np.unique(rows)
        return shown_limits(sample.y[rows], super()._unadjusted(sample.x[rows])[:, 0])

    def _unadjusted(self, x: np.ndarray) -> np.ndarray:
        return super()._unadjusted(x).clip(*self._limits)

    def _line_for(self, new: Sample) -> LinkLine:
        """A limit goes if these rows pass it."""
        low, high = self._limits
        limits = low if new.y.min() >= low else -np.inf, high if new.y.max() <= high else np.inf
        return replace(super()._line_for(new), limits=limits)

    @property
    def _ends(self) -> tuple[float, float]:
        return self._mending.line.limits if self._mending else self._limits

    @cached_property
    def _evidence(self) -> Misses:
        held = self._held_out()
        held = held.take(some_rows(len(held.x)))
        gaps = GapDoubt.of(self._sample, self._outputs, held.x, self._outputs(held.x))
        numeric = self._sample.layout.numeric
        in_time = not self._mending and self._study.folds.ordered
        return Misses.learn(held, numeric, gaps.spread[:, 0], self._ends, in_time)

    def _bounds(
        self, x: np.ndarray, outputs: np.ndarray, confidence: float
    ) -> dict[str, np.ndarray]:
        gaps = GapDoubt.of(self._sample, self._outputs, x, outputs)
        bounds = self._evidence.bounds(outputs[:, 0], x, gaps.spread[:, 0], confidence)
        lower, upper = stretched(bounds, (gaps.centre - outputs)[:, 0]).clip(*self._ends)
        return {"lower": lower, "upper": upper}

    def _extrapolated(self, x: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        y, prediction = self._basis.y, outputs[:, 0]
        beyond = ~self._within(prediction, y.min(), y.max())
        return np.asarray(super()._extrapolated(x, outputs) | beyond)

    def _checks(self, new: Sample, outputs: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        inside, extrapolated = super()._checks(new, outputs)
        if self._knows_its_folds:
            bounds = self._bounds(new.x, outputs, self._settings["confidence"])
            inside = self._within(new.y, **bounds)
        return inside, extrapolated

    def _within(self, values: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        rounding = np.sqrt(np.finfo(float).eps) * self._sample.y.std()
        return np.asarray((lower - rounding <= values) & (values <= upper + rounding))
