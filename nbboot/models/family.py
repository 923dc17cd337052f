"""What every model looks like to the rest of nbboot."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from nbboot.checks import limits
from nbboot.checks.arguments import one_of
from nbboot.data.gaps import filled, with_calendar, with_marking
from nbboot.data.sample import Resamples, Sample
from nbboot.errors import InputError
from nbboot.models.filling import CalendarFitter, FillingFitter
from nbboot.models.fitter import (
    ArrayFitter,
    Coefficients,
    Description,
    Fits,
    Fitter,
    Smoother,
    WeightingFitter,
)
from nbboot.outcomes.choose import OUTCOMES

# All that the author of a family needs.
__all__ = ["Coefficients", "Description", "Family", "Fits", "Fitter", "Smoother", "ordered_levels"]


class Family(ABC):
    """A model at several levels of complexity; the base class for a family of your own.

    Write `grid`, which lists the levels, and `fit_predict`, which fits one level to a whole batch
    of resamples. nbboot codes text, fills gaps inside each fit, and supplies `estimator`. To share
    work between levels, or to draw random numbers, write `fitter` instead of `fit_predict`.

    Attributes
    ----------
    level_name : str
        What a level measures, for axes and sentences.
    tasks : tuple of str
        The kinds of target that it predicts, as the option `task` names them. By default it is
        "regression" alone.
    ordered : bool
        Whether each level is more complex than the one before it. True by default.
    takes_gaps : bool
        Whether the family wants NaN for an empty cell, and no filling. False by default.

    Examples
    --------
    >>> import numpy as np
    >>> import nbboot
    >>> class Window(nbboot.Family):
    ...     level_name = "width"
    ...
    ...     def grid(self, sample):
    ...         return (3.0, 0.3)
    ...
    ...     def fit_predict(self, level, x, y, weights, at):
    ...         near = np.exp(-np.abs(at - x.mT) / level) * weights[:, None]
    ...         return near @ y / near.sum(axis=2, keepdims=True)
    >>> x = np.linspace(0, 6, 40)
    >>> nbboot.select(Window(), x, np.sin(x), repeats=1, rng=0).chosen.item()
    0.3
    """

    level_name = "complexity"
    tasks: ClassVar[tuple[str, ...]] = ("regression",)
    ordered = True
    takes_gaps = False
    # Its fitter tells the user's weights from a resample's counts, so it gets them apart.
    reads_weights = False
    # It is the user's estimator, which may refuse targets or inputs unlike the sample's.
    foreign = False
    # The level that is chosen unless a simpler one is clearly as good.
    presumed: str | None = None
    # The formula that gave its terms beforehand.
    formula_text: str | None = None

    def __repr__(self) -> str:
        settings = (f"{name}={value!r}" for name, value in vars(self).items())
        return f"{self.name}({', '.join(settings)})"

    @property
    def is_classifier(self) -> bool:
        return self.tasks[0] == "classification"

    def task_for(self, task: str) -> str:
        """The option `task`, which a model that predicts no plain numbers settles if "auto"."""
        if task != "auto":
            return task
        if self.is_classifier:
            return "classification"
        return task if "regression" in self.tasks else self.tasks[0]

    @property
    def name(self) -> str:
        return type(self).__name__

    @abstractmethod
    def grid(self, sample: Sample) -> tuple[Any, ...]:
        """The levels that were given, or the default ones for this sample.

        Parameters
        ----------
        sample : Sample
            The coded rows; `len(sample)` counts them, and `sample.x` is (row, input).

        Returns
        -------
        tuple
            The levels, simplest first.
        """

    def fit_predict(
        self, level: Any, x: np.ndarray, y: np.ndarray, weights: np.ndarray, at: np.ndarray
    ) -> np.ndarray:
        """Fit one level to a batch of training sets, and predict. All arrays are read-only.

        Parameters
        ----------
        level : object
            One of the levels that `grid` returned.
        x : ndarray of shape (replicate, row, column)
            The inputs, unscaled, with a 0/1 column for each category and with gaps filled. The
            columns of any date's weekday, season and time of day follow the table's own.
        y : ndarray of shape (replicate, row, output)
            A quantity has one output. Two classes have one, which is 1 for the positive class,
            and more have a 0/1 output each.
        weights : ndarray of shape (replicate, row)
            How much each row counts, which may be a fraction. A row of weight 0 is held out, and
            must have no say.
        at : ndarray of shape (replicate, point, column)
            The inputs to predict at.

        Returns
        -------
        ndarray of shape (replicate, point, output)
            The predictions; for classes, probabilities.
        """
        raise InputError(f"{self.name} has neither fit_predict nor fitter. Write one of them.")

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        """A fitter for some or all levels of the grid; by default one that calls `fit_predict`.

        Parameters
        ----------
        sample : Sample
            The coded rows. Unless the family `takes_gaps`, they have none.
        levels : tuple
            The levels to fit.

        Returns
        -------
        Fitter
            The object that refits chunks of resamples.
        """
        return ArrayFitter(sample, levels, self.fit_predict)

    def estimator(self, level: Any = None, task: str = "auto") -> Any:
        """An unfitted scikit-learn estimator for one level.

        By default it holds what the family's fitter keeps: unless that has its own `keep`, the
        training rows, to which it runs the fit whenever it predicts. For `Ridge`, `Logistic` and
        `Network`, ``model[-1]`` is the fitted last step, with ``coef_`` or ``mlp_``. For `Torch`
        the trained network is ``module_``, or with "auto" ``estimator_.module_``.

        Parameters
        ----------
        level : object
            The level, such as `result.chosen.item()`. `Constant`, `Linear` and a `Torch` of one
            level need none.
        task : {"auto", "regression", "classification", "survival", "counts", "ordinal"}
            For a family of the first two, the default "auto" classifies if the target is text,
            boolean, categorical or two-valued. For survival, `y` holds the time and the event, and
            the estimator has a `horizon`. For counts, `fit` and `predict` take an `exposure`.

        Returns
        -------
        estimator
            It takes raw tables, with text and gaps, and predicts what the family predicts. That of
            `Network` is as accurate but not identical: scikit-learn goes on from the family's fit.

        Examples
        --------
        >>> import nbboot
        >>> nbboot.Neighbors().estimator(2).fit([1, 2, 8], [10, 20, 70]).predict([0])
        array([15.])
        """
        from nbboot.models.estimator import ByTarget

        plain = ("regression", "classification")
        if one_of("task", task, ("auto", *self.tasks)) == "auto" and {*plain} <= {*self.tasks}:
            return ByTarget(*(self._estimator(level, one) for one in plain))
        return self._estimator(level, self.tasks[0] if task == "auto" else task)

    def _estimator(self, level: Any, task: str) -> Any:
        from nbboot.models.estimator import BY_TASK

        return BY_TASK[task](self, level)

    def coefficients(
        self, sample: Sample, level: Any, resamples: Resamples | None = None
    ) -> Coefficients | None:
        """The coefficients in the inputs' own units, where this level is linear in them.

        Parameters
        ----------
        sample : Sample
            The coded rows, gaps included.
        level : object
            One level.
        resamples : Resamples, optional
            The training sets. By default there is one, of all rows.

        Returns
        -------
        Coefficients or None
            None unless the level is a linear model, such as `Logistic` or `Cox`.
        """
        return None

    def in_terms(self, sample: Sample) -> tuple["Family", Sample]:
        """The same model as a family, and rows in whose inputs its coefficients are given."""
        return self, sample

    def is_limit(self, level: Any) -> bool:
        """Whether the family ends at this level, so that no grid could go past it.

        Parameters
        ----------
        level : object
            The first or the last level of the grid.

        Returns
        -------
        bool
            False by default.
        """
        return False

    def most_rows(self, level: Any) -> int | None:
        """The most rows that a fit of this level learns from, or None for all of them."""
        return None

    def network(self, sample: Sample, level: Any) -> dict[str, Any] | None:
        """What the methods say of this level, if it is a neural network."""
        return None

    def untamed(self) -> "Family":
        """The family as the textbook has it, with nothing to hold it back outside the data.

        Returns
        -------
        Family
            By default this one. `simulate` uses it.
        """
        return self

    def bind(self, sample: Sample, levels: tuple[Any, ...] | None = None) -> Fitter:
        """Check the sample, and make an analysis's fitter, which takes gaps and weights.

        Parameters
        ----------
        sample : Sample
            The coded rows, gaps included.
        levels : tuple, optional
            The levels to fit; by default the whole grid.

        Returns
        -------
        Fitter
            The family's own, behind the filling of gaps unless it `takes_gaps`.
        """
        sample = with_marking(sample)
        if sample.weights is not None and not (self.foreign or self.reads_weights):
            return WeightingFitter(sample, self.bind(replace(sample, weights=None), levels))
        self.check(sample)
        if sample.layout.cyclic.any() and not self.foreign:
            return CalendarFitter(sample, self.bind(with_calendar(sample), levels))
        seen = sample if self.takes_gaps else filled(sample)
        fitter = self.fitter(seen, tuple(self.grid(seen)) if levels is None else levels)
        return fitter if self.takes_gaps else FillingFitter(sample, fitter)

    def check(self, sample: Sample) -> None:
        """Raise an `InputError` if the family cannot be fitted to this sample.

        Parameters
        ----------
        sample : Sample
            The coded rows.
        """
        if (task := sample.outcome.task) not in self.tasks:
            held, models = sample.outcome.holds, sample.outcome.families
            if task == "classification" and "regression" in self.tasks:
                models += ", or pass task='regression' if it is a quantity"
            raise InputError(
                f"{self.name} predicts {OUTCOMES[self.tasks[0]].holds}, but the target "
                f"{sample.target!r} holds {held}. Use {models}."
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
