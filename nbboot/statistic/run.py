"""The run behind `bootstrap` and `assess`: one population, and perhaps the others beside it."""

import hashlib
import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from nbboot.checks.arguments import fraction, whole
from nbboot.engine.runner import Engine
from nbboot.errors import FitWarning, InputError
from nbboot.populations.base import Design, Population, Source, Unsuited, check_flag
from nbboot.populations.choose import NAMES, as_population
from nbboot.results.schema import Declarations
from nbboot.statistic.bind import Question
from nbboot.statistic.design import make_sources
from nbboot.statistic.draws import Resampling, describe_failures
from nbboot.statistic.function import Statistic
from nbboot.statistic.result import Bootstrapped, interval_kinds, resample, summaries, variables_of
from nbboot.stats.bootstrap.histogram import binned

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
        elif not self.population.copies_rows or self.design.block:
            other = "block" if self.design.block else repr(self.population)
            raise InputError(
                f"replicates='exact' lists samples of independent rows, so it does not apply "
                f"with {other}. Give a number of replicates."
            )

    @property
    def statistic(self) -> Statistic:
        return self.question.statistic

    @property
    def design(self) -> Design:
        return self.question.design

    @property
    def count(self) -> int | None:
        return None if isinstance(self.replicates, str) else int(self.replicates)

    def name_of(self, population: Population) -> str:
        return population.name if self.design.n is None else "known"

    def sources(self, population: Population, engine: Engine) -> list[Source]:
        if self.statistic.needs_rows and not population.copies_rows:
            raise Unsuited(
                f"population={population.name!r} draws new numbers, and the "
                f"{self.statistic.title} describes labels.",
                "Use the nonparametric population.",
            )
        return make_sources(self.statistic.samples, population, self.design, engine)

    def data_hash(self) -> str:
        digest = hashlib.sha256()
        for fingerprint in self.statistic.fingerprints():
            digest.update(fingerprint.encode())
        for codes in (self.design.strata, self.design.groups):
            digest.update(b"-" if codes is None else codes.astype("<i8").tobytes())
        return digest.hexdigest()

    def settings(self) -> dict[str, Any]:
        return {
            "analysis": self.analysis,
            "statistic": self.statistic.name,
            "population": self.name_of(self.population),
            "population_repr": repr(self.population),
            **self.population.settings(),
            "positive": self.question.positive,
            "by": self.question.by,
            "replicates": self.count or "exact",
            "confidence": float(self.confidence),
            "side_by_side": bool(self.side_by_side),
            **{name: self.design.given.get(name) for name in ("n", "strata", "groups", "block")},
        }

    def identity(self) -> tuple[Any, ...]:
        return self.data_hash(), self.settings(), self.statistic.function, self.population


def run(request: Request, engine: Engine, declared: Declarations) -> xr.Dataset:
    statistic, confidence = request.statistic, float(request.confidence)
    resampling = Resampling(request.sources(request.population, engine), statistic)
    found = resample(engine, resampling, request.count, "draws")
    if failures := _failures(request, found):
        warnings.warn(f"{failures} They are left out.", FitWarning, stacklevel=4)
    reasons = interval_kinds(resampling, found, confidence)
    facts = _facts(request, resampling) | found.facts
    facts["absent"] = {kind: reason for kind, reason in reasons.items() if reason}
    kinds = [kind for kind, reason in reasons.items() if not reason]
    variables = variables_of(found, kinds, confidence)
    labels: dict[str, Any] = {"interval_type": kinds}
    if request.side_by_side:
        runs, facts["side_absent"] = _under_each_population(request, engine, found)
        variables |= _side_by_side(list(runs.values()), confidence)
        labels["population"] = list(runs)
    ds = declared.dataset(variables, labels | {"statistic": statistic.components or [0]})
    if statistic.components is None:
        ds = ds.isel(statistic=0, drop=True)
    settings = request.settings() | {"seed": engine.seed}
    return declared.stamp(ds, request.data_hash(), settings, facts)


def _facts(request: Request, resampling: Resampling) -> dict[str, Any]:
    statistic, design = request.statistic, request.design
    sizes = [len(sample) for sample in statistic.samples]
    limits = (-math.inf, math.inf) if statistic.formula is None else statistic.formula.limits
    strata = resampling.sources[0].strata
    return {
        "title": statistic.title,
        "subject": request.question.subject,
        "compared": request.question.compared,
        "rows": sum(sizes),
        "rows_dropped": 0,
        "sample_sizes": sizes,
        "regime": resampling.sources[0].regime,
        "fitted": [source.facts for source in resampling.sources],
        "group_count": None if design.groups is None else int(design.groups.max()) + 1,
        "stratum_sizes": None if strata is None else [len(units) for units in strata],
        "scale": "identity" if statistic.formula is None else statistic.formula.scale,
        "limits": [limit if math.isfinite(limit) else None for limit in limits],
    }


def _other(request: Request, engine: Engine, population: Population) -> Bootstrapped:
    if objection := request.population.objection_to(population):
        raise Unsuited(objection, "Use the population that was asked for.")
    resampling = Resampling(request.sources(population, engine), request.statistic)
    replicates = min(request.count or SIDE_REPLICATES, SIDE_REPLICATES)
    found = resample(engine, resampling, replicates, population.name)
    if failures := _failures(request, found):
        raise InputError(failures)
    return found


def _failures(request: Request, found: Bootstrapped) -> str:
    failed, total, cause = (found.facts[key] for key in ("failed_fits", "fits", "first_error"))
    return describe_failures(request.statistic, failed, total, cause) if failed else ""


def _under_each_population(
    request: Request, engine: Engine, main: Bootstrapped
) -> tuple[dict[str, Bootstrapped], dict[str, str]]:
    """The run under each population that suits, and why each of the others is left out."""
    runs, absent = {}, {}
    # A population of the user's own is in no list.
    listed = {name: as_population(name) for name in NAMES}
    for population in (listed | {request.population.name: request.population}).values():
        try:
            is_main = population is request.population
            found = main if is_main else _other(request, engine, population)
            runs[request.name_of(population)] = found
        except Unsuited as error:
            absent[population.name] = error.problem
        except InputError as error:
            absent[population.name] = str(error)
    return runs, absent


def _side_by_side(runs: list[Bootstrapped], confidence: float) -> dict[str, np.ndarray]:
    """The figures and the histogram of each run."""
    figures = [summaries(own, confidence) | own.arrays for own in runs]
    variables = {
        f"side_{name}": np.array([own[name] for own in figures])
        for name in ("parameter", "se", "bias", "interval")
    }
    histograms = [
        binned([(part.estimate + part.deviation, part.weight) for part in parts])
        for parts in zip(*(own.parts for own in runs), strict=True)
    ]
    edges, shares = zip(*histograms, strict=True)
    return variables | {"side_edges": np.array(edges), "side_share": np.stack(shares, axis=1)}
