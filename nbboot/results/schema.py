"""What marks a Dataset as a result, and how its contents are declared and checked."""

import json
import platform
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import xarray as xr

from nbboot.errors import InputError

FORMAT_VERSION = 3
ONE_MODEL_KINDS = ("cube", "selection", "validation")
MODEL_KINDS = (*ONE_MODEL_KINDS, "comparison")
KINDS = ("bootstrap", *MODEL_KINDS, "evaluation")
SEVERAL = "targets"  # the kind of a tree that holds one result for each target
Results = xr.Dataset | xr.DataTree
BOUNDS = ["lower", "upper"]
PARTS = ["bias2", "variance", "noise"]
RATES = ("sensitivity", "specificity", "ppv", "npv")


@cache
def _versions() -> str:
    packages = ("nbboot", "numpy", "scipy", "pandas", "xarray", "scikit-learn")
    return json.dumps({"python": platform.python_version()} | {p: version(p) for p in packages})


def _to_json(record: Mapping[str, Any]) -> str:
    # netCDF attributes cannot hold None, booleans, dicts or huge integers; JSON text can.
    return json.dumps(record, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))


def stamp(
    ds: xr.Dataset,
    kind: str,
    data_hash: str,
    settings: Mapping[str, Any],
    facts: Mapping[str, Any],
) -> xr.Dataset:
    """Label `ds` with what was asked (`settings`) and what was found on the way (`facts`)."""
    ds.attrs.update(
        nbboot_format=FORMAT_VERSION,
        kind=kind,
        data_hash=data_hash,
        settings=_to_json(settings),
        facts=_to_json(facts),
        versions=_versions(),
    )
    return ds


def holders(found: Results) -> list[Results]:
    """What holds settings and facts, to change in place: a result, or each child of a tree."""
    return [*found.leaves] if isinstance(found, xr.DataTree) else [found]


def add_settings(ds: Results, **settings: Any) -> None:
    for one in holders(ds):
        one.attrs["settings"] = _to_json(settings_of(one) | settings)


def add_facts(ds: Results, **facts: Any) -> None:
    for one in holders(ds):
        one.attrs["facts"] = _to_json(facts_of(one) | facts)


def is_result(ds: Results) -> bool:
    return "nbboot_format" in ds.attrs and ds.attrs.get("kind") in KINDS


def kind_of(ds: Results) -> str:
    if not is_result(ds):
        raise InputError(
            "This Dataset is not an nbboot result. Make one with nbboot.validate or "
            "nbboot.bootstrap, or open one with nbboot.load."
        )
    return str(ds.attrs["kind"])


def _record(ds: Results, name: str) -> dict[str, Any]:
    kind_of(ds)
    return dict(json.loads(ds.attrs[name]))


def settings_of(ds: Results) -> dict[str, Any]:
    return _record(ds, "settings")


def facts_of(ds: Results) -> dict[str, Any]:
    return _record(ds, "facts")


def point_mean(ds: xr.Dataset, values: xr.DataArray) -> xr.DataArray:
    """The mean over the cube's points, each of which counts as its row does."""
    if "point_weight" in ds:
        return values.weighted(ds["point_weight"]).mean("point")
    return values.mean("point")


def versions_of(ds: xr.Dataset) -> dict[str, Any]:
    return _record(ds, "versions")


@dataclass(frozen=True)
class Variable:
    """`dims` are separated by spaces; one that ends in "?" is there only where it applies.

    A result without a `required` variable has been cut. `note` adds to `long_name` in the manual.
    An interval with a `confidence` of its own does not follow the result's.
    """

    name: str
    dims: str
    long_name: str
    note: str = ""
    required: bool = False
    confidence: float | None = None

    def dims_among(self, present: Iterable[Any]) -> list[str]:
        """Its dimensions, of the optional ones only those that are `present`."""
        kept = (dim for dim in self.dims.split() if dim[-1] != "?" or dim[:-1] in present)
        return [dim.rstrip("?") for dim in kept]


def estimate(
    name: str, dims: str, long_name: str, note: str = "", required: bool = False
) -> tuple[Variable, Variable]:
    """A variable and its interval, whose dimension `bound` comes last but for `label?`."""
    own, label, _ = dims.partition("label?")
    bounded = " ".join([*own.split(), "bound", *label.split()])
    return (
        Variable(name, dims, long_name, note, required),
        Variable(f"{name}_interval", bounded, f"interval of `{name}`", required=required),
    )


@dataclass(frozen=True)
class Coordinate:
    """The labels along a dimension. Those with `fixed` labels always have just these."""

    name: str
    long_name: str
    fixed: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Entry:
    """A setting or a fact. A result that does not hold it reads as `absent`."""

    name: str
    long_name: str
    absent: Any = None


Check = Callable[[xr.Dataset], Iterator[str]]


@dataclass(frozen=True)
class Schema:
    """What one question adds to results of these `kinds`.

    Each of `checks` yields the ways in which a result's parts no longer belong together. A
    `question` is answered only for the outcomes that list it.
    """

    title: str
    kinds: tuple[str, ...]
    about: str = ""
    variables: tuple[Variable, ...] = ()
    coordinates: tuple[Coordinate, ...] = ()
    settings: tuple[Entry, ...] = ()
    facts: tuple[Entry, ...] = ()
    checks: tuple[Check, ...] = ()
    question: str = ""


def differ(first: Any, second: Any, tolerance: float = 1e-4) -> bool:
    return not np.allclose(first, second, rtol=tolerance, atol=0, equal_nan=True)


class Declarations:
    """All that a result of one kind may hold."""

    def __init__(self, kind: str, schemas: Iterable[Schema]) -> None:
        own = [one for one in schemas if kind in one.kinds]
        self.kind = kind
        self.variables = {item.name: item for one in own for item in one.variables}
        self.coordinates = {item.name: item for one in own for item in one.coordinates}
        self.settings = {item.name: item for one in own for item in one.settings}
        self.facts = {item.name: item for one in own for item in one.facts}
        self.checks = [check for one in own for check in one.checks]

    def dataset(self, values: Mapping[str, Any], labels: Mapping[str, Any]) -> xr.Dataset:
        """The variables `values` along the coordinates `labels`, each with its `long_name`."""
        variables = {}
        for name, value in values.items():
            declared = self.variables[name]
            attributes = {"long_name": declared.long_name}
            variables[name] = xr.Variable(declared.dims_among(labels), value, attributes)
        used = {dim for variable in variables.values() for dim in variable.dims}
        fixed = {name: list(own.fixed) for name, own in self.coordinates.items() if own.fixed}
        coordinates = {
            name: (name, along, {"long_name": self.coordinates[name].long_name})
            for name, along in {**fixed, **labels}.items()
            if name in used
        }
        return xr.Dataset(variables, coordinates)

    def stamp(
        self, ds: xr.Dataset, data_hash: str, settings: Mapping[str, Any], facts: Mapping[str, Any]
    ) -> xr.Dataset:
        if undeclared := (settings.keys() - self.settings) | (facts.keys() - self.facts):
            raise KeyError(f"No schema of a {self.kind} declares {sorted(undeclared)}.")
        for name, variable in ds.data_vars.items():
            if str(name).endswith(("interval", "_band")):
                own = self.variables[str(name)].confidence
                variable.attrs["confidence"] = own or settings["confidence"]
        return stamp(ds, self.kind, data_hash, settings, facts)

    def settings_of(self, ds: xr.Dataset) -> dict[str, Any]:
        """Every declared setting, so that only a misspelt key can be missing."""
        return _absent(self.settings) | settings_of(ds)

    def facts_of(self, ds: xr.Dataset) -> dict[str, Any]:
        return _absent(self.facts) | facts_of(ds)

    def problems(self, ds: xr.Dataset) -> Iterator[str]:
        """Lazy, so that each check can rely on those before it."""
        required = [variable for variable in self.variables.values() if variable.required]
        yield from (f"{item.name!r} is gone" for item in required if item.name not in ds)
        dims = [dim for item in required for dim in item.dims_among(())]
        for dim in (*dims, *(name for name in self.coordinates if name in ds.coords)):
            if not ds.sizes.get(dim):
                yield f"the dimension {dim!r} is gone"
        for name, own in self.coordinates.items():
            if own.fixed and name in ds.dims and tuple(ds[name].values.tolist()) != own.fixed:
                yield f"{name!r} is no longer {list(own.fixed)}"
        for name in self.variables:
            if f"{name}_interval" in self.variables and (name in ds) != (f"{name}_interval" in ds):
                yield f"{name!r} and its interval were parted"
        for check in self.checks:
            yield from check(ds)


def _absent(entries: Mapping[str, Entry]) -> dict[str, Any]:
    return {name: deepcopy(entry.absent) for name, entry in entries.items()}
