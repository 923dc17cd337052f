"""`final_model`: the chosen model, ready for new cases."""

import copyreg
from typing import Any

import xarray as xr

from nbboot.errors import InputError
from nbboot.final import pickling
from nbboot.final.base import FinalModel
from nbboot.final.classifier import FinalClassifier, FinalOrdered
from nbboot.final.counts import FinalCounts
from nbboot.final.mending import Mending, original, without_rows
from nbboot.final.regressor import FinalRegressor
from nbboot.final.survival import FinalSurvival
from nbboot.final.targets import FinalModels
from nbboot.outcomes.classes import Classes
from nbboot.outcomes.counts import Counts
from nbboot.outcomes.numbers import Numbers
from nbboot.outcomes.ordered import Ordered
from nbboot.outcomes.survival import Survival
from nbboot.present.result import Result
from nbboot.results.schema import Results, settings_of
from nbboot.results.targets import by_target, for_target, is_by_target, plain

KINDS: dict[str, type[FinalModel]] = {
    Numbers.task: FinalRegressor,
    Classes.task: FinalClassifier,
    Counts.task: FinalCounts,
    Ordered.task: FinalOrdered,
    Survival.task: FinalSurvival,
}


def final_model(result: Results, model: Any = None) -> Any:
    """Fit the chosen model to the rows that were validated, and hand it over.

    It is the very fit that the result describes, made with the same seed. If the analysis had a
    `holdout`, the rows that were kept back stay out of it.

    Parameters
    ----------
    result : xarray.Dataset or xarray.DataTree
        A result of `validate` or `select`, fresh or from `load`; or one that
        ``nbboot evaluate --recalibrate`` saved.
    model : Family, estimator or callable, optional
        The model that was validated. A built-in family needs none. A result holds no code, so
        any other model must be given again, and is checked against the result.

    Returns
    -------
    FinalModel
        It has `predict`, `predict_interval`, `evaluate`, `recalibrate`, `coefficients` and
        `export`, for classes `predict_proba` and `classes_`, and for survival `predict_risk` and
        `horizon_`. It can be pickled, and holds the validated rows. For several targets it predicts
        a DataFrame, and ``model[target]`` is each one's own.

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
    if isinstance(result := plain(result), xr.DataTree):
        each = by_target(result)
        is_own = is_by_target("model", model, each)
        models = {name: for_target("model", model, name) if is_own else model for name in each}
        return FinalModels({name: final_model(ds, models[name]) for name, ds in each.items()})
    if not isinstance(result, xr.Dataset):
        raise InputError(
            f"result is a {type(result).__name__}. Give what validate or select returned, or open "
            "a saved result with nbboot.load."
        )
    if (first := original(result)) is not result:
        fitted, tested = final_model(first, model), without_rows(result)
        line = settings_of(tested)["recalibration"]
        return fitted._mended(Mending.read(result, fitted._sample, line), tested)
    read = Result(result)
    if read.kind not in ("validation", "selection"):
        raise InputError(
            f"This result is a {read.kind}, which chooses no model to hand over. Give a result of "
            "validate or select."
        )
    return KINDS[read.outcome.task](read, model)


def recalibrated_result(model: FinalModel, first: xr.Dataset) -> xr.Dataset:
    """The result from which `final_model` gives this recalibration of the model of `first`."""
    tested = model.recalibration_
    assert model._mending and tested is not None
    return model._mending.saved(tested, first)


def unpickle(version: int, task: str) -> FinalModel:
    """Pickles name this function, so it never moves. It runs before their contents are read."""
    if version > pickling.VERSION:
        raise InputError(
            f"This final model was pickled by a newer nbboot: it has version {version}, and this "
            f"release reads up to {pickling.VERSION}. Upgrade nbboot."
        )
    return object.__new__(KINDS[task])


def unpickle_several(models: dict[str, FinalModel]) -> FinalModels:
    """Pickles name this function too."""
    return FinalModels(models)


def _reduced(model: FinalModel) -> tuple[Any, ...]:
    task = next(task for task, kind in KINDS.items() if type(model) is kind)
    return unpickle, (pickling.VERSION, task), model.__getstate__()


for _kind in KINDS.values():
    copyreg.pickle(_kind, _reduced)
copyreg.pickle(FinalModels, lambda models: (unpickle_several, (dict(models),)))
