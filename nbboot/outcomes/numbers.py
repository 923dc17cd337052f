"""A target that is a quantity."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from nbboot.checks.columns import check_finite
from nbboot.checks.limits import LARGEST
from nbboot.errors import InputError
from nbboot.outcomes.base import Draw, Outcome
from nbboot.outcomes.words import NUMBER_WORDS
from nbboot.stats.decomposition import squared_loss
from nbboot.words.language import N_

if TYPE_CHECKING:  # the formulas load scipy, for which `nbboot --help` should not wait
    from nbboot.outcomes.replays import MakeReplay
    from nbboot.stats.metrics import HeldOut, Metric

# Up to this many whole numbers, such as the digits, may be codes for classes.
FEW_VALUES = 10
# A drawn error keeps this many binary digits.
DRAWN_BITS = 14


@dataclass(frozen=True)
class Numbers(Outcome):
    task, has_classes = "regression", False
    loss_metric, error_metric, headline_metric = "mse", "rmse", "rmse"
    loss_name, loss_title = N_("squared error"), N_("Mean squared error")
    no_model = N_("always guessing the average")
    words = NUMBER_WORDS
    prediction_limits = (-np.inf, np.inf)
    nuisance_parameters = 1  # the noise variance, as in R

    @classmethod
    def code(cls, column: pd.Series, positive: Any, rows: np.ndarray) -> tuple[np.ndarray, Self]:
        what = f"The target {column.name!r}"
        if positive is not None:
            raise InputError(f"positive={positive!r} only applies to classes. Leave it out.")
        try:
            values = np.asarray(column.to_numpy(dtype=float))
        except (TypeError, ValueError) as error:
            raise InputError(f"{what} must hold numbers for regression ({error}).") from error
        check_finite(what, values, rows)
        if np.ptp(values) < 1 / LARGEST:
            raise InputError(f"{what} varies by less than {1 / LARGEST:g}. Rescale it.")
        return values, cls()

    @classmethod
    def restore(cls, labels: list[str] | None) -> Self:
        return cls()

    def few_values(self, y: np.ndarray) -> int | None:
        values = np.unique(y)
        few = len(values) <= min(FEW_VALUES, len(y) / 3) and (values == np.rint(values)).all()
        return len(values) if few else None

    def strays(self, y: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        ceiling = 1 if y.max() <= 1 else np.inf
        return np.asarray((y.min() >= 0) & ((drawn <= 0) | (drawn >= ceiling)))

    def tamed(self, nested: HeldOut, own: HeldOut) -> HeldOut:
        """No miss counts for more than the chosen level's worst.

        A fold that lacks the outermost row can pick a level that is wild there, which says little
        about a model that has seen that row. Left whole, that one miss would be the estimate.
        """
        worst = np.abs(own.prediction - nested.targets).max()
        capped = nested.prediction.clip(nested.targets - worst, nested.targets + worst)
        return replace(nested, prediction=capped)

    def off_zero(self, targets: np.ndarray) -> np.ndarray | None:
        if targets.all():
            return None
        return np.where(targets == 0, np.abs(targets[targets != 0]).min(), targets)

    def repeat_noise(self, place: np.ndarray, y: np.ndarray) -> tuple[float, float] | None:
        from nbboot.stats.noise import repeat_noise

        return repeat_noise(place, y)

    def replays(self, threshold: float, coded: bool) -> list[MakeReplay]:
        from nbboot.outcomes.replays import RegressorReplay

        return [RegressorReplay]

    def metrics(self, threshold: float) -> list[Metric]:
        from nbboot.stats.metrics import regression_metrics

        return regression_metrics()

    def deviance(self, targets: np.ndarray, fitted: np.ndarray, rounding: float) -> np.ndarray:
        error = np.maximum(squared_loss(targets, fitted).mean(axis=-1), rounding)
        return np.asarray(len(targets) * (np.log(2 * np.pi * error) + 1))

    def draw(self, truth: np.ndarray, errors: Draw, chance: Draw) -> np.ndarray:
        """Rounded, or the last digits of `truth`, which differ between processors, would decide
        the ties in a user's trees."""
        drawn = errors()
        targets, size = truth[..., 0] + drawn, np.abs(drawn).mean()
        step = np.ldexp(1.0, np.frexp(size)[1] - DRAWN_BITS)
        return np.asarray(np.rint(targets / step) * step if size else targets)

    def as_error(self, loss: Any) -> Any:
        return np.sqrt(np.maximum(loss, 0))

    def as_loss(self, error: Any) -> Any:
        return error**2

    def prediction_title(self, target: str, output: int = -1) -> str:
        return target
