"""A target that counts events, in proportion to an exposure."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from nbboot.checks.columns import numbers_in, require_all
from nbboot.outcomes.base import Outcome, refuse_positive
from nbboot.outcomes.words import COUNT_WORDS
from nbboot.words.language import N_

if TYPE_CHECKING:  # the formulas load scipy, for which `nbboot --help` should not wait
    from nbboot.stats.metrics import Metric


@dataclass(frozen=True)
class Counts(Outcome):
    """Coded as the count and its exposure, which is 1 if none was given. A prediction is a rate."""

    task, options = "counts", ("exposure",)
    columns = ("count", "exposure")
    questions = ("split", "importance", "coefficients", "dispersion")
    loss_metric, error_metric, headline_metric = "deviance", "deviance", "mae"
    loss_name, loss_title = N_("Poisson deviance"), N_("Mean Poisson deviance")
    words = COUNT_WORDS
    prediction_limits = (0.0, np.inf)

    @classmethod
    def code(
        cls, column: pd.Series, positive: Any, rows: np.ndarray, **parts: Any
    ) -> tuple[np.ndarray, Self]:
        refuse_positive(positive)
        return cls().recode(column, rows, **parts), cls()

    def recode(self, column: pd.Series, rows: np.ndarray, **parts: Any) -> np.ndarray:
        what = f"The target {column.name!r}"
        count = numbers_in(what, column, rows)
        is_whole = (count >= 0) & (count == np.rint(count))
        require_all(what, count, rows, is_whole, "A count is a whole number, at least 0.")
        exposure = np.ones(len(count))
        if (given := parts.get("exposure")) is not None:
            what = f"exposure={given.name!r}"
            exposure = numbers_in(what, given, rows)
            require_all(what, exposure, rows, exposure > 0, "Give numbers above 0.")
        return np.column_stack([count, exposure])

    def observed(self, targets: np.ndarray) -> np.ndarray:
        return np.asarray(targets[..., :1] / targets[..., 1:])

    def on_scale(self, targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        return np.asarray(targets[:, 1] * prediction[:, 0])

    def loss(self, targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        from nbboot.stats.count_metrics import poisson_deviance

        return poisson_deviance(targets, prediction)

    def guess(self, targets: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """One flat rate."""
        return self.observed(counts @ targets)

    def deviance(self, targets: np.ndarray, fitted: np.ndarray, rounding: float) -> np.ndarray:
        from scipy.special import gammaln, xlogy

        count = targets[:, 0]
        saturated = xlogy(count, count) - count - gammaln(count + 1)
        return np.asarray(self.loss(targets, fitted).sum(axis=-1) - 2 * saturated.sum())

    def metrics(self, threshold: float) -> list[Metric]:
        from nbboot.stats.count_metrics import count_metrics

        return count_metrics()
