"""What a command prints about a result."""

import json
import math
from dataclasses import asdict
from typing import Any

import xarray as xr

from nbboot.present import findings, targets
from nbboot.present.result import Result
from nbboot.results.language import in_its_language
from nbboot.results.schema import Results
from nbboot.results.targets import by_target, each_result, plain
from nbboot.words.messages import say


@in_its_language
def as_record(ds: Results, show_rows: bool = False) -> dict[str, Any]:
    """The object that `--json` prints. A figure that is not finite is None."""
    if isinstance(ds := plain(ds), xr.DataTree):
        each = {name: as_record(one, show_rows) for name, one in by_target(ds).items()}
        return {"verdict": targets.verdict(targets.read(ds, show_rows)), "targets": each}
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


@in_its_language
def as_printed(ds: Results, as_json: bool, show_rows: bool) -> str:
    if as_json:
        return json.dumps(as_record(ds, show_rows), allow_nan=False)
    if isinstance(ds := plain(ds), xr.DataTree):
        each = targets.read(ds, show_rows)
        verdict, cautions = targets.verdict(each), targets.cautions(each)
    else:
        result = Result(ds, show_rows)
        verdict, cautions = findings.verdict(result), findings.cautions(result)
    return "\n".join([verdict, *(say("Caution: {text}", text=one.message) for one in cautions)])


@in_its_language
def notes(ds: Results) -> list[str]:
    """What was assumed in reading the table and choosing the model."""
    return list(dict.fromkeys(n for one in each_result(ds) for n in findings.notes(Result(one))))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
