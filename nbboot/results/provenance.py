"""Where a result came from, and how to get it again."""

import re
from typing import Any

import xarray as xr

from nbboot.results import schema

_FAMILIES = re.compile(
    r"(Constant|Linear|Polynomial|Ridge|Spline|Logistic|Neighbors|Network|Sweep)\("
)
_SPLITS = "groups time task positive folds repeats"
_CHOICE = f"{_SPLITS} holdout penalty prior"
_OPTIONS = {
    "simulate": "n noise_sd domain x at replicates check",
    "decompose": "population at replicates groups time task positive",
    "select": _CHOICE,
    "validate": f"population at replicates {_CHOICE} confidence metric threshold",
    "compare": f"{_SPLITS} metric confidence",
    "bootstrap": "population replicates n strata groups block confidence",
    "assess": "metric population replicates strata groups block confidence",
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
    analysis = settings["analysis"]
    options = [
        f"{name}={_argument(name, settings[name])}"
        for name in _OPTIONS[analysis].split()
        if settings.get(name) is not None and settings[name] is not False
    ]
    arguments = [*_leading_arguments(settings), *options, f"rng={settings.get('seed')}"]
    return f"nbboot.{analysis}({', '.join(arguments)})"


def _argument(name: str, value: Any) -> str:
    return name if value is True and name != "check" else repr(value)


def _model(text: str) -> str:
    return f"nbboot.{text}" if _FAMILIES.match(text) else text


def _leading_arguments(settings: dict[str, Any]) -> list[str]:
    match settings["analysis"]:
        case "bootstrap":
            return ["data", repr(settings.get("statistic"))]
        case "assess":
            return ["y", "predicted"]
        case "simulate":
            return [_model(settings["model"]), "f"]
        case "compare":
            models = (f"{k!r}: {_model(v['model'])}" for k, v in settings["models"].items())
            return [f"{{{', '.join(models)}}}", "X", "y"]
    return [_model(settings["model"]), "X", "y"]
