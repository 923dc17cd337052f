"""What every kind of target looks like to the rest of nbboot."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from nbboot.errors import InputError
from nbboot.outcomes.words import Words
from nbboot.stats.decomposition import Moments

if TYPE_CHECKING:  # the formulas load scipy, for which `nbboot --help` should not wait
    from nbboot.outcomes.replays import MakeReplay
    from nbboot.stats.metrics import HeldOut, Metric

# From (row, output) predictions to others.
Adjustment = Callable[[np.ndarray], np.ndarray]
# The (point,) noise, from (point, input) inputs, the (point, output) truth and the exposures there.
Noise = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class PilotRows(NamedTuple):
    """The sample with the user's weights, and the pilot's (row, output) values and residuals."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    fitted: np.ndarray
    residuals: np.ndarray


class Law(Protocol):
    """How new targets fall around a (..., row, output) `truth`. Each takes after one of the
    sample's `rows` in what is not drawn, such as its exposure."""

    @property
    def strata(self) -> np.ndarray:
        """Each row's kind of target, by which rows may have been sampled and so weighted."""

    def cuts(self, truth: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(..., row, cut): the chance of each stratum but the last, or an earlier one."""

    def quantile(self, truth: np.ndarray, rows: np.ndarray, share: np.ndarray) -> np.ndarray:
        """Coded targets from (replicate, row) uniform shares, which the `cuts` part by stratum."""


class Outcome(ABC):
    """A kind of target: how it is coded, scored, decided, drawn afresh and spoken of.

    A coded target `y` is (row,), or (row, k) if the outcome names its `columns`. Its `targets`
    are always (row, k), and `loss` scores (row, output) predictions against them.
    """

    # The word that the option `task` and a result's settings use.
    task: ClassVar[str]
    # For an error: what such a target holds, and some families that predict it.
    holds: ClassVar[str]
    families: ClassVar[str]
    # The options that describe such a target, each of which implies the task.
    options: ClassVar[tuple[str, ...]] = ()
    # Whether a prediction is the probability of each of the `labels`; and whether the decision
    # judges the label that is picked, and not those probabilities.
    has_classes: ClassVar[bool] = False
    judges_labels: ClassVar[bool] = False
    # Whether sums and differences of the target's values mean something.
    is_quantity: ClassVar[bool] = True
    # Whether the `labels` run from the lowest to the highest.
    has_order: ClassVar[bool] = False
    # The questions that apply, beside the error and the choice of level, which always do.
    questions: ClassVar[tuple[str, ...]] = ()
    columns: ClassVar[tuple[str, ...]] = ()
    # The metric that is the loss, that loss in the reader's units, and what a verdict leads with.
    loss_metric: ClassVar[str]
    error_metric: ClassVar[str]
    headline_metric: ClassVar[str]
    # The loss in a sentence and on an axis, and the baseline in a sentence.
    loss_name: ClassVar[str]
    loss_title: ClassVar[str]
    words: ClassVar[Words]
    # The least and the most that a prediction can be.
    prediction_limits: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    # Parameters that AIC and BIC count beside the model's own.
    nuisance_parameters: ClassVar[int] = 0
    # Whether one row can sway a fit so far that only a refit tells how it does without that row.
    has_long_tail: ClassVar[bool] = False

    labels: tuple[Any, ...] | None = None

    @classmethod
    def suits(cls, column: pd.Series) -> bool:
        """Whether `task="auto"` takes this target for one of this kind."""
        return False

    @classmethod
    @abstractmethod
    def code(
        cls, column: pd.Series, positive: Any, rows: np.ndarray, **parts: Any
    ) -> tuple[np.ndarray, Self]:
        """The coded targets and their outcome; `rows` are their places in the user's table.

        `parts` are those of its `options` that were given, with a column in the place of a name.
        """

    def recode(self, column: pd.Series, rows: np.ndarray, **parts: Any) -> np.ndarray:
        """A later table's targets, where they have several `columns`."""
        raise NotImplementedError

    @property
    def state(self) -> dict[str, Any]:
        """What a result must record of it, beside the labels."""
        return {}

    @classmethod
    def restore(cls, labels: list[str] | None, state: dict[str, Any] | None = None) -> Self:
        """The outcome of a result, from what that records."""
        return cls()

    @property
    def outputs(self) -> int:
        return 1

    @property
    def output_names(self) -> list[str]:
        """Empty where there is only one output."""
        return []

    @property
    def link(self) -> str:
        """The scale on which a prediction is recalibrated, as `stats.link_line` names it."""
        return "identity"

    @property
    def largest_loss(self) -> float:
        return np.inf

    @property
    def has_threshold(self) -> bool:
        """Whether a prediction becomes a decision by passing a threshold."""
        return False

    def targets(self, y: np.ndarray) -> np.ndarray:
        """(..., row, k) from the coded `y`."""
        return y if self.columns else y[..., None]

    def score_weights(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray | None:
        """How much each row counts in a score, given the user's `weights`."""
        return weights

    def observed(self, targets: np.ndarray) -> np.ndarray:
        """(row, output): the prediction that would be perfect."""
        return targets

    def expected(self, targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        """The mean of these rows' targets, if the (row, output) `prediction` were the truth."""
        return prediction

    def exposure(self, y: np.ndarray) -> np.ndarray:
        """(row,): the factor by which a row's size multiplies the loss of a wrong prediction."""
        return np.ones(len(y))

    def values(self, y: np.ndarray) -> np.ndarray:
        """One number a row, which the inputs of a leaky table would give away."""
        return self.observed(self.targets(y))[:, 0] if self.columns else y

    def on_scale(self, targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        """(row,): a (row, output) prediction as one number, to set against what was measured."""
        return prediction[:, 0]

    @abstractmethod
    def loss(self, targets: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        """(..., row) from (..., row, output). Levels are chosen by it, and the pilot too."""

    def as_error(self, loss: Any) -> Any:
        """A loss in the units of `error_metric`."""
        return loss

    def as_loss(self, error: Any) -> Any:
        """The inverse of `as_error`."""
        return error

    @abstractmethod
    def deviance(self, targets: np.ndarray, fitted: np.ndarray, rounding: float) -> np.ndarray:
        """Minus twice the log likelihood of each (..., row, output) fit."""

    @abstractmethod
    def metrics(self, threshold: float) -> list[Metric]:
        """The built-in metrics."""

    def fair_metrics(self, output: str) -> tuple[str, ...]:
        """Those that can rank models which give this kind of `output`, the best first."""
        return (self.error_metric,)

    def guess(self, targets: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """(..., output): the best prediction with no model, from rows with (..., row) `counts`,
        which include their `score_weights`."""
        return np.asarray(counts @ targets / counts.sum(axis=-1, keepdims=True))

    def decide(self, prediction: np.ndarray, threshold: float = 0.5) -> np.ndarray:
        """(..., row): what is acted on, from (..., row, output)."""
        return prediction[..., 0]

    def decision_loss(
        self, targets: np.ndarray, prediction: np.ndarray, threshold: float = 0.5
    ) -> np.ndarray:
        """(..., row): the loss of acting on the predictions."""
        return self.loss(targets, prediction)

    def tamed(self, nested: HeldOut, own: HeldOut) -> HeldOut:
        """The procedure's held-out predictions as they are scored, given the chosen level's."""
        return nested

    def strata(self, y: np.ndarray) -> np.ndarray | None:
        """Each row's stratum, coded from 0, where folds and resamples should keep their shares."""
        return None

    def few_values(self, y: np.ndarray) -> int | None:
        """How many values `y` takes, if they are so few that they may be meant as classes."""
        return None

    def replays(self, threshold: float, coded: bool) -> list[MakeReplay]:
        """Ways to hand predictions to a user's metric, best first. `coded` rules out labels."""
        from nbboot.outcomes.replays import RegressorReplay

        return [RegressorReplay]

    def prediction_title(self, target: str, output: int = -1) -> str:
        """What one output of a prediction is, for an axis."""
        return target

    # The rest serves the question "split", which draws new targets around a pilot.

    def coordinates(self, prediction: np.ndarray) -> np.ndarray:
        """In which the loss between close predictions, at an exposure of 1, is squared distance."""
        return prediction

    def moments(self) -> Moments:
        """What splits the loss of refits, which it takes in their `coordinates`."""
        return Moments()

    def misses(self, y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        """(row, k), of mean zero around the truth. The last are the pilot's residuals."""
        return np.asarray(self.targets(y) - prediction)

    def law(self, pilot: PilotRows, rng: np.random.Generator) -> Law | None:
        """None for a quantity, to which each population adds errors of its own kind."""
        return None

    def noise(self, pilot: PilotRows) -> Noise:
        """The loss that the truth itself gets."""
        raise NotImplementedError

    def recalibration(
        self, targets: np.ndarray, held_out: np.ndarray, weights: np.ndarray | None
    ) -> Adjustment | None:
        """What makes a model's predictions fit to stand for the truth, if they need anything."""
        return None

    def sharpening(
        self, fitted: np.ndarray, weights: np.ndarray | None, ceiling: float
    ) -> Adjustment:
        """What brings the mean noise under `ceiling`, where the noise follows from the truth."""
        return lambda prediction: prediction

    def strays(self, y: np.ndarray, drawn: np.ndarray) -> np.ndarray:
        """Which `drawn` targets pass a natural bound that the sample's own `y` keep."""
        return np.zeros(drawn.shape[:2], dtype=bool)

    def repeat_noise(
        self, place: np.ndarray, y: np.ndarray, weights: np.ndarray | None
    ) -> tuple[float, float] | None:
        """The noise among rows of equal `place`, and the least that it may be, if they show it."""
        return None


def refuse_positive(positive: Any) -> None:
    if positive is not None:
        raise InputError(f"positive={positive!r} only applies to classes. Leave it out.")
