"""Run the topics of one kind of result on one model."""

from typing import Any

import xarray as xr

from nbboot.data.prepare import is_name
from nbboot.data.sample import Sample
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.models.family import Family
from nbboot.study.draft import Draft
from nbboot.study.holdout import Holdout
from nbboot.study.inquiry import Asked, Inquiry
from nbboot.study.plan import Plan
from nbboot.study.study import Study
from nbboot.topics import declarations, topics_of


def start_draft(
    analysis: str,
    kind: str,
    sample: Sample,
    *,
    task: str,
    missing: str = "keep",
    groups: Any = None,
    time: Any = None,
) -> Draft:
    """With what only the call knows: how the rows were described."""
    draft = Draft(declarations(kind), sample, settings={"analysis": analysis, "missing": missing})
    for name, given in (("groups", groups), ("time", time)):
        draft.settings[name] = str(given) if is_name(given) else given is not None or None
    if task == "auto":
        draft.facts["few_values"] = sample.outcome.few_values(sample.y)
    return draft


def begin(family: Family, draft: Draft, asked: Asked, engine: Engine) -> Inquiry:
    holdout = Holdout.draw(draft.sample, asked.holdout, engine.stream("holdout"))
    if asked.population is not None:
        asked.population.check(holdout.training)
    fitter = family.bind(holdout.training)
    plan = Plan.choose([fitter], asked.folds, asked.repeats, asked.replicates)
    return Inquiry(Study(family, fitter, Refits(engine), plan), draft, asked, holdout)


def inquire(family: Family, draft: Draft, asked: Asked, engine: Engine) -> xr.Dataset:
    """Every topic checks its options and announces its fits before any topic fits."""
    inquiry = begin(family, draft, asked, engine)
    steps = [topic.part("compute") for topic in topics_of(draft.declared.kind)]
    for step in steps:
        step.plan(inquiry)
    for step in steps:
        step.fill(inquiry)
    draft.facts |= inquiry.study.refits.report()
    return draft.finish()
