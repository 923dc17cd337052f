"""The family whose levels are kinds of model."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from nbboot.checks.arguments import one_of
from nbboot.data.resamples import Resamples
from nbboot.data.sample import Sample
from nbboot.models.auto.learner import KINDS
from nbboot.models.auto.model import Models
from nbboot.models.auto.rows import FitRows, unit_codes
from nbboot.models.family import Description, Family, Fits, Fitter, ordered_levels
from nbboot.models.fitter import EachKept, Kept, KeptFit


class Auto(Family):
    """Several kinds of model for numbers or classes, each tuning itself inside every fit.

    The levels, simplest first, are "linear" (ridge or logistic regression), "additive" (a smooth
    curve for each input), "kernel" (those curves and smooth interactions), "trees" (gradient
    boosting) and "blend" (the mean of the last two). Each takes text, dates and empty cells, and
    fits the logarithm of a positive target where that predicts better.

    Parameters
    ----------
    kinds : str or list of str, optional
        The kinds to try. By default, all five.

    Examples
    --------
    >>> import nbboot
    >>> nbboot.Auto(["trees", "linear"])
    Auto(['linear', 'trees'])
    >>> x = [[0], [1], [2], [3], [4], [5], [6], [7]]
    >>> model = nbboot.Auto().estimator("linear").fit(x, [1, 3, 5, 7, 9, 11, 13, 15])
    >>> model.predict([[10]]).round(3)
    array([21.])
    """

    level_name = "kind of model"
    tasks = ("regression", "classification")
    ordered = False
    takes_gaps = True

    def __init__(self, kinds: str | Iterable[str] | None = None) -> None:
        places = ordered_levels("kinds", kinds, lambda n, kind: KINDS.index(one_of(n, kind, KINDS)))
        self.kinds = None if places is None else tuple(KINDS[place] for place in places)

    def __repr__(self) -> str:
        return f"Auto({'' if self.kinds is None else list(self.kinds)})"

    def grid(self, sample: Sample) -> tuple[str, ...]:
        return self.kinds or KINDS

    def is_limit(self, level: Any) -> bool:
        return True

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return AutoFitter(sample, levels)

    def estimator(self, level: Any, task: str = "auto") -> Any:
        """An unfitted scikit-learn estimator for one kind, which takes a table as it comes.

        Parameters
        ----------
        level : str
            The kind of model.
        task : {"auto", "regression", "classification"}
            With "auto", a target of text, booleans or two values holds classes.

        Returns
        -------
        estimator
            It predicts what the family predicts from the same rows.
        """
        from nbboot.models.auto.estimators import AutoClassifier, AutoRegressor
        from nbboot.models.transformers import for_task

        kind = one_of("level", np.asarray(level).tolist(), KINDS)
        return for_task(task, AutoRegressor(kind), AutoClassifier(kind))


class AutoFitter(Fitter):
    slow = lean = takes_unseen = True
    max_chunk = 4

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        sample, error = self.sample, ""
        counts, units = resamples.weights(sample), unit_codes(sample)
        numeric, classes = sample.layout.numeric, len(sample.labels or ())
        shape = (len(resamples), len(self.levels), at.shape[-2], sample.outputs)
        prediction = np.full(shape, np.nan)
        for replicate in range(len(resamples)):
            x = sample.x if resamples.x is None else resamples.x[replicate]
            y = sample.y if resamples.y is None else resamples.y[replicate]
            rows = FitRows.of(x, y, counts[replicate], units)
            try:
                models, _ = Models.fit(self.levels, rows, numeric, classes)
            except np.linalg.LinAlgError as failure:
                error = error or str(failure)
            else:
                prediction[replicate] = models.predict(at[replicate] if at.ndim == 3 else at)
        return Fits(prediction, error=error)

    def keep(self, resamples: Resamples) -> Kept:
        return EachKept.of(self._keep_one, resamples)

    def _keep_one(self, one: Resamples) -> KeptFit:
        sample = self.sample
        rows = FitRows.of(sample.x, sample.y, one.weights(sample)[0], unit_codes(sample))
        models, _ = Models.fit(self.levels, rows, sample.layout.numeric, len(sample.labels or ()))
        return partial(_predict_only_kind, models)

    def describe(self, seed: int) -> Description:
        reason = "the kinds of model tune themselves, and share no way to count their parameters"
        return Description(absent=dict.fromkeys(("df", "log_evidence", "bits"), reason))


def _predict_only_kind(models: Models, at: np.ndarray) -> np.ndarray:
    return np.asarray(models.predict(at)[0])
