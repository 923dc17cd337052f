"""What does a reader need to compute the chosen model's predictions by hand?"""

from dataclasses import replace
from typing import Any

import numpy as np

from nbboot.data.gaps import Filling, with_calendar, with_marking
from nbboot.data.sample import Sample
from nbboot.models.auto.family import Auto
from nbboot.models.family import Coefficients
from nbboot.models.fitter import all_rows
from nbboot.models.linear.coefficients import TermMatrix, with_fixed_terms
from nbboot.models.specs import is_fixed_by_spec
from nbboot.results.people import People
from nbboot.stats.new_cases import shown_limits
from nbboot.study.answer import Answer
from nbboot.study.study import Study

# A score is right to this many digits of its spread, however much its terms cancel.
DIGITS = 6


def answer(study: Study, chosen: int, fit: Coefficients | None, fitted: np.ndarray) -> Answer:
    """`fit` has the level's coefficients, if it has any, and `fitted` its (row, output) fit."""
    family, rows = study.family, with_calendar(with_marking(study.sample))
    own: dict[str, Any] = {}
    fills = Filling.learn(rows.layout, rows.x).values(rows.x, all_rows().weights(rows))[0]
    if type(family) is Auto and rows.weights is not None:  # it marks gaps whatever they weigh
        rows = replace(rows, layout=with_fixed_terms(replace(rows, weights=None)).layout)
    if type(family) is Auto and (line := family.line(rows, study.levels[chosen])):
        fit, fills, own = line
    if fit is None or not is_fixed_by_spec(family):
        return Answer()
    if len({*rows.outcome.state.get("endings", {}).values()} - {0}) > 1:
        return Answer(facts={"equation": {"link": "competing"}})
    if not np.isfinite(fit.estimate[..., : fit.intercepts]).all():
        return Answer()
    sample = family.in_terms(study.sample)[1] if family.formula_text else rows
    design, people = TermMatrix(sample), People.of(rows.groups, len(rows))
    if not family.formula_text:  # a term for gaps is measured from the base row
        fills = np.where(np.isnan(design.stand_ins), design.base, fills)
    estimate, first = np.nan_to_num(fit.estimate[0]), fit.intercepts
    x = sample.x if family.formula_text else np.where(np.isnan(sample.x), fills, sample.x)
    is_marker = [np.isnan(term.probe) for term in design.terms]
    values = np.nan_to_num(np.where(is_marker, design.values(sample.x), design.values(x)))
    score, sizes = values @ estimate[:, first:].T, np.abs(values) @ np.abs(estimate[:, first:].T)
    lost = np.log10(np.max(sizes.max(axis=0) / (score.std(axis=0) + 1e-300), initial=1))
    link = "logit" if fit.are_log_odds else fit.ratio or "identity"
    terms, (has_base, *common) = list(fit.terms), _common(design, sample, people)
    found: dict[str, Any] = {"link": link, "digits": min(DIGITS + int(lost), 15), "constants": {}}
    if link == "hazard":  # scores are centred, so that the baseline is a risk that rows have
        middle = np.abs(fitted[:, 0] - 0.5).argmin()
        with np.errstate(divide="ignore"):
            hazard = -np.log1p(-fitted[middle, 0]) * np.exp(score.mean() - score[middle, 0])
        found["constants"]["baseline"] = -np.expm1(-hazard)
        terms, first = ["intercept", *terms], 1
        estimate = np.insert(estimate, 0, -score.mean(), axis=1)
    elif link == "identity":
        ends = dict(zip(("floor", "ceiling"), shown_limits(rows.y, fitted[:, 0]), strict=True))
        found["constants"] = {name: end for name, end in ends.items() if np.isfinite(end)}
        found["constants"] |= own.pop("constants", {})
        cells = found["constants"].items()
        found["private"] = [name for name, v in cells if v and people.too_few(rows.y == v)]
    found |= {"terms": terms, "coefficients": estimate.T, "intercepts": first}
    found["common"] = [has_base] * first + common
    return Answer(facts={"equation": found | own | {"fills": _fills(rows, fills, people, terms)}})


def _common(design: TermMatrix, sample: Sample, people: People) -> list[bool]:
    """Whether enough people stand behind the intercept and each term."""
    inputs = zip(sample.layout.numeric, sample.x.T, design.base, strict=True)
    sound = [numeric or not people.too_few(column == base) for numeric, column, base in inputs]
    terms = zip(design.terms, design.values(sample.x).T, strict=True)
    return [all(sound), *(sound[term.place] and people.varies(column) for term, column in terms)]


def _fills(
    rows: Sample, fills: np.ndarray, people: People, terms: list[str]
) -> list[dict[str, Any]]:
    """A median is one of the cells. A category with a term for its gaps needs no value."""
    found = []
    for item, column, fill in zip(rows.layout.inputs, rows.x.T, fills, strict=True):
        labels = item.categories
        has_level = bool(labels) and (f"{item.name} is empty" in terms or fill == len(labels or ()))
        if item.has_trend and not has_level:
            value = None if np.isnan(fill) else str(labels[int(fill)]) if labels else fill
            is_common = not people.too_few(column == fill) and people.varies(column)
            found.append({"input": str(item.name), "value": value, "common": is_common})
    return found
