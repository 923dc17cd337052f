"""What was run, and on which rows?"""

from typing import Any

import numpy as np

from nbboot.data.layout import write_layout, write_values
from nbboot.data.prepare import SIDES, is_name
from nbboot.data.sample import Sample
from nbboot.data.screening import is_tally, screen
from nbboot.models.fitter import OUTPUTS
from nbboot.models.specs import is_fixed_by_spec, spec_of
from nbboot.models.user.parts import outline, stable_text
from nbboot.results.people import People
from nbboot.study import formula
from nbboot.study.answer import Answer
from nbboot.study.probes import trace_fit
from nbboot.study.study import Study


def fits(study: Study) -> int:
    return int(_needs_trace(study))


def call(analysis: str, sample: Sample, task: str, missing: str = "keep", **sides: Any) -> Answer:
    """What only the call knows: how the rows were described."""
    found = Answer(settings={"analysis": analysis, "missing": missing})
    found.settings.update({name: column_setting(sides.get(name)) for name in SIDES})
    if subjects := sample.subjects:
        column = None if subjects.column is None else str(subjects.column)
        found.settings.update(
            groups=column or True, subjects={"column": column, "how": subjects.how}
        )
    people, inputs = People.of(sample.groups, len(sample)), sample.layout.inputs
    for item, column in zip(inputs, sample.x.T, strict=True):
        if item.categories and item.reference is not None:
            label = str(item.categories[item.reference])
            found.settings.setdefault("reference", {})[str(item.name)] = label
            if people.too_few(column == item.reference):
                found.facts["rare_reference"] = True
    found.facts["roles"] = [vars(role) | {"column": str(role.column)} for role in sample.roles]
    if task == "auto":
        found.facts["few_values"] = sample.outcome.few_values(sample.y)
    found.facts["usual_order"] = sample.usual_order
    return found


def column_setting(given: Any) -> str | bool | None:
    """A column's name, True for an array, or None."""
    if given is None or given is False:
        return None
    return str(given) if is_name(given) else True


def model(study: Study, whole: Sample) -> Answer:
    """`whole` has the rows that a holdout keeps from the study too."""
    rows, family = len(study.sample), study.family
    learnt = [min(family.most_rows(level) or rows, rows) for level in study.levels]
    return Answer(
        variables={"y": whole.y},
        coords={"complexity": list(study.levels), "row": whole.rows},
        settings={**_model_settings(study), "ordered": family.ordered},
        facts={
            "output": study.fitter.output,
            "preparation": study.fitter.preparation,
            "learnt_rows": learnt,
        },
    )


def models(studies: dict[str, Study]) -> Answer:
    fitters = [study.fitter for study in studies.values()]
    return Answer(
        settings={"models": {name: _model_settings(s) for name, s in studies.items()}},
        facts={
            "output": min((fitter.output for fitter in fitters), key=OUTPUTS.index),
            "preparation": sorted({step for fitter in fitters for step in fitter.preparation}),
        },
    )


def rows(study: Study, whole: Sample, screened: bool = True) -> Answer:
    """Rows that are `screened` are searched for leaks, copies and codes."""
    return Answer(
        settings={"task": whole.outcome.task, "target": whole.target, "seed": study.engine.seed},
        facts=_table_facts(whole)
        | _training_facts(study)
        | (screen(study.sample) if screened else {}),
    )


def people(whole: Sample) -> Answer:
    known = {"row_group": whole.groups, "row_weight": whole.weights}
    return Answer({name: values for name, values in known.items() if values is not None})


def kept(study: Study, whole: Sample, chosen: int) -> Answer:
    """All that `final_model` needs: the rows, and a trace of a fit that it could not repeat."""
    found = people(whole)
    found.coords["input"] = whole.layout.names
    found.put(row_inputs=whole.x, row_trains=np.isin(whole.rows, study.sample.rows))
    if whole.time is not None:
        found.put(row_time=whole.time)
    found.settings["spec"] = spec_of(study.family)
    found.facts.update(layout=write_layout(whole.layout), label_values=write_values(whole.labels))
    found.facts["reading"] = whole.reading
    if network := study.family.network(study.sample, study.levels[chosen]):
        found.facts["network"] = network
    if _needs_trace(study) and (trace := trace_fit(study, fitter := study.at_level(chosen))):
        found.put(**trace)
        found.facts.update(probed_level=chosen, outline=outline([study.family, *fitter.made_of()]))
    return found


def tally(study: Study) -> Answer:
    """Last, since it counts every fit."""
    return Answer(facts=study.refits.report())


def _needs_trace(study: Study) -> bool:
    return study.fitter.random_start or not is_fixed_by_spec(study.family)


def _model_settings(study: Study) -> dict[str, str]:
    family = study.family
    return {
        "model": stable_text(repr(family)),
        "family": family.name,
        "level_name": family.level_name,
    } | (formula.settings(study) if family.formula_text else {})


def _table_facts(sample: Sample) -> dict[str, Any]:
    empty = np.isnan(sample.x)
    gaps = zip(sample.layout.names, empty.sum(axis=0), strict=True)
    asked = {"follow_up": _fates(sample)} if "follow_up" in sample.outcome.questions else {}
    if sample.weights is not None:
        held = np.sort(sample.weights)[::-1].cumsum()
        effective = held[-1] ** 2 / np.square(sample.weights).sum()
        half = held.searchsorted(held[-1] / 2) + 1
        asked["weighting"] = {"effective": effective, "half": half, "is_tally": is_tally(sample)}
    return asked | {
        "rows": len(sample),
        "rows_dropped": sample.rows_dropped,
        "rows_void": sample.rows_void,
        "rows_with_gaps": empty.any(axis=1).sum(),
        "gaps": {name: count for name, count in gaps if count},
        "inputs": [
            {"name": str(item.name), "categories": _texts(item.categories), "date": item.is_date}
            for item in sample.layout.inputs
        ],
        "labels": _texts(sample.labels),
        "outcome": sample.outcome.state,
        "class_counts": _class_counts(sample),
        "group_count": None if sample.groups is None else sample.groups.max() + 1,
    }


def _fates(sample: Sample) -> dict[str, Any]:
    """What had become of the rows by the horizon. The first three are the statuses."""
    names, (time, status) = ("censored", "event", "competing", "followed"), sample.y.T
    has_ended = (time <= sample.outcome.state["horizon"]) & (status > 0)
    fate = np.where(has_ended, status, 3 * (np.asarray(sample.score_weights) > 0)).astype(int)
    rows = dict(zip(names, np.bincount(fate, minlength=len(names)), strict=True))
    return rows | {"are_common": not People.of(sample.groups, len(sample)).small_classes(fate)}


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
