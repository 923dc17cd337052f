"""A test on other rows, in plain sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from nbboot.results import schema
from nbboot.results.caution import Severity
from nbboot.results.numbers import count, percent, percent_with_range
from nbboot.results.wording import beside, in_sentence, listed, metric_text
from nbboot.topics.error.reading import has_open_top
from nbboot.topics.error.text import bounds_of
from nbboot.topics.evaluation.reading import (
    broken_metric,
    has_promise,
    judged_metric,
    promise,
    standing,
)
from nbboot.topics.protocol import Doubt, Method, Text
from nbboot.topics.reading import Result
from nbboot.topics.run.scarcity import FEW_GROUPS, FEW_ROWS

# Some rows always lie past the ends of a small sample, so under this share it goes unsaid.
MANY_OUTSIDE = 0.2
# Beyond chance, this share of the rows must repeat a training row before it is more than a stray.
MANY_SEEN = 0.1
_LEADS = {
    "held": "The promise held.",
    "broken": "The promise did not hold.",
    "unclear": "These rows cannot tell whether the promise held.",
    "none": "No error was promised, since the model came from select and not from validate.",
}


def _against_promise(result: Result) -> str:
    metric, rows = broken_metric(result) or judged_metric(result), result.facts["rows"]
    figures = result.with_bounds("performance", metric=metric)
    text = (
        f"{_LEADS[standing(result)]} On these {rows:,} rows, the {in_sentence(metric)} for "
        f"{result.subject} is {metric_text(metric, *figures)}"
    )
    if has_promise(result, metric):
        text += f", where {metric_text(metric, *promise(result, metric))} was promised"
    if standing(result) == "unclear":
        text += "; that is higher, but within chance"
    baseline = beside(metric, result.baseline(metric), *figures[1:])
    return f"{text}. With no model it would be {baseline}."


def coverage(result: Result) -> str:
    if "coverage" not in result:
        return ""
    figures = result.with_bounds("coverage")
    short = ", so they are too narrow here" if figures[2] < result.settings["confidence"] else ""
    held = percent_with_range(*figures, of="the rows")
    return f"The {result.confidence} intervals for new cases hold {held}{short}."


def shifts(result: Result) -> str:
    found = [f"'{name}' {how}" for name, how in result.facts["shifts"].items()]
    text = "No input has clearly shifted from the training rows."
    if found:
        lead = "One input has" if len(found) == 1 else f"{len(found):,} inputs have"
        text = f"{lead} shifted from the training rows: {listed(found)}."
    outside = result.facts["extrapolated_rows"] / result.facts["rows"]
    if outside >= MANY_OUTSIDE:
        text += f" {percent(outside)} of the rows lie outside the training data."
    return text


def _promise_broken(result: Result) -> str:
    if standing(result) != "broken":
        return ""
    return (
        "The validation's figures do not apply to rows like these. Check that the columns mean the "
        "same and have the same units, and then validate again with such rows included."
    )


def _seen_rows(result: Result) -> str:
    seen, rows = result.facts["seen_rows"], result.facts["rows"]
    if seen - result.facts["chance_seen_rows"] < max(2, MANY_SEEN * rows):
        return ""
    return (
        f"{seen:,} of the {rows:,} rows repeat a row that the model learnt from, so the error here "
        "is too low. Evaluate it on rows that it has not seen."
    )


def _few_rows(result: Result) -> str:
    if result.facts["rows"] >= FEW_ROWS:
        return ""
    return (
        f"There are only {result.facts['rows']} rows to test on; under {FEW_ROWS}, even the "
        "intervals are rough. Collect more before relying on this."
    )


def _few_groups(result: Result) -> str:
    if (result.facts["group_count"] or FEW_GROUPS) >= FEW_GROUPS:
        return ""
    return (
        f"The rows come from only {count(result.facts['group_count'], 'group')}, which says little "
        f"about other groups. Test on at least {FEW_GROUPS}."
    )


def _heavy_tails(result: Result) -> str:
    if not has_open_top(result):
        return ""
    return (
        f"The misses on {result.subject} have a long tail, so these rows give no upper bound for "
        "the squared error. Quote the mean absolute error."
    )


def _rows_dropped(result: Result) -> str:
    if not (dropped := result.facts["rows_dropped"]):
        return ""
    reasons = ["no target", *["no group"] * bool(result.settings["groups"])]
    reasons += ["an empty input"] * (result.settings["missing"] == "drop")
    return (
        f"The figures leave out {count(dropped, 'row')} with {listed(reasons, joint='or')}. Fill "
        "those cells in if you can."
    )


def _taken_as_independent(result: Result) -> str:
    if not (lacking := result.facts["lacking"]):
        return ""
    return (
        f"The validation kept rows together by {listed(lacking)}, which this table lacks, so its "
        "rows were taken as independent and the intervals may be too narrow. Add that column."
    )


def _methods(result: Result) -> Iterator[Method]:
    facts, groups = result.facts, result.facts["group_count"]
    units = f", and take the {count(groups, 'group')} as the units" if groups else ""
    model = result.quote_model(result.settings["chosen_model"])
    yield Method(
        f"The model, {model}, was fitted to {facts['training_rows']:,} "
        f"rows and applied unchanged to {facts['rows']:,} others. The {result.confidence} "
        f"intervals rest on the standard error of the losses on those{units}. The promise counts "
        "as broken where the error passes the promised one by more than both intervals explain "
        "together. Each input was compared with the training rows by Kolmogorov-Smirnov and "
        "Fisher's exact tests, with Bonferroni's correction."
    )
    version = schema.versions_of(result.ds)["nbboot"]
    yield Method(f"The analysis used nbboot {version}.", closing=True)


def _summary(result: Result) -> pd.DataFrame:
    ds = result.ds
    columns = {"estimate": ds["performance"], **bounds_of(ds, "performance")}
    columns |= {"baseline": ds["baseline"], "promised": ds["promised"]}
    columns |= bounds_of(ds, "promised", "promised_")
    return pd.DataFrame({name: values.to_series() for name, values in columns.items()})


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    def figures(variable: str, **where: str) -> dict[str, float]:
        values = result.with_bounds(variable, **where)
        return dict(zip(("estimate", "lower", "upper"), values, strict=True))

    for variable in ("performance", "promised"):
        yield variable, {name: figures(variable, metric=name) for name in result.names("metric")}
    yield "promise_held", {"held": True, "broken": False}.get(standing(result))
    yield "shifted", list(result.facts["shifts"])
    if "coverage" in result:
        yield "coverage", figures("coverage")


TEXT = Text(
    title=lambda result: f"Testing the model of {result.target}",
    verdict=lambda result: [_against_promise(result), coverage(result), shifts(result)],
    doubts=(
        Doubt("seen_rows", Severity.MISLEADING, _seen_rows),
        Doubt("promise_broken", Severity.USELESS, _promise_broken),
        Doubt("taken_as_independent", Severity.ROUGH, _taken_as_independent),
        Doubt("few_rows", Severity.ROUGH, _few_rows),
        Doubt("few_groups", Severity.ROUGH, _few_groups),
        Doubt("heavy_tails", Severity.ROUGH, _heavy_tails),
        Doubt("rows_dropped", Severity.NOTE, _rows_dropped),
    ),
    methods=_methods,
    summary=_summary,
    record=_record,
)
