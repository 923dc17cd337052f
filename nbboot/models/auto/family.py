"""The family whose levels are kinds of model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from nbboot.checks.arguments import one_of, whole
from nbboot.checks.limits import MIN_ROWS
from nbboot.data.gaps import with_calendar, with_marking
from nbboot.data.sample import Resamples, Sample
from nbboot.models.auto.learner import KINDS, Learnt, Models
from nbboot.models.auto.preparation import FitRows, Logarithm, Odds, Tamed, most_rows, unit_codes
from nbboot.models.auto.smoothers import ALL_WAVES
from nbboot.models.family import Coefficients, Description, Family, Fits, Fitter, ordered_levels
from nbboot.models.fitter import EachKept, Kept, all_rows, points_of
from nbboot.models.linear.coefficients import TermMatrix
from nbboot.models.proportional.scores import LIKELIHOODS

if TYPE_CHECKING:
    from nbboot.models.auto.proportional import ProportionalModels

# These targets are fitted as they are; the others through a likelihood, loaded only for them.
DIRECT_TASKS = ("regression", "classification")


class Auto(Family):
    """Several kinds of model for any target, each tuning itself inside every fit.

    The levels, simplest first, are "linear" (ridge or logistic regression), "additive" (a smooth
    curve for each input), "kernel" (those curves and smooth interactions), "trees" (gradient
    boosting), "blend" (the mean of the last two) and "average" (of "linear", "kernel" and "trees").
    The average is chosen unless a simpler kind is clearly as good. Each takes text, dates and empty
    cells, and fits the logarithm of a positive target where that predicts better. For survival,
    counts and ordered classes, each kind gives the score of a Cox, Poisson or proportional odds
    model.

    Parameters
    ----------
    kinds : str or list of str, optional
        The kinds to try. By default, all six.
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
    tasks = (*DIRECT_TASKS, *LIKELIHOODS)
    ordered = False
    presumed = "average"
    takes_gaps = reads_weights = True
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

    def line(
        self, sample: Sample, level: Any
    ) -> tuple[Coefficients, np.ndarray, dict[str, Any]] | None:
        """The linear kind in the units of `sample`, which has its calendar: the coefficients, what
        fills each input's gaps, and its transforms. Its scalings are part of the coefficients."""
        if level != "linear":
            return None
        fitter = AutoFitter(sample, (level,), self.max_rows)
        models, design = fitter._fit(all_rows(), *fitter.places_by_rows), TermMatrix(sample)
        [part] = (models if isinstance(models, Models) else models.scores[0]).kinds[0]
        columns, link, scores = part.columns, part.link, part.scores
        about: dict[str, Any] = {}
        if isinstance(scores, Tamed):
            ends = (columns.mean + columns.spread * scores.numbers)[..., 0].T
            names = np.array(sample.layout.names)[columns.number_inputs].tolist()
            about["limits"] = {n: e for n, e in zip(names, ends, strict=True) if e[0] > -np.inf}
            scores = scores.scores
        found = scores(columns(design.probes()))
        if isinstance(link, Odds):
            if len(found) != sample.outputs:  # a class is absent
                return None
            found = found[1:] - found[0] if len(found) > 1 else found
        elif sample.outcome.judges_labels:  # too few rows to learn from
            return None
        else:
            found = link.mean + link.spread * found
        if isinstance(link, Logarithm):
            found += np.log(link.factor)
            about |= {"link": "log", "constants": {"shift": link.shift}}
        found[:, 1:] -= found[:, :1]
        estimate, leading = found @ design.to_units(), design.names[:1]
        ratio = "odds" if isinstance(link, Odds) else None
        if not isinstance(models, Models):
            estimate, leading, ratio = models.in_baseline(estimate)
            about["damped"] = True
        fills = np.where(sample.layout.numeric, design.base, np.nan)
        fills[columns.number_inputs] = columns.mean[:, 0]
        fills[columns.flag_inputs[columns.stands_in]] = columns.flag_codes[columns.stands_in]
        terms = (*leading, *design.names[1:])
        sources = (*(None for _ in leading), *(term.place for term in design.terms))
        is_logit = isinstance(link, Odds)
        fit = Coefficients(
            terms, sources, estimate[None], is_logit, True, None, np.inf, None, ratio
        )
        return fit, fills, about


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

    def _fit(self, one: Resamples, most: int) -> "Models | ProportionalModels":
        sample, kinds = self.sample, [self.levels[place] for place in self.places_by_rows[most]]
        x = sample.x if one.x is None else one.x[0]
        y = sample.y if one.y is None else one.y[0]
        rows = FitRows.of(x, y, one.weights(sample)[0], unit_codes(sample), most)
        return _fit_models(kinds, rows, sample)[0]

    def working_bytes(self) -> int:
        """The additive kind holds a few copies of its curves' basis."""
        columns = 2 * len(self.sample.layout.sources) + ALL_WAVES
        return 32 * max(self.places_by_rows) * columns

    def describe(self, seed: int) -> Description:
        return Description.lacking("self_tuning")


def _predict_only_kind(models: "Models | ProportionalModels", at: np.ndarray) -> np.ndarray:
    return np.asarray(models.predict(at)[0])


def _fit_models(
    kinds: Sequence[str], rows: FitRows, sample: Sample
) -> tuple["Models | ProportionalModels", list[Learnt]]:
    if sample.weights is not None:
        weights = sample.weights[rows.place >= 0]
        rows = replace(rows, worth=weights.mean() ** 2 / np.square(weights).mean())
    if sample.outcome.task in DIRECT_TASKS:
        return Models.fit(kinds, rows, sample.layout, len(sample.labels or ()))
    from nbboot.models.auto.proportional import ProportionalModels

    return ProportionalModels.fit(kinds, rows, sample.layout, sample.outcome)


@dataclass(frozen=True, eq=False)
class FittedKind:
    """One kind's fit. Arrays cover every row of the sample, whether or not it was used."""

    name: str
    _model: "Models | ProportionalModels"
    _learnt: Learnt
    _sample: Sample
    _place: np.ndarray

    def predict(self, x: np.ndarray) -> np.ndarray:
        """(point, output) at coded inputs."""
        return np.asarray(self._model.predict(self._sample.layout.add_calendar(x))[0])

    @cached_property
    def fitted(self) -> np.ndarray:
        """(row, output)."""
        return self.predict(self._sample.x)

    @cached_property
    def held_out(self) -> np.ndarray:
        """(row, output), each without the row and its copies, or without its group or stretch of
        time. Trees leave out a fifth of the rows. A row of weight 0 played no part at all; the
        others did help to tune the settings, which flatters them most in wide tables."""
        values, unused = self._model.outputs(self._learnt.held_out)[self._place], self._place < 0
        if unused.any():
            values[unused] = self.predict(self._sample.x[unused])
        return np.asarray(values)

    @property
    def leverage(self) -> np.ndarray | None:
        """(row,): the weight of a row's own target in its score. Trees and mixtures have none."""
        leverage = self._learnt.leverage
        return None if leverage is None else np.where(self._place < 0, 0, leverage[self._place])


def fit_kinds(
    sample: Sample, weights: np.ndarray | None = None, kinds: Sequence[str] = KINDS
) -> dict[str, FittedKind]:
    """Fit each kind as `Auto` does, simplest first.

    `weights` gives each row a count, or a boolean that picks a subset, which multiplies the
    sample's own weights. The same rows always give the same fits.
    """
    counts = np.ones(len(sample)) if weights is None else np.asarray(weights, dtype=float)
    counts = counts if sample.weights is None else counts * sample.weights
    dated = with_calendar(with_marking(sample))
    rows = FitRows.of(dated.x, sample.y, counts, unit_codes(sample))
    models, learnt = _fit_models(kinds, rows, dated)
    return {
        name: FittedKind(name, models.only(place), learnt[place], sample, rows.place)
        for place, name in enumerate(kinds)
    }
