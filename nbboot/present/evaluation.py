"""Did the final model keep its promise on rows from elsewhere? `nbboot.final` computes it."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Tab, fixed
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, layer
from nbboot.present.axes import forest, interval_row, metric_axis, widened
from nbboot.present.pickers import ERROR_TAB, by_metric, metric_picker
from nbboot.present.readings import (
    FEW_GROUPS,
    FEW_ROWS,
    bounds_of,
    has_open_top,
    is_exact,
    known_metrics,
    lead_metric,
    left_out,
)
from nbboot.present.result import Result
from nbboot.present.topic import (
    Block,
    Chart,
    Doubt,
    Heading,
    Method,
    Plot,
    Table,
    Tile,
    Topic,
    holding,
)
from nbboot.results import schema
from nbboot.results.caution import Severity
from nbboot.results.contents.error import EVALUATION
from nbboot.words.names import (
    METRICS,
    beside,
    in_sentence,
    listed,
    metric_figures,
    metric_span,
    metric_text,
    name_of,
    short_name,
)
from nbboot.words.numbers import count, percent, percent_figures, percent_with_range


def promise(result: Result, metric: str) -> tuple[float, float, float]:
    return result.with_bounds("promised", metric=metric)


def has_promise(result: Result, metric: str) -> bool:
    return not math.isnan(promise(result, metric)[0])


def judged_metric(result: Result) -> str:
    """The figure that the validation led with, which is one whose interval has a top."""
    usual = result.outcome.headline_metric
    if not has_promise(result, usual):
        return lead_metric(result)
    return "mae" if math.isinf(promise(result, usual)[2]) else usual


def is_broken(result: Result, metric: str) -> bool:
    """Whether an error passes the promised one by more than both intervals explain together."""
    found, lower, _ = result.with_bounds("performance", metric=metric)
    promised, _, upper = promise(result, metric)
    return not is_exact(result) and found - promised > math.hypot(found - lower, upper - promised)


def broken_metric(result: Result) -> str | None:
    """Decisions can be as good as promised while the probabilities behind them are not."""
    metrics = (judged_metric(result), result.outcome.error_metric)
    return next((metric for metric in metrics if is_broken(result, metric)), None)


def standing(result: Result) -> str:
    """One of "none", "broken", "unclear" and "held"."""
    metric = judged_metric(result)
    if not has_promise(result, metric):
        return "none"
    if broken_metric(result):
        return "broken"
    found = result.with_bounds("performance", metric=metric)[0]
    return "unclear" if found > promise(result, metric)[2] and not is_exact(result) else "held"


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


def _tiles(result: Result) -> Iterator[Tile]:
    metric = broken_metric(result) or judged_metric(result)
    found = {f"{short_name(metric)} here": result.with_bounds("performance", metric=metric)}
    if has_promise(result, metric):
        found["Promised"] = promise(result, metric)
    for label, figures in found.items():
        yield Tile(label, metric_figures(metric, *figures)[0], metric_span(metric, *figures))
    if "coverage" in result:
        label = f"Inside their {result.confidence} interval"
        yield Tile(label, *percent_figures(*result.with_bounds("coverage")))


def _table(result: Result) -> Table:
    rows = []
    for metric in known_metrics(result):
        figures = result.with_bounds("performance", metric=metric)
        promised = metric_text(metric, *promise(result, metric))
        rows.append(
            [
                name_of(metric),
                metric_text(metric, *figures),
                promised if has_promise(result, metric) else "n/a",
                beside(metric, result.baseline(metric), *figures[1:]),
            ]
        )
    columns = ["Metric", "These rows", "Promised", "No model"]
    caption = f"Each figure, with its {result.confidence} interval"
    return Table(caption, columns, rows, left_out(result, list(METRICS)))


def _section(result: Result) -> Iterator[Block]:
    yield Heading("error", "How wrong is it on these rows?")
    if result.outcome.has_threshold:
        yield (
            f"The positive class is '{result.facts['labels'][-1]}', which is predicted above a "
            f"probability of {result.settings['threshold']:g}."
        )
    yield Plot("promise", mail=True)
    yield _table(result)
    yield Heading("shift", "Have the inputs shifted?")
    yield f"{shifts(result)} A shift need not raise the error, and the error can rise without one."
    yield Plot("shift", mail=True)


MOST_DRAWN = 12
_COLOURS = {"Shifted": theme.WARNING, "Not clearly": theme.MUTED}


def against_promise(result: Result, metric: str = "") -> Figure:
    metric = metric or broken_metric(result) or judged_metric(result)
    rows = [interval_row("These rows", metric, result.with_bounds("performance", metric=metric))]
    if has_promise(result, metric):
        rows.append(interval_row("Promised", metric, promise(result, metric)))
    table = pd.DataFrame(rows)
    spoken = "; ".join(table["name"] + " " + table["tip"])
    is_slope = metric == "calibration_slope"
    axis, reference = metric_axis(result, metric, table), 1 if is_slope else result.baseline(metric)
    line = "the ideal slope" if is_slope else f"no model, {result.outcome.no_model}"
    return forest(
        table,
        widened(axis, [reference, *table["value"]]),
        "The error here, against the promise",
        reference,
        alt=f"The {in_sentence(metric)}: {spoken}.",
        caption=f"Each figure has its {result.confidence} interval. The dashed line is {line}.",
    )


def shift(result: Result) -> Figure:
    ds = result.ds
    found = {"input": result.names("input"), "x": ds["shift"].values, "is": ds["shifted"].values}
    table = pd.DataFrame(found).sort_values(["is", "x"], ascending=False)[:MOST_DRAWN]
    table["name"] = marks.labels(table.pop("input"))
    table["series"] = ["Shifted" if is_shifted else "Not clearly" for is_shifted in table.pop("is")]
    table["tip"] = table["name"] + ": " + table["x"].map(percent)
    x = marks.share("x", "Largest difference in a share of the rows")
    y = marks.category("name", None, list(table["name"]))
    bar = {"type": "bar", "height": 14}
    layers = [layer(bar, x=x, y=y, color=marks.legend(_COLOURS), tooltip=TIP)]
    hidden = ds.sizes["input"] > len(table)
    return Figure(
        table,
        "How far each input has shifted",
        layers,
        24 * len(table),
        alt=f"How far each input has shifted. {'; '.join(table['tip'])}.",
        caption="At 0% an input is spread as it was in training, and at 100% the two tables do not "
        "overlap. Small tables differ a good deal by chance."
        + (f" These are the {len(table)} that moved most." if hidden else ""),
    )


def tabs(result: Result) -> Iterator[Tab]:
    views = [by_metric(result, against_promise), fixed(shift(result))]
    yield Tab(ERROR_TAB, views, [[result.once(metric_picker)]], place=1)


TOPIC = Topic(
    kinds=EVALUATION.kinds,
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
    tiles=_tiles,
    section=_section,
    charts=(
        Chart("promise", against_promise, holding("performance"), leads=lambda result: True),
        Chart("shift", shift, holding("shift")),
    ),
    tabs=tabs,
)
