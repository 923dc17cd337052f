"""The final model of a quantity."""

from functools import cached_property

import numpy as np

from nbboot.data.sample import Sample
from nbboot.final.base import FinalModel
from nbboot.final.evidence import held_out_misses
from nbboot.stats.new_cases import Misses, natural_limits


class FinalRegressor(FinalModel):
    """Its intervals are for a new case's own value."""

    _with_coefficients = "nbboot.Ridge() or nbboot.Linear() (--model ridge or --model linear)"

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        """Held to the limits of the intervals, so that each interval holds its prediction."""
        return super()._outputs(x).clip(*natural_limits(self._sample.y))

    @cached_property
    def _evidence(self) -> Misses:
        return held_out_misses(self._study)

    def _answers(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def _bounds(
        self, x: np.ndarray, outputs: np.ndarray, confidence: float
    ) -> dict[str, np.ndarray]:
        lower, upper = self._evidence.bounds(outputs[:, 0], confidence)
        return {"lower": lower, "upper": upper}

    def _inside(self, new: Sample, outputs: np.ndarray) -> np.ndarray | None:
        if not self._knows_its_folds:
            return None
        lower, upper = self._evidence.bounds(outputs[:, 0], self._settings["confidence"])
        rounding = np.sqrt(np.finfo(float).eps) * self._sample.y.std()
        return np.asarray((lower - rounding <= new.y) & (new.y <= upper + rounding))
