"""A final model's recalibration to other rows, and the result that keeps it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from nbboot.data.sample import Sample
from nbboot.engine.runner import Stream
from nbboot.errors import InputError
from nbboot.populations.splits import MIN_GROUPS, make_folds, units_of
from nbboot.results.schema import add_facts, facts_of
from nbboot.stats.calibration import CERTAIN
from nbboot.stats.link_line import LinkLine
from nbboot.stats.metrics import HeldOut
from nbboot.stats.units import Units

FOLDS = LEAST_ROWS = 10
# The names, in a saved result, of what the first result held and of the recalibration's rows.
ORIGINAL, OWN = "original_", "recalibration_"
_ROWS = {
    "x": ("row", "input"),
    "y": ("row", "column"),
    "rows": ("row",),
    "weights": ("row",),
    "groups": ("row",),
    "time": ("row",),
}


def unmoved(trained: Sample) -> LinkLine:
    """The line that leaves the predictions of a model of these rows as they are."""
    outcome = trained.outcome
    usual = outcome.guess(trained.targets(), units_of(trained).counts)
    least = {"identity": 0, "log": CERTAIN * usual[0]}.get(outcome.link, CERTAIN)
    return LinkLine(outcome.link, np.zeros(1), least=float(least))


def own_units(sample: Sample, least: int = 2) -> Units:
    """With fewer groups than `least`, a claim is about those alone, and rests on their rows."""
    units = units_of(sample)
    return units if units.count >= least else Units(np.arange(len(sample)), units.weights)


@dataclass(frozen=True, eq=False)
class Mending:
    """The `line` was fitted to `rows`, and `held_out` by lines that were fitted without the `fold`.

    A line always starts from the validated model's predictions: two in turn are one line.
    """

    line: LinkLine
    rows: Sample
    held_out: np.ndarray
    fold: np.ndarray

    @classmethod
    def learn(cls, start: LinkLine, rows: Sample, outputs: np.ndarray, seed: int) -> Self:
        outcome, units = rows.outcome, own_units(rows, MIN_GROUPS)
        if len(rows) < LEAST_ROWS:
            raise InputError(f"{len(rows)} rows are too few to recalibrate on. Give {LEAST_ROWS}.")
        observed, exposure = outcome.observed(rows.targets()), outcome.exposure(rows.y)
        if not np.ptp(observed[units.counts > 0], axis=0).any():
            raise InputError(
                f"These rows all have the same outcome in {rows.target!r}, so there is nothing to "
                "recalibrate to. Give rows that differ in it."
            )

        def fitted(own: np.ndarray) -> LinkLine:
            return start.refitted(outputs[own], observed[own], exposure[own], units.take(own))

        line = fitted(np.ones(len(rows), dtype=bool))
        if line.slope <= 0:
            raise InputError(
                f"On these rows, higher predictions do not go with higher outcomes (the slope is "
                f"{line.slope / start.slope:.2g}), which no recalibration mends. Check that the "
                "columns are coded as they were, or validate a model on these rows."
            )
        dealt = replace(rows, groups=units.codes, time=None)
        [fold] = make_folds(dealt, FOLDS, 1, Stream(seed, "recalibration").generator()).fold
        held_out = np.empty(outputs.shape)
        for own in fold == np.unique(fold)[:, None]:
            held_out[own] = fitted(~own)(outputs[own])
        return cls(line, rows, held_out, fold)

    @property
    def held(self) -> HeldOut:
        rows, prediction = self.rows, self.held_out[None]
        return HeldOut(rows.targets(), prediction, self.fold[None], own_units(rows), rows.x, rows)

    @property
    def setting(self) -> dict[str, Any]:
        return {"rows": len(self.rows), **vars(self.line)}

    def saved(self, tested: xr.Dataset, first: xr.Dataset) -> xr.Dataset:
        """The evaluation of `held_out`, with all that `final_model` needs to mend `first` again."""
        first = original(first)
        ds = tested.merge(
            first.rename({n: f"{ORIGINAL}{n}" for n in {*first.variables, *first.dims}})
        )
        parts = {name: (dims, getattr(self.rows, name)) for name, dims in _ROWS.items()}
        parts |= {"held_out": (("row", "output"), self.held_out), "fold": (("row",), self.fold)}
        for name, (dims, values) in parts.items():
            if values is not None:
                ds[OWN + name] = [OWN + dim for dim in dims[: values.ndim]], values
        add_facts(ds, original=first.attrs)
        return ds

    @classmethod
    def read(cls, ds: xr.Dataset, trained: Sample, setting: dict[str, Any]) -> Self:
        found = {n: ds[OWN + n].values if OWN + n in ds else None for n in _ROWS}
        line = {name: value for name, value in setting.items() if name != "rows"}
        line |= {"intercepts": np.array(line["intercepts"]), "limits": tuple(line["limits"])}
        held_out, fold = (ds[OWN + name].values for name in ("held_out", "fold"))
        return cls(LinkLine(**line), replace(trained, **found), held_out, fold)  # type: ignore[arg-type]


def original(ds: xr.Dataset) -> xr.Dataset:
    """The result of `validate` or `select` that a recalibrated one holds; any other as it is."""
    if not (attrs := facts_of(ds).get("original")):
        return ds
    own = ds.drop_vars([name for name in ds.variables if not str(name).startswith(ORIGINAL)])
    own = own.rename({n: str(n).removeprefix(ORIGINAL) for n in {*own.variables, *own.dims}})
    own.attrs = attrs
    return own


def without_rows(ds: xr.Dataset) -> xr.Dataset:
    own = ds.drop_vars([name for name in ds.variables if str(name).startswith((ORIGINAL, OWN))])
    add_facts(own := own.copy(), original=None)
    return own
