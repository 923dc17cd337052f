"""What every kind of target looks like to the rest of nbboot."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from nbboot.outcomes.words import Words
from nbboot.stats.decomposition import squared_loss

if TYPE_CHECKING:  # the formulas load scipy, for which `nbboot --help` should not wait
    from nbboot.outcomes.replays import MakeReplay
    from nbboot.stats.metrics import HeldOut, Metric
    from nbboot.stats.units import Units

Draw = Callable[[], np.ndarray]


class Outcome(ABC):
    """A kind of target: how it is coded, scored, drawn afresh and spoken of.

    A coded target is one float a row. A prediction is `outputs` floats a row, and so are the
    `targets` against which `loss` scores it.
    """

    # The word that the option `task` and a result's settings use.
    task: ClassVar[str]
    has_classes: ClassVar[bool]
    # The metric that is the loss, that loss in the reader's units, and what a verdict leads with.
    loss_metric: ClassVar[str]
    error_metric: ClassVar[str]
    headline_metric: ClassVar[str]
    # The loss in a sentence and on an axis, and the baseline in a sentence.
    loss_name: ClassVar[str]
    loss_title: ClassVar[str]
    no_model: ClassVar[str]
    words: ClassVar[Words]
    # The least and the most that a prediction can be.
    prediction_limits: ClassVar[tuple[float, float]]
    # Parameters that AIC and BIC count beside the model's own.
    nuisance_parameters: ClassVar[int]

    labels: tuple[Any, ...] | None = None

    @classmethod
    @abstractmethod
    def code(cls, column: pd.Series, positive: Any, rows: np.ndarray) -> tuple[np.ndarray, Self]:
        """The coded targets and their outcome; `rows` are their places in the user's table."""

    @classmethod
    @abstractmethod
    def restore(cls, labels: list[str] | None) -> Self:
        """The outcome of a result, from the labels that it records."""

    @property
    def outputs(self) -> int:
        return 1

    @property
    def largest_loss(self) -> float:
        return np.inf

    @property
    def has_threshold(self) -> bool:
        """Whether a prediction becomes a decision by passing a threshold."""
        return False

    def targets(self, y: np.ndarray) -> np.ndarray:
        """(..., output): the perfect prediction for the coded `y`."""
        return y[..., None]

    def loss(self, targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        """(..., row) from (..., row, output). Levels are chosen by it, and the pilot too."""
        return squared_loss(targets, prediction)

    def guess(self, targets: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """(..., output): the best prediction with no model, from rows with (..., row) `counts`."""
        return np.asarray(counts @ targets / counts.sum(axis=-1, keepdims=True))

    def strata(self, y: np.ndarray) -> np.ndarray | None:
        """Each row's stratum, coded from 0, where folds and resamples should keep their shares."""
        return None

    def few_values(self, y: np.ndarray) -> int | None:
        """How many values `y` takes, if they are so few that they may be meant as classes."""
        return None

    def strays(self, y: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        """Which `drawn` targets pass a natural bound that the sample's own `y` keep."""
        return np.zeros(drawn.shape, dtype=bool)

    def tamed(self, nested: HeldOut, own: HeldOut) -> HeldOut:
        """The procedure's held-out predictions as they are scored, given the chosen level's."""
        return nested

    def off_zero(self, targets: np.ndarray) -> np.ndarray | None:
        """The targets with each zero made small, if any is a zero that a metric may divide by."""
        return None

    def repeat_noise(self, place: np.ndarray, y: np.ndarray) -> tuple[float, float] | None:
        """The noise among rows of equal `place`, and the least that it may be, if they show it."""
        return None

    def calibration(
        self, targets: np.ndarray, prediction: np.ndarray, units: Units
    ) -> np.ndarray | None:
        """The calibration curve and its effective rows, each (probability, output), if the
        (repeat, row, output) `prediction` is of probabilities."""
        return None

    def zero_one(
        self, prediction: np.ndarray, truth: np.ndarray, threshold: float
    ) -> np.ndarray | None:
        """(level, term): the split of the error rate of a cube, if its predictions are decided."""
        return None

    @abstractmethod
    def replays(self, threshold: float, coded: bool) -> list[MakeReplay]:
        """Ways to hand predictions to a user's metric, best first. `coded` rules out labels."""

    @abstractmethod
    def metrics(self, threshold: float) -> list[Metric]:
        """The built-in metrics."""

    @abstractmethod
    def deviance(self, targets: np.ndarray, fitted: np.ndarray, rounding: float) -> np.ndarray:
        """Minus twice the log likelihood of each (..., row, output) fit."""

    @abstractmethod
    def draw(self, truth: np.ndarray, errors: Draw, chance: Draw) -> np.ndarray:
        """(replicate, row) coded targets around ([replicate,] row, output) `truth`.

        `errors` draws in the target's units and `chance` draws standard normal numbers. Each
        outcome calls only the one that it needs.
        """

    @abstractmethod
    def as_error(self, loss: Any) -> Any:
        """A loss in the units of `error_metric`."""

    @abstractmethod
    def as_loss(self, error: Any) -> Any:
        """The inverse of `as_error`."""

    @abstractmethod
    def prediction_title(self, target: str, output: int = -1) -> str:
        """What one output of a prediction is, for an axis."""
