"""Record the rows, the model and the seed."""

from typing import Any

import numpy as np

from nbboot.data.description import write_layout, write_values
from nbboot.data.sample import Sample
from nbboot.data.screening import screen
from nbboot.models.family import Family
from nbboot.models.torch.family import Torch
from nbboot.models.user.adapter import Single
from nbboot.models.user.candidates import Candidates
from nbboot.models.user.spelling import outline, stable_text
from nbboot.study.draft import Draft
from nbboot.study.inquiry import Inquiry
from nbboot.study.probes import trace_fit
from nbboot.study.study import Study


def plan(inquiry: Inquiry) -> None:
    """The fit to all rows, which every topic starts from."""
    inquiry.study.expect(1, single_fits=_needs_trace(inquiry))


def fill(inquiry: Inquiry) -> None:
    describe_model(inquiry.draft, inquiry.study)
    describe_rows(inquiry.draft, inquiry.study)
    inquiry.draft.facts |= screen(inquiry.study.sample)
    if inquiry.asked.cross_validates:
        _keep_rows(inquiry.draft, inquiry.study)
    if _needs_trace(inquiry):
        _keep_trace(inquiry.draft, inquiry.study, inquiry.chosen)


def _keep_trace(draft: Draft, study: Study, place: int) -> None:
    fitter = study.at_level(place)
    if found := trace_fit(study, fitter):
        draft.put(**found)
        draft.facts.update(probed_level=place, outline=outline([study.family, *fitter.made_of()]))


def _needs_trace(inquiry: Inquiry) -> bool:
    study = inquiry.study
    is_told = _is_built_in(study.family) and not study.fitter.random_start
    return inquiry.asked.cross_validates and not is_told


def _is_built_in(family: Family) -> bool:
    """Whether its `repr` says all that there is to it."""
    if isinstance(family, Candidates):
        return all(map(_is_built_in, family.members.values()))
    return type(family).__module__.startswith("nbboot.") and not isinstance(family, Single | Torch)


def _keep_rows(draft: Draft, study: Study) -> None:
    sample, family = draft.sample, study.family
    draft.coords["input"] = sample.layout.names
    draft.put(row_inputs=sample.x, row_trains=np.isin(sample.rows, study.sample.rows))
    if sample.groups is not None:
        draft.put(row_group=sample.groups)
    if sample.time is not None:
        draft.put(row_time=sample.time)
    draft.settings["built_in"] = _is_built_in(family)
    draft.facts.update(layout=write_layout(sample.layout), label_values=write_values(sample.labels))


def model_settings(family: Family) -> dict[str, str]:
    return {
        "model": stable_text(repr(family)),
        "family": family.name,
        "level_name": family.level_name,
    }


def describe_model(draft: Draft, study: Study) -> None:
    draft.settings.update(model_settings(study.family), ordered=study.family.ordered)
    draft.facts.update(output=study.fitter.output, preparation=study.fitter.preparation)
    rows = len(study.sample)
    learnt = [min(study.family.most_rows(level) or rows, rows) for level in study.levels]
    draft.facts["learnt_rows"] = learnt
    draft.coords.update(complexity=list(study.levels), row=draft.sample.rows)
    draft.put(y=draft.sample.y)


def describe_rows(draft: Draft, study: Study) -> None:
    sample = draft.sample
    draft.settings.update(task=sample.outcome.task, target=sample.target, seed=study.engine.seed)
    draft.facts |= _table_facts(sample) | _training_facts(study)


def _table_facts(sample: Sample) -> dict[str, Any]:
    empty = np.isnan(sample.x)
    gaps = zip(sample.layout.names, empty.sum(axis=0), strict=True)
    return {
        "rows": len(sample),
        "rows_dropped": sample.rows_dropped,
        "rows_with_gaps": empty.any(axis=1).sum(),
        "gaps": {name: count for name, count in gaps if count},
        "inputs": [
            {"name": str(item.name), "categories": _texts(item.categories), "date": item.is_date}
            for item in sample.layout.inputs
        ],
        "labels": _texts(sample.labels),
        "class_counts": _class_counts(sample),
        "group_count": None if sample.groups is None else sample.groups.max() + 1,
    }


def _training_facts(study: Study) -> dict[str, Any]:
    """Of the rows that a holdout leaves, which are the ones that cautions must count."""
    sample = study.sample
    facts = {"training_rows": len(sample), "training_class_counts": _class_counts(sample)}
    if sample.groups is None:
        return facts
    units = study.units
    return facts | {"training_groups": units.count, "effective_groups": units.effective_count}


def _texts(values: tuple[Any, ...] | None) -> list[str] | None:
    return None if values is None else list(map(str, values))


def _class_counts(sample: Sample) -> np.ndarray | None:
    strata = sample.outcome.strata(sample.y)
    return None if strata is None else np.bincount(strata, minlength=len(sample.labels or ()))
