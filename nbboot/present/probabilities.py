"""Are a classifier's probabilities calibrated and stable?"""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.charts import marks, theme
from nbboot.charts.controls import Tab, View
from nbboot.charts.figure import Figure
from nbboot.charts.marks import BAND, TIP, drawn, interval, layer, rows
from nbboot.present import axes
from nbboot.present.pickers import (
    LIKELIEST,
    THRESHOLD_TAB,
    at_threshold,
    class_colours,
    class_picker,
    threshold_cursor,
    threshold_slider,
)
from nbboot.present.privacy import at_points, point_weights, score_weights
from nbboot.present.readings import acts_on_labels
from nbboot.present.result import Result
from nbboot.present.topic import Block, Chart, Heading, Plot, Topic
from nbboot.results.contents.split import CUBE
from nbboot.results.schema import point_mean
from nbboot.stats.calibration import bandwidth
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.words.language import N_
from nbboot.words.messages import paragraph, say
from nbboot.words.numbers import percent_range

MOST_BINS, MOST_CASES = 15, 120
_ENDS = (0.05, 0.95)


def _section(result: Result) -> Iterator[Block]:
    if "calibration" in result or "flip" in result:
        both = say("Are its probabilities calibrated and stable?")
        yield Heading(
            "calibration", both if "flip" in result else say("Are its probabilities calibrated?")
        )
        if "flip_share" in result and acts_on_labels(result):
            yield say(
                "Refitted to another sample, the model would change its decision for about "
                "{share:percent} of cases.",
                share=result.ds["flip_share"],
            )
        yield Plot("calibration")
        yield Plot("instability")


def _curve(name: str, share: xr.DataArray, band: xr.DataArray | None = None) -> pd.DataFrame:
    table = pd.DataFrame({"series": name, "x": share["probability"].values, "y": share.values})
    if band is not None:
        table["lower"], table["upper"] = band.transpose("bound", "probability").values
    return table.dropna(subset="y").assign(held_out=band is not None)


def _supported(result: Result) -> xr.DataArray:
    """The calibration curve, at the probabilities that enough people are predicted near."""
    share = result.ds["calibration"]
    if "point_row" not in result.ds or result.show_rows:
        return share
    people = result.once(at_points)
    gaps = abs(result.ds["fitted"].isel(complexity=result.focus, drop=True) - share["probability"])
    near = gaps < 2 * bandwidth(result.training_rows)
    near &= (
        xr.DataArray(score_weights(result) > 0, [result.ds["row"]])
        .sel(row=result.ds["point_row"])
        .drop_vars("row")
    )
    return share.where(
        xr.apply_ufunc(people.enough, near, input_core_dims=[["point"]], vectorize=True)
    )


def _straying(held_out: pd.DataFrame) -> str:
    high, low = held_out["upper"] < held_out["x"], held_out["lower"] > held_out["x"]
    notes = [
        say("Where a band lies under it, the model's are too high.") if high.any() else "",
        say("Where a band lies above it, the model's are too low.") if low.any() else "",
    ]
    return paragraph(notes) or say("The model's show no sign of straying from it.")


def calibration(result: Result, output: int | None = None) -> Figure:
    """Of several classes, the page shows the commonest and the explorer any one."""
    share, band = result.once(_supported), result.ds["calibration_band"]
    names = marks.labels(result.labels)
    if "label" in share.dims:
        order = np.argsort(np.negative(result.facts["class_counts"]), kind="stable")
        commonest = np.sort(order[~np.isin(order, result.withheld.small)][: len(theme.SERIES)])
        shown = commonest.tolist() if output is None else [output]
        curves = [_curve(names[k], share.isel(label=k), band.isel(label=k)) for k in shown]
        colours = {names[k]: result.once(class_colours)[k] for k in shown}
        classes = list(colours)
    else:
        classes, curves = names[-1:], [_curve(say("Held-out rows"), share, band)]
        colours = {say("Held-out rows"): theme.ACCENT}
        if "calibration_apparent" in result:
            apparent = result.ds["calibration_apparent"].where(share.notnull() | result.show_rows)
            curves.insert(0, _curve(say("Training rows"), apparent))
            colours[say("Training rows")] = theme.MUTED
    table = pd.concat(curves, ignore_index=True)
    table["tip"] = [
        say("Predicted {x:percent}, observed {y:percent}", x=row.x, y=row.y)
        for row in table.itertuples()
    ]
    words = result.outcome.words
    x, y = marks.share("x", say(words.probability)), marks.share("y", say(words.share))
    colour = marks.legend(colours)
    layers = [
        marks.diagonal(x, y),
        layer(BAND, x=x, **interval(y), color=colour),
        layer({"type": "line", "strokeWidth": 1}, {"held_out": False}, x=x, y=y, color=colour),
        layer({"type": "line", "strokeWidth": 2.5}, {"held_out": True}, x=x, y=y, color=colour),
        layer(marks.dot(80, opacity=0), x=x, y=y, color=colour, tooltip=TIP),
    ]
    held_out = table[table["held_out"]]
    alt = say(
        "Observed share against predicted probability. On held-out rows they differ by at most "
        "{gap:percent}.",
        gap=(held_out["x"] - held_out["y"]).abs().max(),
    )
    honest = say("Honest probabilities of {names:quoted} follow the dashed line.", names=classes)
    caption = paragraph([honest, _straying(held_out)])
    title = result.word(words.calibration, time=marks.label(result.terms["time"], 16))
    return Figure(table, title, layers, 250, alt=alt, caption=caption)


def _spans(table: pd.DataFrame, title: str, threshold: float, flips: float) -> Figure:
    """A bar from `lower` to `upper` at each probability `x`. The threshold may be NaN."""
    steady, unsure = say("Steady"), say("Either way")
    crosses = (table["lower"] <= threshold) & (table["upper"] > threshold)
    table = table.assign(series=np.where(crosses, unsure, steady))
    x, y = marks.share("x", title), marks.share("lower", say("Probability from a refit"))
    colour = marks.line_key({steady: theme.VARIANCE, unsure: theme.WARNING})
    span = {"x": x, "y": y, "y2": {"field": "upper"}, "color": colour, "tooltip": TIP}
    layers = [
        marks.diagonal(x, y),
        drawn("spans", {"type": "rule", "strokeWidth": 3}, None, **span),
    ]
    notes = [say("Each bar holds 90% of the refits' predictions.")]
    if np.isnan(threshold):
        colour["legend"] = None
    else:
        layers.append(drawn("threshold", {"type": "rule"}, rows(lower=threshold), y=y))
        message = N_("At the solid line's threshold, {share:percent} of decisions would change.")
        notes.append(say(message, share=flips))
    alt = say("The range of refitted probabilities against the model's own.")
    title = say("How far a prediction could move")
    return Figure(table, title, layers, 230, alt=alt, caption=paragraph(notes))


def _span_table(x: np.ndarray, lower: np.ndarray, upper: np.ndarray, digits: int) -> pd.DataFrame:
    table = pd.DataFrame({"x": x, "lower": lower, "upper": upper}).clip(0, 1).round(digits)
    table["tip"] = [
        say("At {x:percent}, refits give {span}", x=row.x, span=percent_range(row.lower, row.upper))
        for row in table.itertuples()
    ]
    return table


def instability(result: Result) -> Figure:
    """Rows in bins of their predicted probability; of several classes, that of the likeliest."""
    level = result.ds[["fitted", "prediction"]].isel(complexity=result.focus)
    title, threshold = say("Predicted probability"), result.settings["threshold"]
    if "label" in level.dims:
        level = level.isel(label=level["fitted"].fillna(0).argmax("label"))
        title, threshold = say("Probability of the likeliest class"), np.nan
    fitted = level["fitted"].values
    moves = (level["prediction"] - level["fitted"]).transpose("point", "replicate").values
    ranks, count = np.argsort(np.argsort(fitted)), min(MOST_BINS, len(fitted) // LEAST_ROWS)
    bins = result.once(at_points).joined(ranks * count // len(ranks))
    members = [bins == place for place in range(bins.max() + 1)]
    centres = np.array([fitted[own].mean() for own in members])
    lower, upper = centres + np.array([np.nanquantile(moves[own], _ENDS) for own in members]).T
    table = _span_table(centres, lower, upper, 2).assign(rows=np.bincount(bins)).dropna()
    return _spans(table, title, threshold, float(point_mean(result.ds, result.ds["flip"])))


def _refit_decisions(result: Result, output: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For one class against the rest: some cases' spans, and the rates at each threshold.

    The refits are scored against the pilot: on their own labels they would look too good.
    """
    every = result.ds[["prediction", "fitted", "truth"]].isel(complexity=result.focus)
    level = every.isel(label=output, missing_dims="ignore")
    refits = np.sort(level["prediction"].transpose("point", ...).dropna("replicate").values)
    fitted, truth = level["fitted"].values, level["truth"].values
    thresholds = np.array([value for _, value in result.once(threshold_slider).options])
    below = [np.searchsorted(own, thresholds, side="right") for own in refits]
    flagged = 1 - np.array(below) / refits.shape[1]
    decided = fitted[:, None] > thresholds
    if thresholds[0] == LIKELIEST:
        wins = every[["prediction", "fitted"]].dropna("replicate").argmax("label") == output
        flagged[:, 0], decided[:, 0] = wins["prediction"].mean("replicate"), wins["fitted"]
    weights = point_weights(result)
    cases, others = weights * truth, weights * (1 - truth)
    with np.errstate(invalid="ignore"):
        rates = {
            "found": cases @ flagged / cases.sum(),
            "cleared": others @ (1 - flagged) / others.sum(),
            "changed": weights @ np.where(decided, 1 - flagged, flagged) / weights.sum(),
        }
    shown = np.argsort(fitted)[marks.evenly(len(fitted), MOST_CASES)]
    lower, upper = np.quantile(refits[shown], _ENDS, axis=1)
    return _span_table(fitted[shown], lower, upper, 4), pd.DataFrame(rates, thresholds)


def _rates(rates: pd.DataFrame, threshold: float) -> Figure:
    names = [say("Sensitivity"), say("Specificity"), say("Changed")]
    here, rates = rates.loc[threshold], rates.drop(index=LIKELIEST, errors="ignore")
    table = pd.DataFrame({"x": np.tile(rates.index, 3), "series": np.repeat(names, len(rates))})
    table["y"], dots = (
        rates.to_numpy().T.ravel().round(4),
        at_threshold(threshold, y=here, series=names),
    )
    x, y = marks.share("x", say("Threshold")), marks.share("y", say("Share"))
    colour = marks.legend(dict(zip(names, (theme.ACCENT, theme.TRUTH, theme.WARNING), strict=True)))
    layers = [
        drawn("rates", {"type": "line", "strokeWidth": 2.2}, None, x=x, y=y, color=colour),
        threshold_cursor(threshold, x),
        drawn("here", marks.dot(90), dots, x=x, y=y, color=colour),
    ]
    caption = say(
        "By the pilot's probabilities, a refit finds {found:percent} of the class and clears "
        "{cleared:percent} of the other cases.",
        **here,
    )
    return Figure(table, say("What the threshold trades"), layers, 240, caption=caption)


def tabs(result: Result) -> Iterator[Tab]:
    if "zero_one" in result.ds:
        controls = (result.once(threshold_slider), result.once(class_picker))
        decisions = cache(partial(_refit_decisions, result))

        def cases(threshold: float, output: int) -> Figure:
            table, rates = decisions(output)
            title = axes.prediction_title(result, output)
            line = np.nan if threshold == LIKELIEST else threshold
            return _spans(table, title, line, rates["changed"][threshold])

        views = [View(cases, controls)]
        if "sensitivity_curve" not in result.ds:  # without held-out rows, the pilot must do
            views.append(View(lambda at, output: _rates(decisions(output)[1], at), controls))
        yield Tab(THRESHOLD_TAB, views, [controls], place=2)
    if "calibration" in result:
        curve = cache(partial(calibration, result))

        def marked(threshold: float, output: int) -> Figure:
            x = curve(output).layers[-1]["encoding"]["x"]
            return curve(output).under(threshold_cursor(threshold, x))

        controls = (result.once(threshold_slider), result.once(class_picker))
        yield Tab(THRESHOLD_TAB, [View(marked, controls)])


TOPIC = Topic(
    kinds=CUBE.kinds,
    question="calibration",
    section=_section,
    charts=(
        Chart(
            "calibration",
            calibration,
            lambda result: "calibration" in result and bool(result.once(_supported).count()),
        ),
        Chart(
            "instability",
            instability,
            lambda result: "flip" in result and result.ds.sizes["point"] >= LEAST_ROWS,
        ),
    ),
    tabs=tabs,
)
