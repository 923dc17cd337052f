"""Where a result came from, and how to get it again."""

from nbboot.results import schema
from nbboot.topics.reading import Result


def notes(result: Result) -> list[str]:
    """What was assumed in reading the table and choosing the model."""
    return list(result.facts["source"]["notes"]) if result.facts["source"] else []


def record(result: Result) -> dict[str, str]:
    """What a reviewer needs in order to check the run."""
    facts, versions = result.facts, schema.versions_of(result.ds)
    entries = {
        "Table": facts["source"] and facts["source"]["table"],
        "Rows": f"{facts['rows']:,} used, {facts['rows_dropped']:,} dropped",
        "Assumed": " ".join(notes(result)),
        "Seed": result.settings["seed"],
        "Data SHA-256": result.ds.attrs["data_hash"],
        "Versions": ", ".join(f"{name} {number}" for name, number in versions.items()),
    }
    return {name: str(value) for name, value in entries.items() if value not in (None, "")}


def command(result: Result) -> str:
    """The command line that made the result, or else the Python call. Format 1 kept no call."""
    source = result.facts["source"]
    line = str((source and source["command"]) or result.settings["call"] or "")
    return line if line.startswith("nbboot ") else result.quote(line)
