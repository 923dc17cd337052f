"""What a command prints about a result."""

import json
import math
from dataclasses import asdict
from typing import Any

import xarray as xr

from nbboot.present import findings
from nbboot.present.result import Result
from nbboot.words.messages import say


def as_record(ds: xr.Dataset, show_rows: bool = False) -> dict[str, Any]:
    """The object that `--json` prints. A figure that is not finite is None."""
    result = Result(ds, show_rows)
    decision = findings.decision(result)
    return {
        **({"decision": asdict(decision)} if decision else {}),
        "rows": result.facts["rows"],
        "rows_dropped": result.facts["rows_dropped"],
        "verdict": findings.verdict(result),
        "cautions": [caution.code for caution in findings.cautions(result)],
        **_plain(findings.record(result)),
    }


def as_printed(ds: xr.Dataset, as_json: bool, show_rows: bool) -> str:
    if as_json:
        return json.dumps(as_record(ds, show_rows), allow_nan=False)
    result = Result(ds, show_rows)
    cautions = (say("Caution: {text}", text=one.message) for one in findings.cautions(result))
    return "\n".join([findings.verdict(result), *cautions])


def notes(ds: xr.Dataset) -> list[str]:
    """What was assumed in reading the table and choosing the model."""
    return findings.notes(Result(ds))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
