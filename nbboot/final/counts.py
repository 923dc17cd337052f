"""The final model of a count."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nbboot.final.base import FinalModel
from nbboot.final.matching import coded_with, target_parts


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
            Each row's exposure, or its column, or one float for all. By default it is the column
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
        y = self._sample.outcome.recode(pd.Series(np.zeros(len(x))), np.arange(len(x)), **parts)
        return x, index, self._outputs(x) * y[:, 1:]

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        return super()._outputs(x).clip(0)

    @cached_property
    def _evidence(self) -> None:
        return None

    def _bounds(
        self, x: np.ndarray, outputs: np.ndarray, confidence: float
    ) -> dict[str, np.ndarray]:
        from scipy.stats import poisson

        return dict(
            zip(("lower", "upper"), poisson.interval(confidence, outputs[:, 0]), strict=True)
        )
