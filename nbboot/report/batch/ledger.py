"""What a batch has finished and mailed, kept in its folder between runs."""

import hashlib
import json
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nbboot.errors import InputError
from nbboot.options.run import Run
from nbboot.report.batch.file import Job
from nbboot.report.destination import Destination
from nbboot.report.notebook.execution import notebook_path
from nbboot.results.files import replacing

LEDGER = ".nbboot-batch.json"


def fingerprint(run: Run) -> str:
    """Changes with whatever changes the page, but for the user's modules."""
    options = run.options()
    values = {k: v for k, v in run.parameters().items() if options[k].scope == "page"}
    files = [_digest(Path(str(run.table)).expanduser()), _digest(notebook_path(run))]
    return hashlib.sha256(
        json.dumps([values, run.static, files, version("nbboot")]).encode()
    ).hexdigest()


class Ledger:
    """Entries go by the run's label. Each change is written at once, in case of a kill."""

    def __init__(self, folder: Path) -> None:
        self.file = folder / LEDGER
        try:
            self.entries: Any = json.loads(self.file.read_bytes()) if self.file.exists() else {}
        except ValueError as error:
            raise InputError(
                f"{str(self.file)!r} is damaged. Delete it to run and mail everything again."
            ) from error

    def is_current(self, label: str, run: Run) -> bool:
        entry, destination = self.entries.get(label), Destination.of(run)
        return (
            entry is not None
            and entry["made_from"] == _made_from(fingerprint(run), entry["made_from"]["code"])
            and entry["page"] == _digest(destination.page)
            and all(file.is_file() for file in destination.files)
        )

    def finished(self, job: Job, inputs: str, own_code: list[str], record: dict[str, Any]) -> None:
        """`inputs` is the fingerprint from before the run, which a later edit must not match."""
        made_from = _made_from(inputs, map(_portable, own_code))
        earlier = self.entries.get(job.label, {})
        self.entries[job.label] = {
            "made_from": made_from,
            "page": _digest(Destination.of(job.run).page),
            "record": record,
            # A deleted page that is made again is no news to those who have it.
            "mailed": earlier["mailed"] if earlier.get("made_from") == made_from else [],
        }
        self._save()

    def record(self, label: str) -> dict[str, Any]:
        return dict(self.entries[label]["record"])

    def unmailed(self, label: str, addresses: Iterable[str]) -> list[str]:
        return [to for to in addresses if _token(to) not in self.entries[label]["mailed"]]

    def mailed(self, label: str, addresses: Iterable[str]) -> None:
        self.entries[label]["mailed"] += map(_token, addresses)
        self._save()

    def _save(self) -> None:
        with replacing(self.file) as draft:
            draft.write_text(json.dumps(self.entries, indent=1))


def _made_from(inputs: str, own_code: Iterable[str]) -> dict[str, Any]:
    return {"inputs": inputs, "code": {file: _digest(Path(file)) for file in own_code}}


def _portable(file: str) -> str:
    """From the batch file's folder, where possible, so that the folder can be moved."""
    path = Path(file)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _token(address: str) -> str:
    """The folder may be published, so the ledger names nobody."""
    return hashlib.sha256(address.casefold().encode()).hexdigest()


def _digest(file: Path) -> str | None:
    try:
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()
    except OSError:
        return None
