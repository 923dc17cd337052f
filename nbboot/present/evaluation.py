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
    by_metrics,
    has_open_top,
    is_exact,
    keyed,
    known_metrics,
    lead_metric,
    left_out,
    read_out,
)
from nbboot.present.result import Result
from nbboot.present.topic import Block, Chart, Heading, Method, Plot, Table, Tile, Topic, holding
from nbboot.results import schema
from nbboot.results.contents.error import EVALUATION
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, finding_n, paragraph, say
from nbboot.words.names import METRICS, about, in_sentence, level_title, name_of, short_name
from nbboot.words.numbers import Estimate, Share, percent

# Some rows always lie past the ends of a small sample, so under this share it goes unsaid.
MANY_OUTSIDE = 0.2
# Beyond chance, this share of the rows must repeat a training row before it is more than a stray.
MANY_SEEN = 0.1
MOST_DRAWN = 12

_STANDINGS = {
    "held": N_("The promise held."),
    "broken": N_("The promise did not hold."),
    "unclear": N_("The error is higher than promised, but these rows cannot tell it from chance."),
    "none": N_("No error was promised, since the model came from select and not from validate."),
}
_SHIFTS = {
    "is_lower": N_("The values of {inputs:quoted} are lower than in training."),
    "is_higher": N_("The values of {inputs:quoted} are higher than in training."),
    "is_earlier": N_("The dates of {inputs:quoted} are earlier than in training."),
    "is_later": N_("The dates of {inputs:quoted} are later than in training."),
    "varies_less": N_("The values of {inputs:quoted} vary less than in training."),
    "varies_more": N_("The values of {inputs:quoted} vary more than in training."),
    "is_empty_less_often": N_("Fewer cells of {inputs:quoted} are empty than in training."),
    "is_empty_more_often": N_("More cells of {inputs:quoted} are empty than in training."),
    "has_new_categories": N_("There are new categories in {inputs:quoted}."),
    "has_another_mix_of_categories": N_("The mix of categories has changed in {inputs:quoted}."),
}


def _promised(result: Result, metric: str) -> Estimate | None:
    promised = result.estimate(metric, "promised")
    return None if math.isnan(promised.value) else promised


def _judgement(result: Result) -> tuple[str, str]:
    """The key in `_STANDINGS`, and the metric that shows it.

    A promise is broken where the error passes it by more than both intervals explain together.
    """
    metrics = [result.outcome.headline_metric, *known_metrics(result)]
    promises = {metric: found for metric in metrics if (found := _promised(result, metric))}
    # The validation led with the first figure whose interval has a top.
    lead = next((metric for metric in promises if math.isfinite(promises[metric].upper)), None)
    if lead is None:
        return "none", lead_metric(result)
    if is_exact(result):
        return "held", lead
    # Decisions can be as good as promised while the probabilities behind them are not.
    for metric in filter(promises.get, [lead, result.outcome.error_metric]):
        (value, lower, _), (promised, _, upper) = result.estimate(metric), promises[metric]
        if value - promised > math.hypot(value - lower, upper - promised):
            return "broken", metric
    return "unclear" if result.estimate(lead).value > promises[lead].upper else "held", lead


def _against_promise(result: Result) -> Iterator[Finding]:
    standing, metric = _judgement(result)
    error = result.estimate(metric)
    yield finding(f"promise.{standing}", _STANDINGS[standing])
    yield finding(
        "evaluation.error",
        "On these {rows} rows, the {metric} for {target:quoted} is {error}.",
        rows=result.facts["rows"],
        metric=in_sentence(metric),
        target=result.target,
        error=error,
    )
    baseline = error.beside(result.baseline(metric))
    yield finding("evaluation.baseline", "With no model it would be {error}.", error=baseline)
    if promised := _promised(result, metric):
        yield finding("evaluation.promised", "An error of {error} was promised.", error=promised)


def _coverage(result: Result) -> Iterator[Finding]:
    if "coverage" not in result:
        return
    share = Share(*result.with_bounds("coverage"))
    yield finding(
        "coverage",
        "The {confidence} intervals for new cases hold {share} of the rows.",
        confidence=result.confidence,
        share=share,
    )
    if share.upper < result.settings["confidence"]:
        yield finding("coverage.short", "They are too narrow here.")


def _shifts(result: Result) -> Iterator[Finding]:
    by_code: dict[str, list[str]] = {}
    for name, code in result.facts["shifts"].items():
        by_code.setdefault(code.replace(" ", "_"), []).append(name)  # format 2 has spaces
    for code, inputs in by_code.items():
        yield finding(f"shift.{code}", _SHIFTS[code], inputs=inputs)
    if not by_code:
        yield finding("shift.none", "No input has clearly shifted from the training rows.")
    if (share := result.facts["extrapolated_rows"] / result.facts["rows"]) >= MANY_OUTSIDE:
        yield finding(
            "outside", "{share:percent} of the rows lie outside the training data.", share=share
        )


def _cautions(result: Result) -> Iterator[Finding]:
    facts, rows = result.facts, result.facts["rows"]
    if facts["seen_rows"] - facts["chance_seen_rows"] >= max(2, MANY_SEEN * rows):
        yield finding(
            "seen_rows",
            "{seen} of the {rows} rows repeat a row that the model learnt from, so the error here "
            "is too low. Evaluate it on rows that it has not seen.",
            seen=facts["seen_rows"],
            rows=rows,
        )
    if _judgement(result)[0] == "broken":
        yield finding(
            "promise_broken",
            "The validation's figures do not apply to rows like these. Check that the columns mean "
            "the same and have the same units, and then validate again with such rows included.",
        )
    if facts["lacking"]:
        yield finding(
            "taken_as_independent",
            "The validation kept some rows together, and this table does not say which belong "
            "together, so the intervals may be too narrow.",
        )
        if columns := [name for name in facts["lacking"].values() if isinstance(name, str)]:
            yield finding(
                "taken_as_independent.add", "Add {columns:quoted} to it.", columns=columns
            )
    if rows < FEW_ROWS:
        yield finding(
            "few_rows",
            "There are only {rows} rows to test on; under {least}, even the intervals are rough. "
            "Collect more before relying on this.",
            rows=rows,
            least=FEW_ROWS,
        )
    if (facts["group_count"] or FEW_GROUPS) < FEW_GROUPS:
        yield finding_n(
            "few_groups",
            "The rows come from {n} group, which says little of others. Test on {least} or more.",
            "The rows come from {n} groups, which say little of others. Test on {least} or more.",
            n=facts["group_count"],
            least=FEW_GROUPS,
        )
    if has_open_top(result):
        yield finding(
            "heavy_tails",
            "The misses on {target:quoted} have a long tail, so these rows give no upper bound for "
            "the squared error. Quote the mean absolute error.",
            target=result.target,
        )
    if facts["rows_dropped"]:
        yield finding_n(
            "rows_dropped",
            "The figures leave out {n} row that lacks a needed cell. Fill it in if you can.",
            "The figures leave out {n} rows that lack a needed cell. Fill those in if you can.",
            n=facts["rows_dropped"],
        )


def _model(result: Result) -> str:
    """A noun phrase."""
    match result.settings["chosen_model"]:
        case {"level_name": name, "level": level}:
            values = {"family": result.family, "setting": level_title(name), "level": level}
            return say("{family} with {setting} = {level}", **values)
        case str(phrase):  # format 2
            return result.quote_model(phrase)
    return result.family


def _methods(result: Result) -> Iterator[Method]:
    facts = result.facts
    text = say(
        "The model, {model}, was fitted to {training} rows and applied unchanged to {rows} others. "
        "The {confidence} intervals rest on the standard error of the losses on those. The promise "
        "counts as broken where the error passes the promised one by more than both intervals "
        "explain together. Each input was compared with the training rows by Kolmogorov-Smirnov "
        "and Fisher's exact tests, with Bonferroni's correction.",
        model=_model(result),
        training=facts["training_rows"],
        rows=facts["rows"],
        confidence=result.confidence,
    )
    yield Method(text)
    if (groups := facts["group_count"] or 0) > 1:
        yield Method(say("The {groups} groups were taken as the units.", groups=groups))
    version = schema.versions_of(result.ds)["nbboot"]
    yield Method(say("The analysis used nbboot {version}.", version=version), closing=True)


def _summary(result: Result) -> pd.DataFrame:
    ds = result.ds
    columns = {"estimate": ds["performance"], **bounds_of(ds, "performance")}
    columns |= {"baseline": ds["baseline"], "promised": ds["promised"]}
    columns |= bounds_of(ds, "promised", "promised_")
    return pd.DataFrame({name: values.to_series() for name, values in columns.items()})


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    for variable in ("performance", "promised"):
        yield variable, by_metrics(result, variable)
    yield "promise_held", {"held": True, "broken": False}.get(_judgement(result)[0])
    yield "shifted", list(result.facts["shifts"])
    if "coverage" in result:
        yield "coverage", keyed(result.with_bounds("coverage"))


def _tiles(result: Result) -> Iterator[Tile]:
    metric = _judgement(result)[1]
    error = result.estimate(metric)
    yield Tile(say("{metric} here", metric=short_name(metric)), error.point, error.span)
    if promised := _promised(result, metric):
        yield Tile(say("Promised"), promised.point, promised.span)
    if "coverage" in result:
        share = Share(*result.with_bounds("coverage"))
        label = say("Inside their {confidence} interval", confidence=result.confidence)
        yield Tile(label, share.point, share.span)


def _table(result: Result) -> Table:
    rows = []
    for metric in known_metrics(result):
        error, promised = result.estimate(metric), _promised(result, metric) or say("n/a")
        baseline = error.beside(result.baseline(metric))
        rows.append([name_of(metric), str(error), str(promised), baseline])
    columns = [say("Metric"), say("These rows"), say("Promised"), say("No model")]
    caption = say("Each figure, with its {confidence} interval", confidence=result.confidence)
    return Table(caption, columns, rows, left_out(result, list(METRICS)))


def _section(result: Result) -> Iterator[Block]:
    yield Heading("error", say("How wrong is it on these rows?"))
    if result.outcome.has_threshold:
        yield say(
            "The positive class is {label:quoted}, which is predicted above a probability of "
            "{threshold:exact}.",
            label=result.facts["labels"][-1],
            threshold=result.settings["threshold"],
        )
    yield Plot("promise", mail=True)
    yield _table(result)
    yield Heading("shift", say("Have the inputs shifted?"))
    note = say("A shift need not raise the error, and the error can rise without one.")
    yield paragraph([*_shifts(result), note])
    yield Plot("shift", mail=True)


def promise_chart(result: Result, metric: str = "") -> Figure:
    metric = metric or _judgement(result)[1]
    found = {say("These rows"): result.estimate(metric), say("Promised"): _promised(result, metric)}
    table = pd.DataFrame(interval_row(name, metric, one) for name, one in found.items() if one)
    caption = [say("Each figure has its {confidence} interval.", confidence=result.confidence)]
    if (reference := about(metric).ideal) is None:
        reference = result.baseline(metric)
        caption.append(say("The dashed line is no model."))
    else:
        caption.append(say("The dashed line is the ideal."))
    return forest(
        table,
        widened(metric_axis(result, metric, table), [reference, *table["value"]]),
        say("The error here, against the promise"),
        reference,
        alt=read_out(metric, table),
        caption=paragraph(caption),
    )


def shift_chart(result: Result) -> Figure:
    ds, title = result.ds, say("How far each input has shifted")
    found = {"input": result.names("input"), "x": ds["shift"].values, "is": ds["shifted"].values}
    table = pd.DataFrame(found).sort_values(["is", "x"], ascending=False)[:MOST_DRAWN]
    series = {True: say("Shifted"), False: say("Not clearly")}
    table["name"], table["series"] = marks.labels(table.pop("input")), table.pop("is").map(series)
    table["tip"] = table["name"] + ": " + table["x"].map(percent)
    x = marks.share("x", say("Largest difference in a share of the rows"))
    y = marks.category("name", None, list(table["name"]))
    colour = marks.legend({series[True]: theme.WARNING, series[False]: theme.MUTED})
    layers = [layer({"type": "bar", "height": 14}, x=x, y=y, color=colour, tooltip=TIP)]
    caption = [
        say(
            "At 0% an input is spread as it was in training, and at 100% the two tables do not "
            "overlap. Small tables differ a good deal by chance."
        )
    ]
    if ds.sizes["input"] > MOST_DRAWN:
        caption.append(say("These are the {shown} that moved most.", shown=MOST_DRAWN))
    alt = say("How far each input has shifted: {shifts}.", shifts=list(table["tip"]))
    return Figure(table, title, layers, 24 * len(table), alt=alt, caption=paragraph(caption))


def _tabs(result: Result) -> Iterator[Tab]:
    views = [by_metric(result, promise_chart), fixed(shift_chart(result))]
    yield Tab(ERROR_TAB, views, [[result.once(metric_picker)]], place=1)


TOPIC = Topic(
    kinds=EVALUATION.kinds,
    title=lambda result: say("Testing the model of {target}", target=result.target),
    verdict=lambda result: [list(part(result)) for part in (_against_promise, _coverage, _shifts)],
    cautions=_cautions,
    methods=_methods,
    summary=_summary,
    record=_record,
    tiles=_tiles,
    section=_section,
    charts=(
        Chart("promise", promise_chart, holding("performance"), leads=lambda result: True),
        Chart("shift", shift_chart, holding("shift")),
    ),
    tabs=_tabs,
)
