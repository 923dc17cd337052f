"""What every model looks like to the rest of nbboot."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from nbboot.checks import limits
from nbboot.data.resamples import Resamples
from nbboot.data.sample import Sample
from nbboot.errors import InputError


@dataclass(frozen=True, eq=False)
class Fits:
    """The outcome of refitting a chunk.

    prediction:  (replicate, level, point, output); NaN throughout a fit that failed
    unconverged: how many fits stopped at their step limit
    error:       the message of the first fit that failed
    """

    prediction: np.ndarray
    unconverged: int = 0
    error: str = ""


@dataclass(frozen=True, eq=False)
class Smoother:
    """The fit to all rows of a model that is linear in the targets; both are (level, row)."""

    leverage: np.ndarray
    left_out: np.ndarray


@dataclass(frozen=True, eq=False)
class Description:
    """What the criteria need of the fit to all rows, one value a level.

    df:           effective number of parameters, the intercept included
    log_evidence: natural log of the marginal likelihood
    model_bits, data_bits: the two parts of the code length
    absent:       why, for "df", "log_evidence" or "bits", the model has none
    """

    df: np.ndarray | None = None
    log_evidence: np.ndarray | None = None
    model_bits: np.ndarray | None = None
    data_bits: np.ndarray | None = None
    absent: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def of(levels: Iterable[tuple[float, ...]]) -> "Description":
        """From each level's df, log evidence, model bits and data bits."""
        df, log_evidence, model_bits, data_bits = np.array(list(levels), dtype=float).T
        return Description(df, log_evidence, model_bits, data_bits)


class Fitter(ABC):
    """A family bound to one sample. It is pickled to workers."""

    # A slow fitter gets fewer repeats and replicates.
    slow = False
    # A slow fitter whose fits are so dear that it gets the fewest that keep the figures steady.
    lean = False
    # The fit depends on `Resamples.seeds`, so part of its variance is due to the start.
    random_start = False
    # The most replicates in a chunk; small where fits are slow, so that progress shows.
    max_chunk = 2_000
    # What class predictions are: "probability", a squashed "score", or a hard "label".
    output = "probability"
    # The fit splits its rows again inside, where copies of one row can fall on both sides.
    splits_inside = False

    def __init__(self, sample: Sample, levels: tuple[Any, ...]) -> None:
        self.sample = sample
        self.levels = levels

    @abstractmethod
    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        """Fit every level to every resample and predict at the coded inputs `at`.

        `at` is (point, input), or (replicate, point, input) to give each fit its own points.
        A replicate's result never depends on the others in its chunk.
        """

    def working_bytes(self) -> int:
        """Roughly the memory that one replicate needs while fitting, predictions aside."""
        return 32 * len(self.sample) * (len(self.sample.layout.sources) + 1)

    def smoother(self) -> Smoother | None:
        """Leverages and leave-one-out predictions, where they have a closed form."""
        return None

    def describe(self, seed: int) -> Description:
        """Describe the fit that `refit` gives for all rows and this seed."""
        return Description()


class Family(ABC):
    """A model at several levels of complexity, simplest first."""

    # What a level measures, for axes and sentences: "degree", "alpha", "hidden units".
    level_name = "complexity"
    tasks: ClassVar[tuple[str, ...]] = ("regression",)
    # Each level is more complex than the one before it.
    ordered = True
    # Its fitter takes NaN for an empty cell. Any other gets the gaps filled inside each fit.
    takes_gaps = False
    # It is the user's estimator, which may refuse targets or inputs unlike the sample's.
    foreign = False

    @property
    def is_classifier(self) -> bool:
        return "regression" not in self.tasks

    @property
    def name(self) -> str:
        return type(self).__name__

    @abstractmethod
    def grid(self, sample: Sample) -> tuple[Any, ...]:
        """The levels that were given, or the default ones for this sample."""

    @abstractmethod
    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        """A fitter for these levels, which are some or all of `grid(sample)`."""

    @abstractmethod
    def estimator(self, level: Any) -> Any:
        """An unfitted scikit-learn estimator for one level."""

    def is_limit(self, level: Any) -> bool:
        """Whether the family ends at this level, so that no grid could go past it."""
        return False

    def untamed(self) -> "Family":
        """The family as the textbook has it, with nothing to hold it back outside the data."""
        return self

    def bind(self, sample: Sample, levels: tuple[Any, ...] | None = None) -> Fitter:
        """A fitter for `levels`, by default the whole grid."""
        self.check(sample)
        return self.fitter(sample, self.grid(sample) if levels is None else levels)

    def check(self, sample: Sample) -> None:
        if sample.has_classes and "classification" not in self.tasks:
            raise InputError(
                f"{self.name} predicts numbers, but the target {sample.target!r} holds classes. "
                "Use Logistic, Neighbors or Network, or pass task='regression' if it is a quantity."
            )
        if not sample.has_classes and self.is_classifier:
            raise InputError(
                f"{self.name} predicts classes, but task='regression'. Use another model."
            )
        for item in sample.layout.inputs:
            if len(item.categories or ()) > limits.MAX_CATEGORY_LEVELS:
                raise InputError(
                    f"Input {item.name!r} has {len(item.categories or ()):,} categories; the limit "
                    f"is {limits.MAX_CATEGORY_LEVELS}. Merge the rare ones or leave the column out."
                )


def ordered_levels(
    name: str, values: Any, check: Callable[[str, Any], Any], *, descending: bool = False
) -> tuple[Any, ...] | None:
    """One level or several, checked and sorted without repeats. None stays None: the default."""
    if values is None:
        return None
    if hasattr(values, "__array__"):
        values = np.asarray(values).tolist()
    several = isinstance(values, Iterable) and not isinstance(values, str)
    levels: set[Any] = set()
    for value in values if several else [values]:
        levels.add(check(name, value))
        if len(levels) > limits.MAX_LEVELS:
            raise InputError(f"{name} has over {limits.MAX_LEVELS} levels, the limit. Give fewer.")
    if not levels:
        raise InputError(f"{name}={values!r} is empty. Give at least one level.")
    return tuple(sorted(levels, reverse=descending))
