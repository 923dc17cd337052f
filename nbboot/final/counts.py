"""The final model of a count."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.columns import numbers_in, require_all
from nbboot.data.sample import Sample
from nbboot.final.base import FinalModel
from nbboot.final.evidence import GapDoubt, some_rows
from nbboot.final.matching import coded_with, target_parts
from nbboot.stats.new_counts import MOST, CountMisses


class FinalCounts(FinalModel):
    """The fit gives a rate; `outputs` are expected counts. Intervals are for the count itself."""

    _with_coefficients = "nbboot.Poisson() (--model poisson)"

    def predict(self, X: Any, *, exposure: Any = None) -> np.ndarray:
        """Predict the expected count of each row, at its exposure.

        Parameters
        ----------
        X : DataFrame or array
            The new cases.
        exposure : array, str or float, optional
            Each row's exposure, or its column, or one number for all. By default it is the column
            that the validation had.

        Returns
        -------
        ndarray
            The expected counts.

        Examples
        --------
        >>> import nbboot
        >>> x, years = [0, 0, 0, 0, 1, 1, 1, 1], [1, 2, 3, 4, 1, 2, 3, 4]
        >>> claims = [1, 2, 3, 4, 3, 6, 9, 12]
        >>> result = nbboot.select(nbboot.Poisson(0), x, claims, exposure=years, rng=0)
        >>> nbboot.final_model(result).predict([0, 1], exposure=[10, 10]).round(3)
        array([10., 30.])
        """
        return self._answers(self._expected(X, exposure)[2])

    def predict_interval(
        self, X: Any, confidence: float = 0.95, *, exposure: Any = None
    ) -> pd.DataFrame:
        """Predict each row's count, with an interval for the count itself.

        Parameters
        ----------
        X : DataFrame or array
            The new cases.
        confidence : float, default 0.95
            The share of the intervals that should hold the new count.
        exposure : array, str or float, optional
            As in `predict`.

        Returns
        -------
        DataFrame
            On the index of `X`: `prediction`, the whole numbers `lower` and `upper`, and
            `extrapolated`, which also marks a prediction above every validated count.

        Examples
        --------
        >>> import nbboot
        >>> x, claims = [0, 0, 0, 0, 1, 1, 1, 1], [1, 2, 3, 2, 5, 6, 9, 4]
        >>> model = nbboot.final_model(nbboot.select(nbboot.Poisson(0), x, claims, rng=0))
        >>> model.predict_interval([0, 1])["prediction"].round(3).tolist()
        [2.0, 6.0]
        """
        return self._with_bounds(*self._expected(X, exposure), confidence)

    def _expected(self, X: Any, exposure: Any) -> tuple[np.ndarray, pd.Index, np.ndarray]:
        given = target_parts(self._sample, self._settings, X, exposure=exposure)
        x, index, parts = coded_with(self._sample, X, given, self._settings)
        column = parts.get("exposure", pd.Series(np.ones(len(x))))
        what, rows = f"exposure={column.name!r}", np.arange(len(x))
        amounts = numbers_in(what, column, rows)
        require_all(what, amounts, rows, amounts >= 0, "An exposure cannot be negative.")
        return x, index, self._outputs(x) * amounts[:, None]

    def _unadjusted(self, x: np.ndarray) -> np.ndarray:
        return super()._unadjusted(x).clip(0)

    @cached_property
    def _evidence(self) -> CountMisses:
        held = self._held_out()
        held = held.take(some_rows(len(held.x)))
        return CountMisses.learn(held, self._gaps(held.x)[0])

    def _gaps(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The spread and the centre of a `GapDoubt`, as shares of the rate."""
        rate = self._outputs(x)
        gaps = GapDoubt.of(self._sample, self._outputs, x, rate)
        unit = np.where(rate > 0, rate, np.inf)
        return (gaps.spread / unit)[:, 0], 1 + ((gaps.centre - rate) / unit)[:, 0]

    def _bounds(
        self, x: np.ndarray, outputs: np.ndarray, confidence: float
    ) -> dict[str, np.ndarray]:
        doubt, centre = self._gaps(x)
        lower, upper = self._evidence.bounds(outputs[:, 0], doubt, confidence)
        rows = centre != 1
        others = self._evidence.bounds((outputs[:, 0] * centre)[rows], doubt[rows], confidence)
        lower[rows], upper[rows] = np.fmin(lower[rows], others[0]), np.fmax(upper[rows], others[1])
        nearest = np.rint(outputs[:, 0]).clip(max=MOST)
        lower, upper = np.fmin(lower, nearest), np.fmax(upper, nearest)
        return {"lower": lower.astype(int), "upper": upper.astype(int)}

    def _extrapolated(self, x: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        beyond = outputs[:, 0] > self._basis.y[:, 0].max()
        return np.asarray(super()._extrapolated(x, outputs) | beyond)

    def _checks(self, new: Sample, outputs: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        count, expected = new.y[:, 0], outputs * new.y[:, 1:]
        lower, upper = self._bounds(new.x, expected, self._settings["confidence"]).values()
        return (lower <= count) & (count <= upper), self._extrapolated(new.x, expected)
