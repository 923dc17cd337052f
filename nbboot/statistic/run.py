"""The run behind `bootstrap` and `assess`: one population, and perhaps the others beside it."""

import hashlib
import math
import warnings
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import xarray as xr

from nbboot.checks.arguments import fraction, whole
from nbboot.engine.progress import ProgressOption
from nbboot.engine.runner import Engine
from nbboot.errors import FitWarning, InputError
from nbboot.populations.base import Population, Unsuited
from nbboot.populations.kinds import KINDS, check_flag
from nbboot.results.contents import declarations
from nbboot.statistic.draws import Resampling
from nbboot.statistic.metrics import FUNCTIONS
from nbboot.statistic.pilot import pilot_for_statistic
from nbboot.statistic.question import Question
from nbboot.statistic.result import Bootstrapped, describe_failures, resample
from nbboot.stats.bootstrap.intervals import INTERVAL_TYPES, bin_edges

SIDE_REPLICATES = 2_000


@dataclass(frozen=True, eq=False)
class Request:
    """Everything but the seed that decides a result."""

    analysis: str
    question: Question
    population: Population
    replicates: Any
    confidence: float
    side_by_side: bool

    def __post_init__(self) -> None:
        fraction("confidence", self.confidence, 0.95)
        check_flag("side_by_side", self.side_by_side)
        if not isinstance(self.replicates, str):
            whole("replicates", self.replicates, 2)
        elif self.replicates != "exact":
            raise InputError(
                f"replicates={self.replicates!r} is not valid. Give a whole number, or 'exact'."
            )
        elif not self.population.copies_rows or self.question.design.block:
            other = "block" if self.question.design.block else repr(self.population)
            raise InputError(
                f"replicates='exact' lists samples of independent rows, so it does not apply "
                f"with {other}. Give a number of replicates."
            )

    @property
    def count(self) -> int | None:
        return None if isinstance(self.replicates, str) else int(self.replicates)

    def settings(self) -> dict[str, Any]:
        question, design = self.question, self.question.design
        return {
            "analysis": self.analysis,
            "statistic": question.measure.name,
            "population": self.population.name if design.n is None else "known",
            "population_repr": repr(self.population),
            **self.population.settings(),
            "positive": question.positive,
            "by": question.by,
            "replicates": self.count or "exact",
            "confidence": float(self.confidence),
            "side_by_side": bool(self.side_by_side),
            **{name: design.given.get(name) for name in ("n", "strata", "groups", "block")},
        }


def run(
    request: Request,
    rng: Any,
    n_jobs: int | None,
    progress: ProgressOption,
    checkpoint: str | PathLike[str] | None,
) -> xr.Dataset:
    question, statistic = request.question, request.question.statistic
    data_hash, settings = _data_hash(question), request.settings()
    confidence = settings["confidence"]
    identity = data_hash, settings, statistic.function, request.population
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        resampling = _resampling(engine, question, request.population)
        found = resample(engine, resampling, request.count, confidence, "draws")
        if found.facts["failed_fits"]:
            message = f"{describe_failures(statistic, found.facts)} They are left out."
            warnings.warn(message, FitWarning, stacklevel=4)
        facts = _facts(question, resampling) | found.facts
        intervals, facts["absent"] = _intervals(found, confidence, resampling.sources[0].is_known)
        variables = {"intervals": np.array(list(intervals.values()))} | found.variables
        labels = {"interval_type": list(intervals), "statistic": statistic.components or [0]}
        if request.side_by_side:
            runs, facts["side_absent"] = _under_each_population(request, engine, found)
            variables |= _side_by_side(list(runs.values()))
            labels["population"] = list(runs)
    declared = declarations("bootstrap")
    ds = declared.dataset(variables, labels)
    if statistic.components is None:
        ds = ds.isel(statistic=0, drop=True)
    return declared.stamp(ds, data_hash, settings | {"seed": engine.seed}, facts)


def _data_hash(question: Question) -> str:
    digest = hashlib.sha256("".join(question.statistic.fingerprints()).encode())
    for codes in (question.design.strata, question.design.groups):
        digest.update(b"-" if codes is None else codes.astype("<i8").tobytes())
    return digest.hexdigest()


def _resampling(engine: Engine, question: Question, population: Population) -> Resampling:
    """The statistic, with the population that each of its samples stands for."""
    statistic, samples = question.statistic, question.statistic.samples
    if statistic.needs_rows and not population.copies_rows:
        raise Unsuited(
            f"population={population.name!r} draws new numbers, and {statistic.name!r} describes "
            "labels. Use the nonparametric population.",
            "needs_numbers",
        )
    if len(samples) > 1 and population.table_option:
        raise InputError(
            f"{population.table_option} does not apply to a tuple of samples. Leave it out, or "
            "put the samples in one table."
        )
    seed, find_pilot = engine.stream("model").seed, partial(pilot_for_statistic, engine)
    sources = [population.source(own, question.design, seed, find_pilot) for own in samples]
    return Resampling(sources, statistic)


def _facts(question: Question, resampling: Resampling) -> dict[str, Any]:
    statistic, groups, source = question.statistic, question.design.groups, resampling.sources[0]
    sizes, name = [len(sample) for sample in statistic.samples], question.measure.name
    is_own = statistic.function not in (None, *FUNCTIONS.values())
    return {
        "title": name if is_own and name not in ("<lambda>", "partial") else None,
        "columns": question.columns(),
        "compared": question.compared,
        "rows": sum(sizes),
        "rows_dropped": 0,
        "sample_sizes": sizes,
        "regime": source.facts.get("regime"),
        "fitted": [own.facts for own in resampling.sources],
        "group_count": None if groups is None else int(groups.max()) + 1,
        "stratum_sizes": None if source.strata is None else list(map(len, source.strata)),
        "scale": statistic.scale,
        "limits": [limit if math.isfinite(limit) else None for limit in statistic.limits],
    }


def _intervals(
    found: Bootstrapped, confidence: float, is_known: bool
) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The (component, bound) interval of each type, and the code of why any other is left out."""
    intervals, absent = {}, {}
    for kind in (*INTERVAL_TYPES, "score") if "trials" in found.variables else INTERVAL_TYPES:
        bounds = np.array([part.interval(kind, confidence) for part in found.parts])
        if is_known and kind != "percentile":
            absent[kind] = "known_population"
        elif not np.isnan(bounds).all():
            intervals[kind] = bounds
        elif kind == "studentized":
            absent[kind] = "zero_se" if "pivot" in found.variables else "no_se_formula"
        else:
            absent[kind] = "bca_undefined"
    return intervals, absent


def _under_each_population(
    request: Request, engine: Engine, main: Bootstrapped
) -> tuple[dict[str, Bootstrapped], dict[str, str]]:
    """The run under each population that suits, and the code of why any other is left out."""
    runs, absent, asked = {}, {}, request.population
    replicates = min(request.count or SIDE_REPLICATES, SIDE_REPLICATES)
    # A population of the user's own is in no list.
    listed = {name: kind() for name, kind in KINDS.items()}
    for name, other in (listed | {asked.name: asked}).items():
        if other is asked:
            runs[request.settings()["population"]] = main
        elif objection := asked.objection_to(other):
            absent[name] = objection
        else:
            try:
                resampling = _resampling(engine, request.question, other)
                found = resample(engine, resampling, replicates, float(request.confidence), name)
            except InputError as error:
                absent[name] = error.code if isinstance(error, Unsuited) else "unsuited"
                continue
            if found.facts["failed_fits"]:
                absent[name] = "statistic_fails"
            else:
                runs[name] = found
    return runs, absent


def _side_by_side(runs: list[Bootstrapped]) -> dict[str, np.ndarray]:
    """The figures and the histogram of each run."""
    variables = {
        f"side_{name}": np.array([own.variables[name] for own in runs])
        for name in ("parameter", "se", "bias", "interval")
    }
    edges = [bin_edges(parts) for parts in zip(*(own.parts for own in runs), strict=True)]
    shares = [[part.histogram(e) for part, e in zip(own.parts, edges, strict=True)] for own in runs]
    return variables | {"side_edges": np.array(edges), "side_share": np.array(shares)}
