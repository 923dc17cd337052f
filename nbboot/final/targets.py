"""The final models of several targets."""

from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import pandas as pd
import xarray as xr

from nbboot.data.layout import as_pandas
from nbboot.data.prepare import several_targets
from nbboot.errors import InputError
from nbboot.final.base import FinalModel
from nbboot.results.targets import about_target, as_tree, for_target, is_by_target


class FinalModels(Mapping[str, FinalModel]):
    """One final model for each target, by its name: ``model["yield"].coefficients()``."""

    def __init__(self, models: dict[str, FinalModel]) -> None:
        self._models = models

    def __getitem__(self, target: str) -> FinalModel:
        return self._models[target]

    def __iter__(self) -> Iterator[str]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.values()))

    def predict(self, X: Any, *, exposure: Any = None) -> pd.DataFrame:
        """Predict every target of each row.

        Parameters
        ----------
        X : DataFrame or array
            The new cases.
        exposure : array, str, float or dict, optional
            For the targets that are counts, as in their own `predict`. It may be a dict by target.

        Returns
        -------
        DataFrame
            A column for each target, on the index of `X`.
        """
        table = pd.DataFrame(self._each("predict", X, exposure=exposure))
        has_index = isinstance(X := as_pandas(X), pd.DataFrame | pd.Series)
        return table.set_axis(X.index) if has_index and len(X) == len(table) else table

    def predict_interval(
        self, X: Any, confidence: float = 0.95, *, exposure: Any = None
    ) -> pd.DataFrame:
        """Predict every target of each row, with intervals.

        Parameters
        ----------
        X : DataFrame or array
            The new cases.
        confidence : float, default 0.95
            The share of each target's intervals that should hold the truth.
        exposure : array, str, float or dict, optional
            As in `predict`.

        Returns
        -------
        DataFrame
            Under each target's name, the columns of its own model's `predict_interval`.
        """
        tables = self._each("predict_interval", X, confidence, exposure=exposure)
        return pd.concat(tables, axis=1, names=["target", None])

    def evaluate(self, X: Any, y: Any = None, **options: Any) -> xr.DataTree:
        """Test each model on rows with known targets.

        Parameters
        ----------
        X : DataFrame or array
            Rows that the models have not seen.
        y : list of str, DataFrame or 2-D array, optional
            The targets, by name or else in order. By default they are found in `X`.
        **options
            Those of one model's `evaluate`. Each may be a dict by target, as `good_enough` must be.

        Returns
        -------
        xarray.DataTree
            One result for each target.
        """
        return as_tree(self._on_known("evaluate", X, y, options).values())

    def recalibrate(self, X: Any, y: Any = None, **options: Any) -> "FinalModels":
        """Give new models, shifted and scaled to these rows.

        Parameters
        ----------
        X : DataFrame or array
            Rows that the models have not seen.
        y : list of str, DataFrame or 2-D array, optional
            As in `evaluate`. A target that is left out keeps its model as it is.
        **options
            Those of one model's `recalibrate`.

        Returns
        -------
        FinalModels
            One for each target.
        """
        return FinalModels(self._models | self._on_known("recalibrate", X, y, options))

    def _on_known(self, method: str, X: Any, y: Any, options: dict[str, Any]) -> dict[str, Any]:
        targets = {name: name for name in self} if y is None else several_targets(X, y) or {}
        if len(targets) == len(self) and targets.keys().isdisjoint(self):
            targets = dict(zip(self, targets.values(), strict=True))
        if not targets or targets.keys() - self.keys():
            raise InputError(
                f"y does not match the targets, {', '.join(map(repr, self))}. Give their columns, "
                f"or take one alone with model[target].{method}."
            )
        found = {}
        for name, values in targets.items():
            own = self.options_for(name, options)
            with about_target(name):
                found[name] = getattr(self[name], method)(X, values, **own)
        return found

    def export(self, path: Any) -> NoReturn:
        """Refuse, since a module holds one target's model."""
        raise InputError(
            f"There is a model for each of {', '.join(map(repr, self))}, and a module holds one. "
            "Export each with model[target].export(path), or name it with --target."
        )

    def options_for(self, target: str, options: dict[str, Any]) -> dict[str, Any]:
        """The options that go to one target. One given once goes to the targets that it suits."""
        own = {}
        for option, given in options.items():
            suited = [name for name in self if _suits(option, self[name])]
            if is_by_target(option, given, self):
                own[option] = for_target(option, given, target)
            elif target in suited or not suited:
                own[option] = given
        return own

    def _each(self, method: str, *arguments: Any, exposure: Any) -> dict[str, Any]:
        found = {}
        for name, model in self.items():
            own = self.options_for(name, {"exposure": exposure}).get("exposure")
            if own is not None and not _suits("exposure", model):
                raise InputError(f"exposure does not go with {name!r}, which is no count.")
            options = {} if own is None else {"exposure": own}
            found[name] = getattr(model, method)(*arguments, **options)
        return found


def _suits(option: str, model: FinalModel) -> bool:
    outcome = model._sample.outcome
    return outcome.has_threshold if option == "costs" else option in outcome.options
