"""The family whose levels are kinds of model."""

from collections.abc import Iterable
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from nbboot.checks.arguments import one_of, whole
from nbboot.checks.limits import MIN_ROWS
from nbboot.data.sample import Resamples, Sample
from nbboot.models.auto.learner import KINDS, Models
from nbboot.models.auto.preparation import FitRows, most_rows, unit_codes
from nbboot.models.auto.smoothers import ALL_WAVES
from nbboot.models.family import Description, Family, Fits, Fitter, ordered_levels
from nbboot.models.fitter import EachKept, Kept, points_of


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
    max_rows : int, optional
        The most rows that a fit learns from, drawn at random. By default "linear" and "additive"
        use every row, and the others 10,000.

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
    max_rows: int | None = None

    def __init__(
        self, kinds: str | Iterable[str] | None = None, max_rows: int | None = None
    ) -> None:
        places = ordered_levels("kinds", kinds, lambda n, kind: KINDS.index(one_of(n, kind, KINDS)))
        self.kinds = None if places is None else tuple(KINDS[place] for place in places)
        self.max_rows = None if max_rows is None else whole("max_rows", max_rows, MIN_ROWS)

    def __repr__(self) -> str:
        given = [] if self.kinds is None else [str(list(self.kinds))]
        given += [] if self.max_rows is None else [f"max_rows={self.max_rows}"]
        return f"Auto({', '.join(given)})"

    def most_rows(self, level: Any) -> int | None:
        return most_rows(level, self.max_rows)

    def grid(self, sample: Sample) -> tuple[str, ...]:
        return self.kinds or KINDS

    def is_limit(self, level: Any) -> bool:
        return True

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return AutoFitter(sample, levels, self.max_rows)

    def _estimator(self, level: Any, task: str) -> Any:
        return super()._estimator(one_of("level", np.asarray(level).tolist(), KINDS), task)


class AutoFitter(Fitter):
    slow = lean = takes_unseen = True
    max_chunk = 4

    def __init__(self, sample: Sample, levels: tuple[Any, ...], max_rows: int | None) -> None:
        super().__init__(sample, levels)
        # Kinds that learn from the same rows share much of their work.
        self.places_by_rows: dict[int, list[int]] = {}
        for place, kind in enumerate(levels):
            rows = min(most_rows(kind, max_rows) or len(sample), len(sample))
            self.places_by_rows.setdefault(rows, []).append(place)

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        shape = (len(resamples), len(self.levels), at.shape[-2], self.sample.outputs)
        prediction, error = np.full(shape, np.nan), ""
        for replicate, (most, places) in product(
            range(len(resamples)), self.places_by_rows.items()
        ):
            try:
                models = self._fit(resamples[replicate : replicate + 1], most)
            except np.linalg.LinAlgError as failure:
                error = error or str(failure)
            else:
                prediction[replicate, places] = models.predict(points_of(at, replicate))
        return Fits(prediction, error=error)

    def keep(self, resamples: Resamples) -> Kept:
        [most] = self.places_by_rows
        return EachKept.of(lambda one: partial(_predict_only_kind, self._fit(one, most)), resamples)

    def _fit(self, one: Resamples, most: int) -> Models:
        sample, kinds = self.sample, [self.levels[place] for place in self.places_by_rows[most]]
        x = sample.x if one.x is None else one.x[0]
        y = sample.y if one.y is None else one.y[0]
        rows = FitRows.of(x, y, one.weights(sample)[0], unit_codes(sample), most)
        return Models.fit(kinds, rows, sample.layout, len(sample.labels or ()))[0]

    def working_bytes(self) -> int:
        """The additive kind holds a few copies of its curves' basis."""
        columns = 2 * len(self.sample.layout.sources) + ALL_WAVES
        return 32 * max(self.places_by_rows) * columns

    def describe(self, seed: int) -> Description:
        return Description.lacking("self_tuning")


def _predict_only_kind(models: Models, at: np.ndarray) -> np.ndarray:
    return np.asarray(models.predict(at)[0])
