"""The final model of a follow-up time."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.final.classifier import FinalClassifier
from nbboot.final.matching import coded
from nbboot.final.recipe import full_fit
from nbboot.models.fitter import Kept, slices
from nbboot.stats.censoring import EVENT

# The rows times the steps of a curve. Past this, some events share a step.
MOST_CELLS = 20_000_000


class FinalSurvival(FinalClassifier):
    """It predicts the risk of the event by the horizon, and its intervals are for that risk."""

    _with_coefficients = "nbboot.Cox() (--model cox)"

    @property
    def horizon_(self) -> float:
        """The time by which `predict` gives the risk."""
        return float(self._sample.outcome.state["horizon"])

    @property
    def _subject(self) -> str:
        return f"the risk by {self._sample.target!r} = {self.horizon_:g}"

    def __getstate__(self) -> dict[str, Any]:
        _ = self._curves
        return super().__getstate__()

    def predict_risk(self, X: Any, times: Any) -> np.ndarray:
        """Predict the risk of the event by each of several times.

        Only the risk by the horizon was validated.

        Parameters
        ----------
        X : DataFrame or array
            The new cases.
        times : float or sequence of float
            In the unit of the follow-up, and within it.

        Returns
        -------
        ndarray of shape (row, time)
            It never falls over time, and is that of `predict` at the horizon.

        Examples
        --------
        >>> import nbboot
        >>> x, days = [5, 7, 3, 6, 1, 4, 0, 2], [1, 2, 3, 4, 5, 6, 7, 8]
        >>> result = nbboot.select(nbboot.Cox(1), x, days, event=[1] * 8, horizon=4, rng=0)
        >>> nbboot.final_model(result).predict_risk([2, 6], [0, 4, 6]).shape
        (2, 3)
        """
        times, x = self._read_times(times), coded(self._sample, X)[0]
        steps, curves = self._curves
        passed, risk = steps.searchsorted(times, "right"), np.empty((len(x), len(times)))
        for some in slices(len(x), 8 * len(steps)):
            curve = np.maximum.accumulate(self._predictor(curves, x[some])[0], axis=1)
            risk[some] = np.where(passed, curve[:, passed - 1], 0)
        # The curves are a second fit, and a user's model may draw numbers that no seed reaches.
        own, late = self._outputs(x), steps.searchsorted(self.horizon_, "right")
        if self._mending:  # each row's hazard is scaled alike at all times
            least = self._mending.line.least
            old, now = (np.log1p(-p.clip(least, 1 - least)) for p in (self._unadjusted(x), own))
            risk = 1 - (1 - risk.clip(0, 1)) ** (now / old)
        return risk.clip(np.where(passed >= late, own, 0), np.where(passed <= late, own, 1))

    def _read_times(self, times: Any) -> np.ndarray:
        end = self._sample.y[:, 0].max()
        try:
            is_plain = np.asarray(times).dtype.kind not in "mMb"
            found = np.atleast_1d(np.asarray(times, dtype=float))
        except (TypeError, ValueError):
            is_plain = False
        if not is_plain or found.ndim > 1 or np.isnan(found).any():
            raise InputError("times is not valid. Give numbers, in the unit of the follow-up.")
        if len(outside := found[(found < 0) | (found > end)]):
            raise InputError(
                f"times holds {outside[0]:g}, which is not within the follow-up. "
                f"Give times from 0 to {end:g}."
            )
        return found

    @cached_property
    def _curves(self) -> tuple[np.ndarray, Kept]:
        """The times at which a risk rises, and the fit that predicts it by each of them."""
        study, y = self._study, self._sample.y
        events = np.sort(y[y[:, 1] == EVENT, 0])
        places = np.linspace(0, len(events) - 1, min(len(events), MOST_CELLS // len(y)))
        last = events.searchsorted(self.horizon_, "right") - 1
        steps = np.unique(events[np.append(places.round().astype(int), last)])
        outcome: Any = self._sample.outcome
        sample = replace(self._sample, outcome=replace(outcome, times=tuple(steps.tolist())))
        fitter = study.family.bind(sample, study.levels)
        return steps, full_fit(replace(study, fitter=fitter), self._stored_weights)

    def _check_rows(self, new: Sample) -> None:
        if (end := new.y[:, 0].max()) < self.horizon_ or not new.is_followed:
            raise InputError(
                f"This table's follow-up ends at {end:g}, and the model predicts the risk by "
                f"{self.horizon_:g}. Check that the times have the same unit, or validate again "
                "with an earlier horizon."
            )

    def _answers(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def _bounds(
        self, x: np.ndarray, outputs: np.ndarray, confidence: float
    ) -> dict[str, np.ndarray]:
        columns = super()._bounds(x, outputs, confidence)
        return {end: columns[end] for end in ("lower", "upper")}
