"""How a topic declares what it puts in a result. Checks and docs/results.md follow from these."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from nbboot.results import schema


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
    """What one topic adds to results of these `kinds`.

    Each of `checks` yields the ways in which a result's parts no longer belong together.
    """

    title: str
    kinds: tuple[str, ...]
    about: str = ""
    variables: tuple[Variable, ...] = ()
    coordinates: tuple[Coordinate, ...] = ()
    settings: tuple[Entry, ...] = ()
    facts: tuple[Entry, ...] = ()
    checks: tuple[Check, ...] = ()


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
            raise KeyError(f"No topic of a {self.kind} declares {sorted(undeclared)}.")
        for name, variable in ds.data_vars.items():
            if str(name).endswith(("interval", "_band")):
                own = self.variables[str(name)].confidence
                variable.attrs["confidence"] = own or settings["confidence"]
        return schema.stamp(ds, self.kind, data_hash, settings, facts)

    def settings_of(self, ds: xr.Dataset) -> dict[str, Any]:
        """Every declared setting, so that only a misspelt key can be missing."""
        return _absent(self.settings) | schema.settings_of(ds)

    def facts_of(self, ds: xr.Dataset) -> dict[str, Any]:
        return _absent(self.facts) | schema.facts_of(ds)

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
