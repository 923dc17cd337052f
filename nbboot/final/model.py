"""`final_model`: the chosen model, ready for new cases."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.checks.arguments import fraction
from nbboot.data.sample import Sample
from nbboot.data.subgroups import Subgroups
from nbboot.errors import InputError
from nbboot.final.evaluation import Promise, Trial, new_sample
from nbboot.final.evidence import ProbabilityEvidence, held_out_misses
from nbboot.final.matching import coded
from nbboot.final.predictor import BLOCK, RowPredictor
from nbboot.final.recipe import checked_fit, chosen_study
from nbboot.final.rows import RERUN
from nbboot.outcomes.classes import Classes
from nbboot.outcomes.numbers import Numbers
from nbboot.stats.decomposition import all_classes, decide
from nbboot.stats.new_cases import Misses
from nbboot.study.coefficients import coefficient_table
from nbboot.study.points import outside
from nbboot.topics.reading import Result


def final_model(result: xr.Dataset, model: Any = None) -> "FinalModel":
    """Fit the chosen model to the rows that were validated, and hand it over.

    It is the very fit that the result describes, made with the same seed. If the analysis had a
    `holdout`, the rows that were kept back stay out of it.

    Parameters
    ----------
    result : xarray.Dataset
        A result of `validate` or `select`, fresh or from `load`.
    model : Family, estimator or callable, optional
        The model that was validated. A built-in family needs none. A result holds no code, so
        any other model must be given again, and is checked against the result.

    Returns
    -------
    FinalModel
        It has `predict`, `predict_interval`, `evaluate` and `coefficients`, and for classes
        `predict_proba` and `classes_`. It can be pickled, and holds the validated rows.

    Raises
    ------
    InputError
        If the result is of another kind or lacks its rows, or if `model` is missing or is not the
        one that was validated.

    Examples
    --------
    >>> import nbboot
    >>> import numpy as np
    >>> import pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> table = pd.DataFrame({"dose": rng.uniform(0, 10, 80)})
    >>> table["effect"] = 20 + 3 * table["dose"] + rng.normal(0, 2, 80)
    >>> model = nbboot.final_model(nbboot.select(nbboot.Linear(), table, "effect", rng=0))
    >>> model.predict_interval(pd.DataFrame({"dose": [5]}), confidence=0.8).round()
       prediction  lower  upper  extrapolated
    0        35.0   33.0   37.0         False
    """
    if not isinstance(result, xr.Dataset):
        raise InputError(
            f"result is a {type(result).__name__}. Give what validate or select returned, or open "
            "a saved result with nbboot.load."
        )
    read = Result(result)
    if read.kind not in ("validation", "selection"):
        raise InputError(
            f"This result is a {read.kind}, which chooses no model to hand over. Give a result of "
            "validate or select."
        )
    kinds = {Numbers.task: FinalRegressor, Classes.task: FinalClassifier}
    return kinds[read.outcome.task](read, model)


class FinalModel(ABC):
    """The chosen model, fitted to the validated rows. `final_model` makes it.

    Every method takes a table as it comes, with text, dates and empty cells. Columns are matched
    by name, and others are ignored; those of an array go by position.

    Attributes
    ----------
    level_ : object
        The chosen level.
    feature_names_in_ : ndarray of str
        The inputs' names.
    n_features_in_ : int
        How many there are.
    """

    def __init__(self, result: Result, model: Any) -> None:
        self._study = chosen_study(result, model)
        self._fit = checked_fit(self._study, result, given=model is not None)
        self._sample, self._settings = self._study.sample, result.settings
        self._predictor = RowPredictor(self._sample, self._study.family.takes_gaps)
        self._phrase, self._promise = result.model_phrase, Promise.of(result)
        [self.level_] = self._study.levels
        self.feature_names_in_ = np.array(self._sample.layout.names, dtype=object)
        self.n_features_in_ = len(self.feature_names_in_)

    def __repr__(self) -> str:
        rows = f"{len(self._sample):,} rows"
        return f"<Final model of {self._sample.target!r}: {self._phrase}, fitted to {rows}>"

    def __getstate__(self) -> dict[str, Any]:
        """The study holds the user's function, which may not pickle; what needs it is done now."""
        _ = self._coefficients, self._knows_its_folds and self._evidence
        return {name: value for name, value in vars(self).items() if name != "_study"}

    def predict(self, X: Any) -> np.ndarray:
        """Predict the target of each row.

        Parameters
        ----------
        X : DataFrame or array
            The new cases.

        Returns
        -------
        ndarray
            Numbers, or your own labels. Of two classes, the positive one is predicted above the
            result's `threshold`.

        Examples
        --------
        >>> import nbboot
        >>> x = [0, 1, 2, 3, 4, 5, 6, 7]
        >>> result = nbboot.select(nbboot.Linear(), x, [1, 3, 5, 7, 9, 11, 13, 15], rng=0)
        >>> nbboot.final_model(result).predict([10]).round(3)
        array([21.])
        """
        return self._answers(self._outputs(coded(self._sample.layout, X)[0]))

    def predict_interval(self, X: Any, confidence: float = 0.95) -> pd.DataFrame:
        """Predict each row, with an interval, and say whether it lies outside the data.

        For a quantity, the interval is for the new case's own value, noise included. It comes from
        the model's misses on held-out rows, so the first call makes a few more fits. For classes,
        it is for the probability.

        Parameters
        ----------
        X : DataFrame or array
            The new cases.
        confidence : float, default 0.95
            The share of the intervals that should hold the truth.

        Returns
        -------
        DataFrame
            On the index of `X`: `prediction`, `lower`, `upper`, and `extrapolated`, which marks a
            number outside the observed range, an unseen category, or a gap where there was none.
            Classes also get `probability`, which the bounds belong to: that of the positive one
            of two classes, and otherwise that of the predicted class.

        Examples
        --------
        >>> import nbboot
        >>> x = [0, 1, 2, 3, 4, 5, 6, 7]
        >>> result = nbboot.select(nbboot.Linear(), x, [1, 4, 5, 6, 9, 12, 13, 14], rng=0)
        >>> nbboot.final_model(result).predict_interval([3, 30])["extrapolated"].tolist()
        [False, True]
        """
        confidence = fraction("confidence", confidence, 0.95)
        x, index = coded(self._sample.layout, X)
        self._require_folds()
        outputs = self._outputs(x)
        columns = {
            "prediction": self._answers(outputs),
            **self._bounds(x, outputs, confidence),
            "extrapolated": outside(self._sample, x).any(axis=1),
        }
        return pd.DataFrame(columns, index=index)

    def evaluate(self, X: Any, y: Any, *, groups: Any = None, by: Any = None) -> xr.Dataset:
        """Test the model on rows with known targets, and set its error beside the promised one.

        Parameters
        ----------
        X : DataFrame or array
            Rows that the model has not seen, such as those of another site or a later year.
        y : array or str
            The target, or the name of its column in `X`. A row without one is left out.
        groups : array or str, optional
            The group of each row, such as a patient, if some rows belong together.
        by : array or str, optional
            A column whose groups each get their own figures. It may also be an input.

        Returns
        -------
        xarray.Dataset
            `performance` and `performance_interval` on these rows, `promised`, and for each input
            whether it has `shifted`. Read it with ``.nbboot.verdict()`` or
            ``.nbboot.report(path)``.

        Examples
        --------
        >>> import nbboot
        >>> x = [0, 1, 2, 3, 4, 5, 6, 7]
        >>> result = nbboot.select(nbboot.Linear(), x, [1, 3, 5, 7, 9, 11, 13, 15], rng=0)
        >>> test = nbboot.final_model(result).evaluate([1, 2, 3, 4, 5], [4, 4, 8, 8, 12])
        >>> round(test.performance.sel(metric="mae").item(), 3)
        1.0
        """
        new, subgroups = new_sample(self._sample, X, y, groups), Subgroups.read(X, by)
        outputs = self._outputs(new.x)
        trial = Trial(self._sample, new, outputs, self._inside(new, outputs))
        return trial.result(self._promise, groups, subgroups)

    def coefficients(self) -> pd.DataFrame:
        """Give the coefficients of a linear or logistic model, in the inputs' own units.

        Returns
        -------
        DataFrame
            `estimate`, `lower` and `upper` at the result's confidence, for `intercept` and then
            each term. A category is set against the first one, and a class is in log odds.

        Raises
        ------
        InputError
            If the model is not linear in its inputs.

        Examples
        --------
        >>> import nbboot
        >>> x = [0, 1, 2, 3, 4, 5, 6, 7]
        >>> result = nbboot.select(nbboot.Linear(), x, [1, 3, 5, 7, 9, 11, 13, 15], rng=0)
        >>> nbboot.final_model(result).coefficients()["estimate"].round(3).to_dict()
        {'intercept': 1.0, 'x': 2.0}
        """
        if self._coefficients is None:
            raise InputError(
                f"There are no coefficients for {self._phrase}. Only Linear, Ridge, Logistic and "
                "the straight level of Polynomial or Spline have them. Validate one of those, or "
                "read importance in the result of validate."
            )
        self._require_folds()
        return self._coefficients.copy()

    @cached_property
    def _coefficients(self) -> pd.DataFrame | None:
        return coefficient_table(self._study, 0, self._settings["confidence"])

    def _require_folds(self) -> None:
        if not self._knows_its_folds:
            raise InputError(
                "An interval must honour this result's groups or time, which release 0.1.0 did not "
                f"keep. {RERUN}"
            )

    def _inside(self, new: Sample, outputs: np.ndarray) -> np.ndarray | None:
        """Which targets lie in their intervals. None where those are not for the target itself."""
        return None

    @property
    def _knows_its_folds(self) -> bool:
        return not (
            self._sample.independent and (self._settings["groups"] or self._settings["time"])
        )

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        """(row, output)."""
        return np.asarray(self._predictor(self._fit, x)[0])

    @cached_property
    @abstractmethod
    def _evidence(self) -> Any:
        """What the intervals rest on."""

    @abstractmethod
    def _answers(self, outputs: np.ndarray) -> np.ndarray:
        """The predictions as the user knows the target."""

    @abstractmethod
    def _bounds(
        self, x: np.ndarray, outputs: np.ndarray, confidence: float
    ) -> dict[str, np.ndarray]:
        """The columns of `predict_interval` that say how sure the predictions are."""


class FinalRegressor(FinalModel):
    """The final model of a quantity."""

    @cached_property
    def _evidence(self) -> Misses:
        return held_out_misses(self._study)

    def _answers(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def _bounds(
        self, x: np.ndarray, outputs: np.ndarray, confidence: float
    ) -> dict[str, np.ndarray]:
        lower, upper = self._evidence.bounds(outputs[:, 0], confidence)
        return {"lower": lower, "upper": upper}

    def _inside(self, new: Sample, outputs: np.ndarray) -> np.ndarray | None:
        if not self._knows_its_folds:
            return None
        lower, upper = self._evidence.bounds(outputs[:, 0], self._settings["confidence"])
        rounding = np.sqrt(np.finfo(float).eps) * self._sample.y.std()
        return np.asarray((lower - rounding <= new.y) & (new.y <= upper + rounding))


class FinalClassifier(FinalModel):
    """The final model of classes."""

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`. Of two, the positive one is last."""
        return np.asarray(pd.Series(list(self._sample.labels or ())).to_numpy())

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probability of each class.

        Parameters
        ----------
        X : DataFrame or array
            The new cases.

        Returns
        -------
        ndarray of shape (row, class)
            In the order of `classes_`.

        Examples
        --------
        >>> import nbboot
        >>> x, y = [0, 1, 2, 3, 4, 5, 6, 7], list("nnnynyyy")
        >>> model = nbboot.final_model(nbboot.select(nbboot.Logistic(1), x, y, rng=0))
        >>> model.classes_.tolist(), model.predict_proba([3.5]).round(2).tolist()
        (['n', 'y'], [[0.5, 0.5]])
        """
        return all_classes(self._outputs(coded(self._sample.layout, X)[0]))

    @cached_property
    def _evidence(self) -> ProbabilityEvidence:
        return ProbabilityEvidence.gather(self._study)

    def _answers(self, outputs: np.ndarray) -> np.ndarray:
        return np.asarray(self.classes_[decide(outputs, self._settings["threshold"])])

    def _bounds(
        self, x: np.ndarray, outputs: np.ndarray, confidence: float
    ) -> dict[str, np.ndarray]:
        evidence, rows = self._evidence, np.arange(len(x))
        about = np.ones_like(rows) if outputs.shape[1] == 1 else outputs.argmax(axis=1)
        probability, bounds = all_classes(outputs)[rows, about], np.empty((2, len(x)))
        for label in np.unique(about):
            own = rows[about == label]
            for some in np.array_split(own, -(-len(own) // BLOCK)):
                halves = all_classes(self._predictor(evidence.halves, x[some]))[..., label]
                halves = halves[~np.isnan(halves).any(axis=1)]
                bounds[:, some] = evidence.lines[label].bounds(
                    probability[some], halves, confidence
                )
        return {"probability": probability, "lower": bounds[0], "upper": bounds[1]}
