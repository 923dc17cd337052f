"""What every model looks like to the rest of nbboot."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import numpy as np

from nbboot.checks import limits
from nbboot.data.gaps import filled
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models.filling import FillingFitter
from nbboot.models.fitter import Description, Fits, Fitter, Smoother

# All that the author of a family needs.
__all__ = ["Description", "Family", "Fits", "Fitter", "Smoother", "ordered_levels"]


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
        seen = sample if self.takes_gaps else filled(sample)
        fitter = self.fitter(seen, self.grid(seen) if levels is None else levels)
        return fitter if self.takes_gaps else FillingFitter(sample, fitter)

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
