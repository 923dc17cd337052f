"""Read a batch file into checked runs."""

import hashlib
import itertools
import math
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nbboot.checks import arguments
from nbboot.errors import InputError, suggest
from nbboot.options.bootstrap import BootstrapRun
from nbboot.options.run import Run
from nbboot.options.validation import ValidationRun

MAX_RUNS = 1_000
LONGEST_STEM = 60
INDEX = "index"
KNOWN = {**ValidationRun.options(), **BootstrapRun.options()}
BOOTSTRAP_SIGNS = {"column", "statistic"}

Entries = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """One report: a `[[run]]`, or one point of its grid."""

    name: str
    point: Entries
    run: Run

    @property
    def label(self) -> str:
        return f"{self.name} ({self.variant})" if self.point else self.name

    @property
    def variant(self) -> str:
        return ", ".join(f"{key} = {_written(value)}" for key, value in self.point.items())


@contextmanager
def blamed_on(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In {where}: {error}") from None


def read_jobs(file: Path, folder: Path, language: str | None = None) -> list[Job]:
    """Each run has a title, and an `output` that is in `folder` unless it names its own."""
    defaults, entries = _sections(file)
    defaults |= {"language": language} if language else {}
    jobs: list[Job] = []
    for number, entry in enumerate(entries, 1):
        with blamed_on(f"run {entry.get('name', number)!r}"):
            jobs += _expand(entry, defaults, MAX_RUNS - len(jobs))
    for key in defaults:
        if not any(key in job.run.options() for job in jobs):
            raise InputError(f"In [defaults]: {key!r} applies to none of the runs. Remove it.")
    for label, count in Counter(job.label for job in jobs).items():
        if count > 1:
            raise InputError(f"{count} runs are called {label!r}. Give each a name of its own.")
    return list(_placed(jobs, folder))


def _sections(file: Path) -> tuple[Entries, list[Entries]]:
    try:
        content = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"{str(file)!r} cannot be read ({error.strerror}). Check the path."
        ) from error
    except ValueError as error:
        raise InputError(f"{file.name} is not valid TOML: {error}. Correct it.") from error
    for key in content.keys() - {"defaults", "run"}:
        raise InputError(
            f"{key!r} is not a section of a batch file. Put options under [defaults] or [[run]]."
        )
    defaults, entries = content.get("defaults", {}), content.get("run")
    if not (isinstance(entries, list) and entries and all(isinstance(e, dict) for e in entries)):
        raise InputError(f"{file.name} has no list of runs. Start each run with a line [[run]].")
    if not isinstance(defaults, dict):
        raise InputError("defaults is not a section. Start it with one line [defaults].")
    with blamed_on("[defaults]"):
        for key, value in defaults.items():
            _check_key(key)
            KNOWN[key].kind(key, value)  # even if every run overrides it
    return defaults, entries


def _check_key(key: str) -> None:
    if key == "json":
        raise InputError("'json' does not apply to a batch. Remove it.")
    if key not in KNOWN:
        raise InputError(f"{key!r} is not an option. {suggest(key, [*KNOWN, 'name', 'grid'])}")


def _expand(entry: Entries, defaults: Entries, room: int) -> Iterator[Job]:
    own = {key: value for key, value in entry.items() if key not in ("name", "grid")}
    grid = _grid(entry.get("grid", {}), own)
    for key in [*own, *grid]:
        _check_key(key)
    if "name" not in entry:
        raise InputError('name is missing. Give each run one, such as name = "first".')
    if math.prod(map(len, grid.values())) > room:
        raise InputError(f"The batch has over {MAX_RUNS:,} runs, the limit. Split it.")
    kind = _kind_of({*own, *grid}) or _kind_of(set(defaults)) or ValidationRun
    inherited = {key: value for key, value in defaults.items() if key in kind.options()}
    for values in itertools.product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        run = kind.from_mapping(inherited | own | point)
        if run.table is None:
            raise InputError('table is missing. Give one, such as table = "data.csv".')
        yield Job(arguments.text("name", entry["name"]), point, run)


def _grid(grid: Any, own: Entries) -> dict[str, list[Any]]:
    if not isinstance(grid, dict):
        raise InputError("grid is not a section. Start it with a line [run.grid].")
    for key, values in grid.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"The grid has {key} = {values!r}. Give a list of the values to try.")
        if key in own:
            raise InputError(f"{key!r} is set both in the run and in its grid. Remove one.")
    return grid


def _kind_of(keys: set[str]) -> type[Run] | None:
    if "target" in keys:
        return ValidationRun
    return BootstrapRun if keys & BOOTSTRAP_SIGNS else None


def _placed(jobs: list[Job], folder: Path) -> Iterator[Job]:
    stems = [_stem(job) for job in jobs]
    uses = Counter(stem.casefold() for stem in [*stems, INDEX, ""])
    for job, stem in zip(jobs, stems, strict=True):
        if uses[stem.casefold()] > 1:
            stem = f"{stem or 'run'}-{hashlib.sha256(job.label.encode()).hexdigest()[:8]}"
        output = job.run.output or str(folder / f"{stem}.html")
        export = job.run.export and str(Path(job.run.export, stem))  # or each would clear the last
        run = replace(job.run, output=output, export=export, title=job.run.title or job.label)
        yield replace(job, run=run)


def _stem(job: Job) -> str:
    """A file name that stays in its folder, whatever the run is called."""
    words = "-".join([job.name, *map(_written, job.point.values())])
    return re.sub(r"[^\w.]+", "-", words)[:LONGEST_STEM].strip("-.")


def _written(value: Any) -> str:
    return ",".join(map(str, arguments.several(value)))
