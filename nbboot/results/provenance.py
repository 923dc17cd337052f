"""Where a result came from, and how to get it again."""

import re
from typing import Any

import numpy as np
import xarray as xr

from nbboot.results import schema
from nbboot.results.wording import METRICS
from nbboot.stats.bootstrap.statistics import ERROR_METRICS, STATISTICS
from nbboot.topics.reading import Result

_FAMILIES = re.compile(
    r"(Constant|Linear|Polynomial|Ridge|Spline|Logistic|Neighbors|Network|Sweep)\("
)
_PLAIN = {  # options that are repeated as they were recorded, unless they have these defaults
    "population": "",
    "replicates": None,
    "n": None,
    "holdout": None,
    "folds": None,
    "repeats": None,
    "block": None,
    "side_by_side": False,
    "confidence": 0.95,
    "threshold": 0.5,
}


def record(ds: xr.Dataset) -> dict[str, str]:
    """What a reviewer needs in order to check the run."""
    facts, versions = schema.facts_of(ds), schema.versions_of(ds)
    source = facts.get("source") or {}
    entries = {
        "Table": source.get("table"),
        "Rows": f"{facts.get('rows', 0):,} used, {facts.get('rows_dropped') or 0:,} dropped",
        "Assumed": " ".join(source.get("notes") or []),
        "Seed": schema.settings_of(ds).get("seed"),
        "Data SHA-256": ds.attrs.get("data_hash"),
        "Versions": ", ".join(f"{name} {number}" for name, number in versions.items()),
    }
    return {name: str(value) for name, value in entries.items() if value not in (None, "")}


def command(ds: xr.Dataset) -> str:
    """The command line that made the result, or else the Python call."""
    source = schema.facts_of(ds).get("source") or {}
    return str(source.get("command") or python_call(ds))


def python_call(ds: xr.Dataset) -> str:
    """The data, and any option that was an array or a function, appear as variable names."""
    settings = schema.settings_of(ds)
    options = {
        name: repr(settings[name])
        for name, default in _PLAIN.items()
        if settings.get(name) not in (None, default, "known")
    }
    for name in ("strata", "groups", "time"):
        if settings.get(name):
            options[name] = name if settings[name] is True else repr(settings[name])
    if schema.kind_of(ds) == "bootstrap":
        options |= _bootstrap_options(settings)
    else:
        options |= _model_options(Result(ds))
    if settings["analysis"] not in ("validate", "compare"):
        options.pop("threshold", None)
    named = [f"{name}={value}" for name, value in options.items()]
    arguments = [*_leading_arguments(settings), *named, f"rng={settings['seed']}"]
    return f"nbboot.{settings['analysis']}({', '.join(arguments)})"


def _statistic(name: str) -> str:
    """A name that nbboot knows is quoted; any other is the user's function."""
    known = (*STATISTICS, *ERROR_METRICS, *METRICS)
    return repr(name) if name in known else name if name.isidentifier() else "statistic"


def _bootstrap_options(settings: dict[str, Any]) -> dict[str, str]:
    options = (
        {"metric": _statistic(settings["statistic"])} if settings["analysis"] == "assess" else {}
    )
    if settings["population"] != "known" and (
        settings["population"] != "nonparametric" or settings["size"]
    ):
        options["population"] = f"nbboot.{settings['population_repr']}"
    return options


def _model_options(result: Result) -> dict[str, str]:
    """The options that are not among the settings, but leave their mark on the result."""
    ds, labels = result.ds, result.facts.get("labels") or []
    if result.simulated:
        inputs = "x" if result.facts["fixed_inputs"] else "domain"
        options = {
            "n": str(result.facts["rows"]),
            "noise_sd": "noise_sd",
            inputs: inputs,
            "at": "at",
        }
        return options | ({"check": "True"} if "split" in ds else {})
    options = {"task": repr(result.settings["task"])}
    if "population_repr" in result.settings:
        options["population"] = f"nbboot.{result.settings['population_repr']}"
    if len(labels) == 2:
        options["positive"] = repr(labels[-1])
    if "point" in ds.dims and "point_row" not in ds:
        options["at"] = "at"
    if "metric" in ds.dims and result.own_metrics:
        options["metric"] = "metric"
    elif result.settings.get("metric"):
        options["metric"] = repr(result.settings["metric"])
    if "penalty" in ds.dims and not np.isclose(
        result.settings["penalty"] / np.median(ds["penalty"]), 1
    ):
        options["penalty"] = repr(result.settings["penalty"])
    if "prior" in ds and np.ptp(ds["prior"].values * np.arange(1, len(result.levels) + 1)) > 1e-12:
        options["prior"] = repr(ds["prior"].values.tolist())
    return options


def _model(text: str) -> str:
    return f"nbboot.{text}" if _FAMILIES.match(text) else text


def _leading_arguments(settings: dict[str, Any]) -> list[str]:
    match settings["analysis"]:
        case "bootstrap":
            return ["data", _statistic(settings["statistic"])]
        case "assess":
            return ["y", "predicted"]
        case "simulate":
            return [_model(settings["model"]), "f"]
        case "compare":
            models = (f"{k!r}: {_model(v['model'])}" for k, v in settings["models"].items())
            return [f"{{{', '.join(models)}}}", "X", "y"]
    return [_model(settings["model"]), "X", "y"]
