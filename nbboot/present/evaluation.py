"""Did the final model keep its promise on rows from elsewhere? `nbboot.final` computes it."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Tab, fixed
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, layer
from nbboot.present import follow_up, recalibration, sources
from nbboot.present.axes import forest, interval_row, metric_axis, widened
from nbboot.present.held_out import Pairs, on_own_scale
from nbboot.present.pickers import ERROR_TAB, by_metric, metric_picker
from nbboot.present.promise import (
    Standing,
    has_other_threshold,
    judge,
    mean_risk,
    promised_error,
    repeats_training,
    rows_worth,
    total,
)
from nbboot.present.readings import (
    FEW_GROUPS,
    FEW_ROWS,
    bounds_of,
    by_metrics,
    has_open_top,
    keyed,
    known_metrics,
    left_out,
    read_out,
    telling_span,
)
from nbboot.present.result import Result
from nbboot.present.topic import Block, Chart, Heading, Method, Plot, Table, Tile, Topic, holding
from nbboot.results import schema
from nbboot.results.contents.error import EVALUATION
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, finding_n, paragraph, say
from nbboot.words.names import METRICS, about, level_title, name_of, short_name
from nbboot.words.numbers import Share, localised, percent

# Some rows always lie past the ends of a small sample, so under this share it goes unsaid.
MANY_OUTSIDE = 0.2
MOST_DRAWN = 12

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


def _verdict(result: Result) -> Iterator[list[Finding]]:
    """After the decision: intervals that fail, and the input that has shifted most."""
    found: list[Finding] = []
    standing = result.once(Standing)
    if {"miscalibrated", "off_total"}.isdisjoint(
        one.code for one in standing.breaches + standing.doubts[:1]
    ):
        found += _overall(result)
    found += recalibration.verdict(result)
    if "promised" not in result and not result.settings["recalibration"]:
        found.append(finding("promise.none", "A model from select makes no promise."))
    if "coverage" in result and result.with_bounds("coverage")[2] < result.settings["confidence"]:
        message = N_(
            "Its prediction intervals are too narrow: they should hold {confidence} of the "
            "measured values, and hold {share:percent}."
        )
        share = float(result.ds["coverage"])
        found.append(finding("coverage.short", message, confidence=result.confidence, share=share))
    found.append(next(_shifts(result)))
    first = next(iter(result.facts["shifts"]), None)
    if (ratio := result.facts["median_ratios"].get(first, 1)) != 1:
        message = N_("The median of {input:quoted} is {ratio} times what it was.")
        found.append(finding("shift.median", message, input=first, ratio=ratio))
    yield found


def _overall(result: Result) -> Iterator[Finding]:
    """What happened, against what was predicted for the rows as a whole."""
    if result.withheld.everything:
        return
    if "observed_ratio" in result:
        yield total(result, "total")
    if result.outcome.words.subject and "observed" in result:
        yield mean_risk(result, "mean_risk")


def _weighting(result: Result) -> Iterator[list[Finding]]:
    if result.settings["weights"]:
        message = N_("Every figure is weighted, so the {rows} rows count as about {effective}.")
        rows, effective = result.facts["rows"], round(rows_worth(result))
        yield [finding("weighted", message, rows=rows, effective=effective)]
    elif result.facts["lacking_weights"]:
        yield [finding("not_weighted", "Unlike the validation's, these figures are unweighted.")]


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
    if repeats_training(result):
        yield finding(
            "seen_rows",
            "{seen} of the {rows} rows repeat a row that the model learnt from, so the error here "
            "is too low. Evaluate it on rows that it has not seen.",
            seen=facts["seen_rows"],
            rows=rows,
        )
    if result.once(Standing).breaches:
        yield finding(
            "promise_broken",
            "The validation's figures do not apply to rows like these. Check that the columns mean "
            "the same and have the same units, and then validate again with such rows included.",
        )
    if has_other_threshold(result):
        yield finding(
            "other_threshold",
            "These costs set a threshold of {threshold}, but the model itself predicts at {own}. "
            "Validate again with these costs to get a model that decides as tested here.",
            threshold=result.settings["threshold"],
            own=result.settings["model_threshold"],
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
    if facts["lacking_weights"]:
        yield finding(
            "unweighted",
            "This table lacks the validation's weights. If its rows were drawn with unequal "
            "chances, the figures are not the population's: give the weights (--weights).",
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
            values = {"family": result.family, "setting": level_title(name)}
            return say("{family} with {setting} = {level}", level=localised(level), **values)
        case str(phrase):  # format 2
            return result.quote_model(phrase)
    return result.family


def _methods(result: Result) -> Iterator[Method]:
    facts = result.facts
    text = say(
        "The model, {model}, was fitted to {training} rows and applied unchanged to {rows} others. "
        "The {confidence} intervals rest on the standard error of the losses on those. The promise "
        "counts as broken where the error passes the promised one, or the predictions are off on "
        "the whole, at a level of 1% over all such tests together. Each input was "
        "compared with the training rows by Kolmogorov-Smirnov and Fisher's exact tests, with "
        "Bonferroni's correction.",
        model=_model(result),
        training=facts["training_rows"],
        rows=facts["rows"],
        confidence=result.confidence,
    )
    if recalibration.is_cross_fitted(result):
        message = N_("The model, {model}, was fitted to {training} rows.")
        text = say(message, model=_model(result), training=facts["training_rows"])
    yield Method(text)
    yield from recalibration.methods(result)
    if "follow_up" in result.outcome.questions:
        message = N_(
            "Risk was judged at {time:quoted} = {horizon:exact}. Rows censored before then were "
            "made up for by weighting the others with the inverse of their Kaplan-Meier chance, in "
            "this table, of being followed (Graf et al., 1999)."
        )
        yield Method(result.word(message), (sources.GRAF_1999,))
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
    yield "promise_held", result.once(Standing).held
    yield "shifted", list(result.facts["shifts"])
    if "coverage" in result:
        yield "coverage", keyed(result.with_bounds("coverage"))
    codes = [one.code for one in _overall(result)]
    if "total" in codes:
        yield "observed_ratio", keyed(result.with_bounds("observed_ratio"))
    if "mean_risk" in codes:
        yield "horizon", result.terms["horizon"]
        yield "observed_risk", keyed(result.with_bounds("observed"))
        yield "mean_predicted_risk", float(result.ds["mean_probability"])


def _tiles(result: Result) -> Iterator[Tile]:
    metric = result.once(Standing).metric
    error = result.estimate(metric)
    yield Tile(say("{metric} here", metric=short_name(metric)), error.point, telling_span(error))
    if promised := promised_error(result, metric):
        yield Tile(say("Promised"), promised.point, telling_span(promised))
    yield Tile(say("No model"), error.beside(result.baseline(metric)), "")
    if "coverage" in result:
        share = Share(*result.with_bounds("coverage"))
        label = say(
            "Rows inside their {confidence} prediction interval", confidence=result.confidence
        )
        yield Tile(label, share.point, telling_span(share))
    if "follow_up" in result.outcome.questions:
        yield from follow_up.TOPIC.tiles(result)


def _table(result: Result) -> Table:
    rows = []
    for metric in known_metrics(result):
        error, promised = result.estimate(metric), promised_error(result, metric) or say("n/a")
        baseline = error.beside(result.baseline(metric))
        rows.append([name_of(metric), str(error), str(promised), baseline])
    columns = [say("Metric"), say("These rows"), say("Promised"), say("No model")]
    caption = say("Each figure, with its {confidence} interval", confidence=result.confidence)
    return Table(caption, columns, rows, left_out(result, list(METRICS)))


def _section(result: Result) -> Iterator[Block]:
    yield Heading("error", say("How wrong is it on these rows?"))
    yield paragraph([*_overall(result), result.word(result.outcome.words.metrics)])
    if result.outcome.has_threshold and result.outcome.judges_labels:
        yield say(
            "The positive class is {label:quoted}, which is predicted above a probability of "
            "{threshold}.",
            label=result.facts["labels"][-1],
            threshold=result.settings["threshold"],
        )
    yield Plot("agreement", mail=True)
    yield Plot("promise", mail=True)
    yield _table(result)
    yield Heading("shift", say("Have the inputs shifted?"))
    note = say("A shift need not raise the error, and the error can rise without one.")
    yield paragraph([*_shifts(result), note])
    yield Plot("shift", mail=True)


def promise_chart(result: Result, metric: str = "") -> Figure:
    metric = metric or result.once(Standing).metric
    found = {
        say("These rows"): result.estimate(metric),
        say("Promised"): promised_error(result, metric),
    }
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


def _has_agreement(result: Result) -> bool:
    # A mean step could tell in which stretch the members of a small class are.
    is_telling = result.withheld.everything or (result.outcome.has_order and result.withheld.small)
    return "stretch_predicted" in result and not is_telling


def agreement_chart(result: Result) -> Figure:
    """Predicted against measured, or for classes their calibration."""
    ds, words = result.ds, result.outcome.words
    predicted, observed = ds["stretch_predicted"].values, ds["stretch_observed"].values
    if "stretch_spread" in ds:
        return on_own_scale(result, Pairs(predicted, observed, ds["stretch_spread"].values))
    table = pd.DataFrame({"x": predicted, "y": observed})
    table["lower"], table["upper"] = ds["stretch_band"].transpose("bound", ...).values
    table["tip"] = [
        say("Predicted {x:percent}, observed {y:percent}", x=row.x, y=row.y)
        for row in table.itertuples()
    ]
    title = say("Probability of the likeliest class")
    if words.subject:
        title = say(words.probability)
    elif result.outcome.has_threshold:
        label = marks.label(result.facts["labels"][-1], 28)
        title = say("Predicted probability of {label:quoted}", label=label)
    x, y = marks.share("x", title), marks.share("y", say(words.share))
    bar = {"type": "rule", "color": theme.ACCENT, "strokeWidth": 5, "opacity": 0.3}
    layers = [
        marks.diagonal(x, y),
        layer(bar, x=x, **marks.interval(y)),
        layer(marks.dot(70, color=theme.ACCENT), x=x, y=y, tooltip=TIP),
    ]
    caption = say(
        "Honest probabilities lie on the dashed line, and those under it are too high. Each dot "
        "averages several rows, and has its {confidence} interval.",
        confidence=result.confidence,
    )
    alt = say("Observed share against predicted probability: {dots}.", dots=list(table["tip"]))
    title = result.word(words.calibration, time=marks.label(result.terms["time"], 16))
    return Figure(table, title, layers, 250, alt=alt, caption=caption)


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
    if _has_agreement(result):
        views.insert(0, fixed(agreement_chart(result)))
    yield Tab(ERROR_TAB, views, [[result.once(metric_picker)]], place=1)


TOPIC = Topic(
    kinds=EVALUATION.kinds,
    title=lambda result: say("Testing the model of {target}", target=result.target),
    decision=judge,
    verdict=_verdict,
    postscript=_weighting,
    cautions=_cautions,
    methods=_methods,
    summary=_summary,
    record=_record,
    tiles=_tiles,
    section=_section,
    charts=(
        Chart("agreement", agreement_chart, _has_agreement, leads=lambda result: True),
        Chart("promise", promise_chart, holding("performance"), leads=lambda result: True),
        Chart("shift", shift_chart, holding("shift")),
    ),
    tabs=_tabs,
)
