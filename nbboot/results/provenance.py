"""Where a result came from, and how to get it again."""

import xarray as xr

from nbboot.results import schema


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
    """The command line that made the result, or else the Python call. Format 1 kept no call."""
    source = schema.facts_of(ds).get("source") or {}
    return str(source.get("command") or schema.settings_of(ds).get("call", ""))
