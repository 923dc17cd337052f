"""What marks a Dataset as a result. The topics declare what each kind holds."""

import json
import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

import xarray as xr

from nbboot.errors import InputError

FORMAT_VERSION = 3
ONE_MODEL_KINDS = ("cube", "selection", "validation")
MODEL_KINDS = (*ONE_MODEL_KINDS, "comparison")
KINDS = ("bootstrap", *MODEL_KINDS, "evaluation")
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


def add_settings(ds: xr.Dataset, **settings: Any) -> None:
    ds.attrs["settings"] = _to_json(settings_of(ds) | settings)


def add_facts(ds: xr.Dataset, **facts: Any) -> None:
    ds.attrs["facts"] = _to_json(facts_of(ds) | facts)


def is_result(ds: xr.Dataset) -> bool:
    return "nbboot_format" in ds.attrs and ds.attrs.get("kind") in KINDS


def kind_of(ds: xr.Dataset) -> str:
    if not is_result(ds):
        raise InputError(
            "This Dataset is not an nbboot result. Make one with nbboot.validate or "
            "nbboot.bootstrap, or open one with nbboot.load."
        )
    return str(ds.attrs["kind"])


def _record(ds: xr.Dataset, name: str) -> dict[str, Any]:
    kind_of(ds)
    return dict(json.loads(ds.attrs[name]))


def settings_of(ds: xr.Dataset) -> dict[str, Any]:
    return _record(ds, "settings")


def facts_of(ds: xr.Dataset) -> dict[str, Any]:
    return _record(ds, "facts")


def versions_of(ds: xr.Dataset) -> dict[str, Any]:
    return _record(ds, "versions")
