"""Logistic regression, binary and multinomial, along a path of penalties."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from nbboot.checks.arguments import number
from nbboot.data.gaps import filled
from nbboot.data.sample import Resamples, Sample
from nbboot.models.family import Coefficients, Family, Fitter, ordered_levels
from nbboot.models.filling import FillingFitter
from nbboot.models.fitter import WeightingFitter
from nbboot.models.linear.coefficients import read_coefficients
from nbboot.models.linear.logistic_fitter import LEAST_ALPHA, LogisticFitter, LogOddsFitter

# With more coefficients than this, the weakest default penalty is left out. It differs from the
# next only where it memorises rows, and takes longer than all the others together.
MANY_COEFFICIENTS = 50


class Logistic(Family):
    """Logistic regression on standardised inputs, for two classes or more.

    It minimises the summed log loss plus `alpha / 2` times the squared slopes.

    Parameters
    ----------
    alphas : float or iterable of float, optional
        The levels: penalties, where 0 is none. By default 0.01, 0.1, 0.3, 1, 3, ... up to 10 times
        the rows, where little but the class shares is left. With over 50 coefficients, 0.01 is
        left out.

    Examples
    --------
    >>> import numpy as np
    >>> import nbboot
    >>> x = np.linspace(-2, 2, 40)
    >>> y = np.where(x > 0, "yes", "no")
    >>> nbboot.select(nbboot.Logistic([1, 1000]), x, y, rng=0).chosen.item()
    1.0
    """

    level_name = "alpha"
    tasks = ("classification",)

    def __init__(self, alphas: float | Iterable[float] | None = None) -> None:
        self.alphas = ordered_levels("alphas", alphas, partial(number, least=0), descending=True)

    def __repr__(self) -> str:
        return f"Logistic({'' if self.alphas is None else list(self.alphas)})"

    def grid(self, sample: Sample) -> tuple[float, ...]:
        if self.alphas is not None:
            return self.alphas
        steps = (float(f"{digit}e{power}") for power in range(7, -2, -1) for digit in (3, 1))
        alphas = tuple(alpha for alpha in steps if alpha <= 10 * len(sample))
        size = (len(sample.labels or ()) - 1) * (len(filled(sample).layout.sources) + 1)
        return alphas if size > MANY_COEFFICIENTS else (*alphas, 0.01)

    def is_limit(self, level: Any) -> bool:
        return bool(level == 0)

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return LogisticFitter(sample, levels)

    def _estimator(self, level: Any, task: str) -> Any:
        from nbboot.models.pipelines import LogisticClassifier, Standardised

        return Standardised(LogisticClassifier(max(number("level", level, least=0), LEAST_ALPHA)))

    def coefficients(
        self, sample: Sample, level: Any, resamples: Resamples | None = None
    ) -> Coefficients | None:
        def bind(rows: Sample) -> Fitter:
            plain = replace(rows, weights=None)
            fitter = FillingFitter(plain, LogOddsFitter(filled(plain), (level,)))
            return fitter if rows.weights is None else WeightingFitter(rows, fitter)

        return read_coefficients(bind, sample, resamples, shrunk=bool(level > 0))
