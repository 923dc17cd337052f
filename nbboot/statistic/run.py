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
from nbboot.populations.base import Population
from nbboot.populations.choose import NAMES, as_population
from nbboot.populations.observed import Source
from nbboot.populations.smoothed import check_flag
from nbboot.results.schema import stamp
from nbboot.statistic.design import Design, make_sources
from nbboot.statistic.draws import Plan, describe_failures
from nbboot.statistic.function import Statistic
from nbboot.statistic.result import (
    Outcome,
    interval_kinds,
    resample,
    summaries,
    to_dataset,
)
from nbboot.stats.bootstrap.histogram import binned

SIDE_REPLICATES = 2_000


@dataclass(frozen=True, eq=False)
class Request:
    """Everything but the seed that decides a result. `subject` says what the data measure."""

    analysis: str
    statistic: Statistic
    population: Population
    design: Design
    replicates: Any
    confidence: float
    side_by_side: bool
    subject: str | None = None

    def __post_init__(self) -> None:
        fraction("confidence", self.confidence, 0.95)
        check_flag("side_by_side", self.side_by_side)
        if not isinstance(self.replicates, str):
            whole("replicates", self.replicates, 2)
        elif self.replicates != "exact":
            raise InputError(
                f"replicates={self.replicates!r} is not valid. Give a whole number, or 'exact'."
            )
        elif self.population.name != "nonparametric" or "block" in self.design.given:
            other = "block" if "block" in self.design.given else repr(self.population)
            raise InputError(
                f"replicates='exact' lists samples of independent rows, so it does not apply "
                f"with {other}. Give a number of replicates."
            )

    @property
    def count(self) -> int | None:
        return None if isinstance(self.replicates, str) else int(self.replicates)

    def sources(self, population: Population, engine: Engine) -> list[Source]:
        return make_sources(self.statistic.samples, population, self.design, engine.stream("model"))

    def data_hash(self) -> str:
        digest = hashlib.sha256()
        for sample in self.statistic.samples:
            digest.update(sample.fingerprint().encode())
        for codes in (self.design.strata, self.design.groups):
            digest.update(b"-" if codes is None else codes.astype("<i8").tobytes())
        return digest.hexdigest()

    def settings(self) -> dict[str, Any]:
        return {
            "analysis": self.analysis,
            "statistic": self.statistic.name,
            "population": "known" if "n" in self.design.given else self.population.name,
            "population_repr": repr(self.population),
            "size": getattr(self.population, "size", None),
            "refresh": getattr(self.population, "refresh", None),
            "replicates": self.count or "exact",
            "confidence": float(self.confidence),
            "side_by_side": bool(self.side_by_side),
            **{name: self.design.given.get(name) for name in ("n", "strata", "groups", "block")},
        }

    def identity(self) -> tuple[Any, ...]:
        function = getattr(self.statistic, "function", None)
        return self.data_hash(), self.settings(), function, self.population


def run(request: Request, engine: Engine) -> xr.Dataset:
    statistic, confidence = request.statistic, float(request.confidence)
    plan = Plan(request.sources(request.population, engine), statistic)
    outcome = resample(engine, plan, request.count, "draws")
    if failures := _failures(request, outcome):
        warnings.warn(f"{failures} They are left out.", FitWarning, stacklevel=3)
    reasons = interval_kinds(plan, outcome, confidence)
    facts = _facts(request, plan) | outcome.facts
    facts["absent"] = {kind: reason for kind, reason in reasons.items() if reason}
    side: dict[str, Any] = {}
    if request.side_by_side:
        side, facts["side_absent"] = _side_by_side(request, engine, outcome)
    kinds = [kind for kind, reason in reasons.items() if not reason]
    ds = to_dataset(outcome, kinds, confidence, statistic.labels, side)
    settings = request.settings() | {"seed": engine.seed}
    return stamp(ds, "bootstrap", request.data_hash(), settings, facts)


def _facts(request: Request, plan: Plan) -> dict[str, Any]:
    statistic, design = request.statistic, request.design
    sizes = [len(sample) for sample in statistic.samples]
    limits = (-math.inf, math.inf) if statistic.formula is None else statistic.formula.limits
    strata = plan.sources[0].strata
    return {
        "title": statistic.title,
        "subject": request.subject,
        "rows": sum(sizes),
        "rows_dropped": 0,
        "sample_sizes": sizes,
        "regime": plan.sources[0].facts.get("regime"),
        "fitted": [source.facts for source in plan.sources],
        "group_count": None if design.groups is None else int(design.groups.max()) + 1,
        "stratum_sizes": None if strata is None else [len(units) for units in strata],
        "scale": "identity" if statistic.formula is None else statistic.formula.scale,
        "limits": [limit if math.isfinite(limit) else None for limit in limits],
    }


def _other(request: Request, engine: Engine, name: str) -> Outcome:
    if getattr(request.population, "size", None) is not None:
        raise InputError("Only the nonparametric population can be finite.")
    if getattr(request.population, "target", None) is not None and name == "parametric":
        raise InputError("A multivariate normal would ignore the model.")
    plan = Plan(request.sources(as_population(name), engine), request.statistic)
    outcome = resample(engine, plan, min(request.count or SIDE_REPLICATES, SIDE_REPLICATES), name)
    if failures := _failures(request, outcome):
        raise InputError(failures)
    return outcome


def _failures(request: Request, outcome: Outcome) -> str:
    failed, total, cause = (outcome.facts[key] for key in ("failed_fits", "fits", "first_error"))
    return describe_failures(request.statistic, failed, total, cause) if failed else ""


def _side_by_side(
    request: Request, engine: Engine, main: Outcome
) -> tuple[dict[str, Any], dict[str, str]]:
    """The figures and histogram under each population, and why any is left out."""
    outcomes, absent = {}, {}
    for name in NAMES:
        try:
            is_main = name == request.population.name
            outcomes[name] = main if is_main else _other(request, engine, name)
        except InputError as error:
            absent[name] = str(error).split(". ")[0].rstrip(".") + "."
    figures = [summaries(own, request.confidence) | own.arrays for own in outcomes.values()]
    dimensions = ("population", "statistic", "bound")
    variables: dict[str, Any] = {}
    for name in ("parameter", "se", "bias", "interval"):
        values = np.array([own[name] for own in figures])
        variables[f"side_{name}"] = (dimensions[: values.ndim], values)
    histograms = [
        binned([(part.estimate + part.deviation, part.weight) for part in parts])
        for parts in zip(*(own.parts for own in outcomes.values()), strict=True)
    ]
    edges, shares = zip(*histograms, strict=True)
    variables["side_edges"] = (("statistic", "edge"), np.array(edges))
    variables["side_share"] = (("population", "statistic", "bin"), np.stack(shares, axis=1))
    names = ["known"] if "n" in request.design.given else list(outcomes)
    return variables | {"population": ("population", names)}, absent
