"""What a final model does, whatever its target is."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.checks.arguments import fraction
from nbboot.data.prepare import Subgroups
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.final.evaluation import Promise, evaluation
from nbboot.final.evidence import RowPredictor, held_out
from nbboot.final.matching import coded, new_sample, own_columns, target_parts, without_repeats
from nbboot.final.mending import Mending, unmoved
from nbboot.final.migration import RERUN, upgraded
from nbboot.final.pickling import pack, unpack
from nbboot.final.recipe import check_fit, chosen_study, full_fit, lost_units, stored_weights
from nbboot.final.weights import network_weights
from nbboot.present.promise import repeats_training
from nbboot.present.result import Result
from nbboot.results.language import with_language
from nbboot.results.schema import settings_of
from nbboot.stats.link_line import LinkLine
from nbboot.stats.metrics import HeldOut
from nbboot.study.coefficients import coefficient_table
from nbboot.study.extrapolation import Extrapolation

_AUTO_LINE = ("Auto", "linear")


class FinalModel(ABC):
    """The chosen model, fitted to the validated rows. `final_model` makes it.

    Every method takes a table as it comes, with text, dates and empty cells. Columns are matched
    by name, and others are ignored; those of an array go by position. Text is read as the validated
    file was: with its decimal mark, order of dates, units, value labels and codes for missing.

    Attributes
    ----------
    level_ : object
        The chosen level.
    feature_names_in_ : ndarray of str
        The inputs' names.
    n_features_in_ : int
        How many there are.
    """

    # The models to validate instead, for someone who wants coefficients.
    _with_coefficients: ClassVar[str]
    _most_rows: int | None = None
    # Of a recalibrated model: its line, and its evaluation on held-out rows as plain data.
    _mending: Mending | None = None
    _tested: dict[str, Any] | None = None

    def __init__(self, result: Result, model: Any) -> None:
        result = upgraded(result)
        self._study = chosen_study(result, model)
        self._stored_weights = stored_weights(self._study, result, given=model is not None)
        self._fit = full_fit(self._study, self._stored_weights)
        if self._stored_weights is None:
            check_fit(self._fit, self._study, result, given=model is not None)
        self._sample, self._settings = self._study.sample, result.settings
        self._predictor = RowPredictor(self._sample, self._study.fitter.takes_unseen)
        self._phrase, self._promise = result.model_phrase, Promise.of(result)
        if result.family not in self._phrase:
            self._phrase += f" of {result.family}"
        [self.level_] = self._study.levels
        self._most_rows = self._study.family.most_rows(self.level_)
        self.feature_names_in_ = np.array(self._sample.layout.names, dtype=object)
        self.n_features_in_ = len(self.feature_names_in_)

    def __repr__(self) -> str:
        rows = f"{len(self._sample):,} rows"
        if self._most_rows is not None and self._most_rows < len(self._sample):
            rows = f"a random {self._most_rows:,} of {rows}"
        if self._mending:
            rows += f", recalibrated on {len(self._mending.rows):,}"
        return f"<Final model of {self._subject}: {self._phrase}, fitted to {rows}>"

    @property
    def _subject(self) -> str:
        return repr(self._sample.target)

    def __getstate__(self) -> dict[str, Any]:
        """The study holds the user's function, which may not pickle; what needs it is done now."""
        _ = self._coefficients, self._knows_its_folds and self._evidence
        left_out = ("_study", "_stored_weights", "_extrapolation")
        return {name: pack(value) for name, value in vars(self).items() if name not in left_out}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: unpack(value) for name, value in state.items()})

    def predict(self, X: Any) -> np.ndarray:
        """Predict the target of each row.

        Parameters
        ----------
        X : DataFrame or array
            The new cases.

        Returns
        -------
        ndarray
            Numbers, your own labels, or for survival the risk of the event by the horizon. Of two
            classes, the positive one is predicted above the result's `threshold`. A number stops
            at a limit that the validated targets show, such as a pile of zeros.

        Examples
        --------
        >>> import nbboot
        >>> x = [0, 1, 2, 3, 4, 5, 6, 7]
        >>> result = nbboot.select(nbboot.Linear(), x, [1, 3, 5, 7, 9, 11, 13, 15], rng=0)
        >>> nbboot.final_model(result).predict([10]).round(3)
        array([21.])
        """
        return self._answers(self._outputs(coded(self._sample, X)[0]))

    def predict_interval(self, X: Any, confidence: float = 0.95) -> pd.DataFrame:
        """Predict each row, with an interval, and say whether it lies outside the data.

        For a quantity, the interval is for the new case's own value, noise included. It comes from
        the model's misses on held-out rows, so the first call makes a few more fits. For classes,
        it is for the probability, and for survival the risk.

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
            number outside the observed range, an unseen category, a gap where there was none, a
            row that is far from every validated one, or a prediction outside the targets' range.
            Classes also get `probability`, which the bounds belong to, and `probability_of`, which
            names its class: the positive one of two, and otherwise the predicted one.

        Examples
        --------
        >>> import nbboot
        >>> x = [0, 1, 2, 3, 4, 5, 6, 7]
        >>> result = nbboot.select(nbboot.Linear(), x, [1, 4, 5, 6, 9, 12, 13, 14], rng=0)
        >>> nbboot.final_model(result).predict_interval([3, 30])["extrapolated"].tolist()
        [False, True]
        """
        x, index = coded(self._sample, X)
        return self._with_bounds(x, index, self._outputs(x), confidence)

    def _with_bounds(
        self, x: np.ndarray, index: pd.Index, outputs: np.ndarray, confidence: float
    ) -> pd.DataFrame:
        confidence = fraction("confidence", confidence, 0.95)
        self._require_folds()
        columns = {
            "prediction": self._answers(outputs),
            **self._bounds(x, outputs, confidence),
            "extrapolated": self._extrapolated(x, outputs),
        }
        return pd.DataFrame(columns, index=index)

    def evaluate(
        self,
        X: Any,
        y: Any,
        *,
        event: Any = None,
        exposure: Any = None,
        weights: Any = None,
        groups: Any = None,
        by: Any = None,
        costs: Mapping[str, float] | None = None,
        good_enough: float | str | None = None,
        language: str | None = None,
    ) -> xr.Dataset:
        """Test the model on rows with known targets, and set its error beside the promised one.

        Parameters
        ----------
        X : DataFrame or array
            Rows that the model has not seen, such as those of another site or a later year.
        y : array or str
            The target, or the name of its column in `X`. A row without one is left out, as is
            a row with an empty input if the validation had ``missing="drop"``.
        event, exposure : array or str, optional
            How each follow-up ended, or what each count is in proportion to. By default it is the
            column that the validation had. The follow-up must reach the model's horizon.
        weights : array, str or False, optional
            How many cases each row stands for. By default it is the validation's column, if `X`
            has that. False counts the rows alike.
        groups : array, str or False, optional
            The group of each row, such as a patient, if some rows belong together. By default they
            are grouped as the validated rows were, if `X` shows that. False makes them independent.
        by : array or str, optional
            A column whose groups each get their own figures. It may also be an input.
        costs : dict, optional
            As in `validate`, and by default the validation's. Other costs set another threshold
            for this test, and leave that of `predict` as it is.
        good_enough : float or str, optional
            As in `validate`, and by default the validation's, unless the costs differ.
        language : str, optional
            As in `validate`, and by default the validation's.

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
        stakes = self._promise.stakes(self._sample, self._settings, costs, good_enough)
        new, settings, given = self._known_rows(X, y, groups, weights, event, exposure)
        outputs = self._outputs(new.x)
        inside, extrapolated = self._checks(new, outputs)
        found = evaluation(
            self._promise,
            self._sample,
            new,
            outputs,
            basis=self._basis,
            stakes=stakes,
            inside=inside,
            extrapolated=extrapolated,
            by=Subgroups.read(without_repeats(self._sample.layout, X), by),
            validated=settings,
            given=given,
        )
        return with_language(found, settings.get("language") if language is None else language)

    def _known_rows(
        self, X: Any, y: Any, groups: Any, weights: Any, event: Any, exposure: Any
    ) -> tuple[Sample, dict[str, Any], dict[str, Any]]:
        """The rows, the validation's settings as they apply to them, and what has each role."""
        settings, X = self._settings, without_repeats(self._sample.layout, X)
        if groups is not None:
            settings = {**settings, "groups": None, "subjects": None}
        how = (settings.get("subjects") or {}).get("how")
        units: dict[str, Any] = own_columns(settings, X, "groups", "time")
        if groups is not None and groups is not False:
            units["groups"] = groups
        sides = target_parts(self._sample, settings, X, event=event, exposure=exposure)
        if weights is None:
            units |= own_columns(settings, X, "weights")
        elif weights is not False:
            units["weights"] = weights
        new = new_sample(
            self._sample,
            X,
            y,
            missing=settings["missing"],
            validated=settings,
            subjects=how,
            **units | sides,
        )
        if how == "copies" and new.groups is not None:
            units["groups"] = new.groups
        self._check_rows(new)
        return new, settings, units | sides

    def _check_rows(self, new: Sample) -> None:  # noqa: B027
        """Refuse rows on which the model cannot be scored."""

    def recalibrate(
        self,
        X: Any,
        y: Any,
        *,
        event: Any = None,
        exposure: Any = None,
        weights: Any = None,
        groups: Any = None,
    ) -> Self:
        """Give a new final model, shifted and scaled to these rows. This one stays as it is.

        Its promise and its intervals come from cross-validating the recalibration on these rows.

        Parameters
        ----------
        X : DataFrame or array
            Rows that the model has not learnt from, of the population in which it is to be used.
        y : array or str
            The target, or the name of its column in `X`.
        event, exposure, weights, groups : array or str, optional
            As in `evaluate`.

        Returns
        -------
        FinalModel
            Its `recalibration_` is a result that says how well it does on rows like these.

        Raises
        ------
        InputError
            If the slope is not above zero, or the rows are under ten, all of one outcome, or those
            that the model learnt from.

        Examples
        --------
        >>> import nbboot
        >>> x = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
        >>> model = nbboot.final_model(nbboot.select(nbboot.Linear(), x, x, rng=0))
        >>> model.recalibrate(x, [100 + 2 * one for one in x]).predict([5]).round(3)
        array([110.])
        """
        if self._promise.output != "probability":
            raise InputError(
                f"There are no probabilities to recalibrate in {self._phrase}. Validate a model "
                "that has predict_proba."
            )
        new, settings, given = self._known_rows(X, y, groups, weights, event, exposure)
        outputs, line = self._unadjusted(new.x), self._line_for(new)
        mending = Mending.learn(line, new, outputs, settings["seed"])
        own = self._promise.settings | {"recalibration": mending.setting}
        tested = evaluation(
            replace(self._promise, settings=own, figures={}),
            self._sample,
            new,
            mending.held_out,
            basis=new,
            stakes=self._promise.stakes(self._sample, self._settings, None, None),
            inside=None,
            extrapolated=self._extrapolation(new.x),
            by=None,
            validated=settings,
            given=given,
            is_cross_fitted=True,
        )
        if repeats_training(Result(tested)):
            raise InputError(
                "Many of these rows are those that the model learnt from, so they would flatter "
                "it. Recalibrate on rows that it has not seen."
            )
        return self._mended(mending, with_language(tested, settings.get("language")))

    def _line_for(self, new: Sample) -> LinkLine:
        """Where a recalibration on these rows starts."""
        return self._mending.line if self._mending else unmoved(self._sample)

    def _mended(self, mending: Mending, tested: xr.Dataset) -> Self:
        model = object.__new__(type(self))
        vars(model).update(vars(self), _coefficients=None)
        if "_evidence" in vars(model):
            vars(model)["_former_evidence"] = vars(model).pop("_evidence")
        model._mending, model._tested = mending, tested.to_dict(data="array")
        model._promise = self._promise.renewed(Result(tested))
        model._settings = self._settings | {"weights": settings_of(tested)["weights"]}
        return model

    @property
    def recalibration_(self) -> xr.Dataset | None:
        """Of a recalibrated model: its evaluation on rows that the recalibration did not see."""
        return None if self._tested is None else xr.Dataset.from_dict(self._tested).copy(deep=True)

    @property
    def _basis(self) -> Sample:
        """The rows that set the level of the predictions."""
        return self._mending.rows if self._mending else self._sample

    def _held_out(self) -> HeldOut:
        return self._mending.held if self._mending else held_out(self._study)

    def coefficients(self) -> pd.DataFrame:
        """Give the coefficients of a linear model, in the inputs' own units.

        Returns
        -------
        DataFrame
            `estimate`, `lower` and `upper` at the result's confidence, for `intercept` and then
            each term. A category is set against its `reference`, and a class is in log odds.
            An end is infinite where the rows set no bound. The columns `separates` (1 or -1, the
            open end) and `dependent` appear when they mark a term.

        Raises
        ------
        InputError
            If the model is not linear in its inputs, or was recalibrated.

        Examples
        --------
        >>> import nbboot
        >>> x = [0, 1, 2, 3, 4, 5, 6, 7]
        >>> result = nbboot.select(nbboot.Linear(), x, [1, 3, 5, 7, 9, 11, 13, 15], rng=0)
        >>> nbboot.final_model(result).coefficients()["estimate"].round(3).to_dict()
        {'intercept': 1.0, 'x': 2.0}
        """
        if self._mending:
            line = self._mending.line
            raise InputError(
                "A recalibrated model has no coefficients of its own. Ask the original model for "
                "them; on the scale of the link, this one multiplies its score by "
                f"{line.slope:.6g} and adds {', '.join(f'{one:.6g}' for one in line.intercepts)}."
            )
        if self._coefficients is None and (self._settings["family"], self.level_) == _AUTO_LINE:
            raise InputError(
                "Auto's linear model picks its own penalty and scale, so its coefficients have no "
                "intervals and may not be in the target's units. Its equation is on the page of "
                f"validate. For coefficients with intervals, validate {self._with_coefficients}."
            )
        if self._coefficients is None:
            raise InputError(
                f"There are no coefficients for {self._phrase}. To get them, validate "
                f"{self._with_coefficients}. For any model, the result of validate has importance."
            )
        self._require_folds()
        return self._coefficients.copy()

    def weights(self) -> dict[str, Any]:
        """Give the weights of a `Network`, in the inputs' own units.

        A unit is the tanh of the terms times its column of `hidden`, and a score is the units
        times its column of `output`; both start with an `intercept`. A category's term is 0 or 1.

        Returns
        -------
        dict
            The DataFrames `hidden` and `output`, and `fill`, the value of each input's empty cell.
            The score is a number's prediction, and the log of a count's rate. Classes have a score
            each, whose softmax gives the probabilities. For ordered classes, the chance of being
            below each of the `thresholds` is ``expit(threshold - score)``. For survival, `baseline`
            has each ending's hazard at each time, which ``exp(score)`` multiplies.

        Raises
        ------
        InputError
            If the model is no `Network`, or was recalibrated.

        Examples
        --------
        >>> import nbboot
        >>> x = [0, 1, 2, 3, 4, 5, 6, 7]
        >>> result = nbboot.select(nbboot.Network(2), x, [9, 4, 1, 0, 1, 4, 9, 16], folds=3, rng=0)
        >>> nbboot.final_model(result).weights()["hidden"].shape
        (2, 2)
        """
        if self._mending:
            raise InputError("A recalibrated model has no weights of its own. Ask the original.")
        if (found := network_weights(self._fit)) is None:
            raise InputError(
                f"There are no weights for {self._phrase}, since it is no nbboot.Network. A linear "
                "model has coefficients(), and the estimator of a Torch model has module_."
            )
        return found

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write the model as a Python module that needs only numpy.

        The module has `predict(rows)`, for a list of dicts or a DataFrame, and for classes
        `predict_proba(rows)`. It holds the fitted numbers and the categories, and no row.

        Parameters
        ----------
        path : str or path
            A name that ends in .py. Only an earlier export that nobody has edited is replaced.

        Returns
        -------
        Path
            The file.

        Raises
        ------
        InputError
            If the model predicts from its training rows, or needs another library.

        Examples
        --------
        >>> import runpy
        >>> import nbboot
        >>> x = [0, 1, 2, 3, 4, 5, 6, 7]
        >>> result = nbboot.select(nbboot.Linear(), x, [1, 3, 5, 7, 9, 11, 13, 15], rng=0)
        >>> path = nbboot.final_model(result).export("line.py")
        >>> runpy.run_path(path)["predict"]([{"x": 10}]).round(3)
        array([21.])
        """
        from nbboot.final.export.module import export

        return export(self, path)

    @cached_property
    def _coefficients(self) -> pd.DataFrame | None:
        return coefficient_table(self._study.in_terms(), 0, self._settings["confidence"])

    def _require_folds(self) -> None:
        if not self._knows_its_folds:
            raise InputError(
                f"An interval must honour groups or time that this result did not keep. {RERUN}"
            )

    @cached_property
    def _extrapolation(self) -> Extrapolation:
        return Extrapolation(self._sample)

    def _extrapolated(self, x: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return self._extrapolation(x)

    def _checks(self, new: Sample, outputs: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        """Which targets lie in their intervals, if those are for the target itself; and which rows
        are extrapolated."""
        return None, self._extrapolated(new.x, outputs)

    @property
    def _knows_its_folds(self) -> bool:
        return not lost_units(self._sample, self._settings)

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        """(row, output)."""
        return self._adjusted(self._unadjusted(x))

    def _adjusted(self, outputs: np.ndarray) -> np.ndarray:
        return self._mending.line(outputs) if self._mending else outputs

    def _unadjusted(self, x: np.ndarray) -> np.ndarray:
        """The validated model's own."""
        return np.asarray(self._predictor(self._fit, x)[0])

    def _answers(self, outputs: np.ndarray) -> np.ndarray:
        """The predictions as the user knows the target."""
        return self._sample.outcome.decide(outputs, self._settings["threshold"])

    @cached_property
    @abstractmethod
    def _evidence(self) -> Any:
        """What the intervals rest on."""

    @abstractmethod
    def _bounds(
        self, x: np.ndarray, outputs: np.ndarray, confidence: float
    ) -> dict[str, np.ndarray]:
        """The columns of `predict_interval` that say how sure the predictions are."""
