"""What a command prints about a result."""

import math
from typing import Any

import xarray as xr

from nbboot.results import schema
from nbboot.topics import findings


def as_record(ds: xr.Dataset) -> dict[str, Any]:
    """The object that `--json` prints. A figure that is not finite is None."""
    facts = schema.facts_of(ds)
    record = {
        "rows": facts["rows"],
        "rows_dropped": facts.get("rows_dropped", 0),
        "verdict": findings.verdict(ds),
        "cautions": [caution.code for caution in findings.cautions(ds)],
    }
    if schema.kind_of(ds) == "bootstrap":
        record |= {name: _plain(ds[name].values.tolist()) for name in ("estimate", "se", "bias")}
        return record | {"interval": _plain(ds["interval"].transpose(..., "bound").values.tolist())}
    if "chosen" in ds and "model" not in ds.dims:
        record |= {"model": schema.settings_of(ds)["family"], "chosen": ds["chosen"].item()}
    if "performance" in ds and "model" not in ds.dims:
        record["performance"] = {str(name): _metric(ds, name) for name in ds["metric"].values}
    return record


def as_text(ds: xr.Dataset) -> str:
    verdict = findings.verdict(ds)
    unsaid = [caution for caution in findings.cautions(ds) if caution.message not in verdict]
    return "\n".join([verdict, *(f"Caution: {caution.message}" for caution in unsaid)])


def notes(ds: xr.Dataset) -> list[str]:
    """What was assumed in reading the table and choosing the model."""
    return list(schema.facts_of(ds).get("source", {}).get("notes", ()))


def _metric(ds: xr.Dataset, name: str) -> dict[str, Any]:
    lower, upper = ds["performance_interval"].sel(metric=name).values.tolist()
    estimate = ds["performance"].sel(metric=name).item()
    return {"estimate": _plain(estimate), "lower": _plain(lower), "upper": _plain(upper)}


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value if math.isfinite(value) else None
