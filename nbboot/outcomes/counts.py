"""A target that counts events, in proportion to an exposure."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from nbboot.checks.columns import numbers_in, require_all
from nbboot.errors import InputError
from nbboot.outcomes.base import Law, Noise, Outcome, PilotRows, refuse_positive
from nbboot.outcomes.words import COUNT_WORDS
from nbboot.stats.decomposition import Moments, RateMoments
from nbboot.words.language import N_

if TYPE_CHECKING:  # the formulas load scipy, for which `nbboot --help` should not wait
    from nbboot.stats.metrics import Metric

# An expected count of 0 has no logarithm, so it is taken as this.
LEAST = 1e-10


@dataclass(frozen=True)
class Counts(Outcome):
    """Coded as the count and its exposure, which is 1 if none was given. A prediction is a rate."""

    task, options = "counts", ("exposure",)
    columns = ("count", "exposure")
    holds, families = "counts", "Poisson, Network or Auto"
    questions = ("split", "importance", "coefficients", "dispersion")
    loss_metric, error_metric, headline_metric = "deviance", "deviance", "mae"
    loss_name, loss_title = N_("Poisson deviance"), N_("Mean Poisson deviance")
    words = COUNT_WORDS
    prediction_limits = (0.0, np.inf)
    has_long_tail = True

    @classmethod
    def code(
        cls, column: pd.Series, positive: Any, rows: np.ndarray, **parts: Any
    ) -> tuple[np.ndarray, Self]:
        refuse_positive(positive)
        y = cls().recode(column, rows, **parts)
        if not y[:, 0].any():
            raise InputError(
                f"The target {column.name!r} is always 0, so there is no rate to learn."
            )
        return y, cls()

    def recode(self, column: pd.Series, rows: np.ndarray, **parts: Any) -> np.ndarray:
        what = f"The target {column.name!r}"
        count = numbers_in(what, column, rows)
        is_whole = (count >= 0) & (count == np.rint(count))
        require_all(what, count, rows, is_whole, "A count is a whole number, at least 0.")
        exposure = np.ones(len(count))
        if (given := parts.get("exposure")) is not None:
            what = f"exposure={given.name!r}"
            exposure = numbers_in(what, given, rows)
            require_all(
                what,
                exposure,
                rows,
                exposure > 0,
                "Give one above 0 wherever something was counted.",
            )
        return np.column_stack([count, exposure])

    @property
    def link(self) -> str:
        return "log"

    def observed(self, targets: np.ndarray) -> np.ndarray:
        return np.asarray(targets[..., :1] / targets[..., 1:])

    def on_scale(self, targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        return np.asarray(targets[:, 1] * prediction[:, 0])

    def expected(self, targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        return np.column_stack([_mean(prediction, targets[:, 1]), targets[:, 1]])

    def exposure(self, y: np.ndarray) -> np.ndarray:
        return y[:, 1]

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

    def coordinates(self, prediction: np.ndarray) -> np.ndarray:
        return np.asarray(2 * np.sqrt(np.maximum(prediction, 0)))

    def moments(self) -> Moments:
        return RateMoments()

    def misses(self, y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        return np.asarray(y - self.expected(y, prediction))[:, :1]

    def law(self, pilot: PilotRows, rng: np.random.Generator) -> Law:
        return CountLaw((pilot.y[:, 0] > 0).astype(int), pilot.y[:, 1], _dispersion(pilot))

    def noise(self, pilot: PilotRows) -> Noise:
        """Its mean is the rows' own deviance, enlarged as their residuals are. The law of the
        counts only shares it among the points."""
        from nbboot.stats.count_law import rough_deviance

        _, y, weights, fitted, residuals = pilot
        squares, dispersion = self.misses(y, fitted)[:, 0] ** 2, _dispersion(pilot)
        seen = self.loss(y, fitted) * residuals**2 / np.where(squares > 0, squares, 1)
        rough = rough_deviance(_mean(fitted, y[:, 1]), dispersion)
        scale = np.average(seen, weights=weights) / (np.average(rough, weights=weights) or 1)
        return lambda x, truth, exposure: scale * rough_deviance(_mean(truth, exposure), dispersion)


@dataclass(frozen=True, eq=False)
class CountLaw:
    """Counts as spread as the sample's. The strata are the rows with none, and with some."""

    strata: np.ndarray
    exposure: np.ndarray
    dispersion: float

    def cuts(self, truth: np.ndarray, rows: np.ndarray) -> np.ndarray:
        from nbboot.stats.count_law import chance_of_none

        return chance_of_none(_mean(truth, self.exposure[rows]), self.dispersion)[..., None]

    def quantile(self, truth: np.ndarray, rows: np.ndarray, share: np.ndarray) -> np.ndarray:
        from nbboot.stats.count_law import quantile

        counts = quantile(_mean(truth, self.exposure[rows]), self.dispersion, share)
        return np.stack(np.broadcast_arrays(counts, self.exposure[rows]), axis=-1)


def _mean(rate: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(rate[..., 0] * exposure, LEAST))


def _dispersion(pilot: PilotRows) -> float:
    from nbboot.stats.count_law import dispersion_of

    return dispersion_of(_mean(pilot.fitted, pilot.y[:, 1]), pilot.residuals, pilot.weights)
