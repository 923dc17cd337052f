"""Are a classifier's probabilities calibrated and stable?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.charts import marks, theme
from nbboot.charts.controls import Tab, View
from nbboot.charts.figure import Figure
from nbboot.charts.marks import BAND, TIP, at, drawn, interval, layer, rows
from nbboot.present.pickers import THRESHOLD_TAB, threshold_slider
from nbboot.present.privacy import at_points
from nbboot.present.result import Result
from nbboot.present.topic import Block, Chart, Heading, Plot, Topic
from nbboot.results.contents.classes import PROBABILITIES
from nbboot.stats.calibration import bandwidth
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.words.names import listed, quoted
from nbboot.words.numbers import percent, percent_range


def flips(result: Result) -> str:
    many = "label" in result.ds.dims
    where = "" if many else f" at a threshold of {result.settings['threshold']:g}"
    return (
        f"Refitted to another sample, the model would change its decision{where} for about "
        f"{percent(result.ds['flip_share'])} of cases."
    )


def _section(result: Result) -> Iterator[Block]:
    if "calibration" in result or "flip" in result:
        yield Heading("calibration", "Are its probabilities calibrated and stable?")
        yield flips(result) if "flip_share" in result else ""
        yield Plot("calibration")
        yield Plot("instability")


def _curve(name: str, share: xr.DataArray, band: xr.DataArray | None = None) -> pd.DataFrame:
    table = pd.DataFrame({"series": name, "x": share["probability"].values, "y": share.values})
    if band is not None:
        table["lower"], table["upper"] = band.transpose("bound", "probability").values
    return table.dropna(subset="y").assign(held_out=band is not None)


def _supported(result: Result) -> xr.DataArray:
    """The calibration curve, at the probabilities that enough people are predicted near."""
    share, people = result.ds["calibration"], result.once(at_points)
    if "point_row" not in result.ds or result.show_rows:
        return share
    gaps = abs(result.ds["fitted"].isel(complexity=result.focus, drop=True) - share["probability"])
    near = gaps < 2 * bandwidth(result.training_rows)
    return share.where(
        xr.apply_ufunc(people.enough, near, input_core_dims=[["point"]], vectorize=True)
    )


def _departures(held_out: pd.DataFrame) -> str:
    faults = {"high": held_out["upper"] < held_out["x"], "low": held_out["lower"] > held_out["x"]}
    several = held_out["series"].nunique() > 1
    seen = [
        f"too {fault}" + (f" for {quoted(held_out['series'][where].unique())}" if several else "")
        for fault, where in faults.items()
        if where.any()
    ]
    if not seen:
        return "The band holds that line throughout, so these show no sign of straying."
    return f"Where a band leaves that line, the probabilities are {listed(seen, joint='or')}."


def calibration(result: Result) -> Figure:
    share, band = result.once(_supported), result.ds["calibration_band"]
    if "label" in share.dims:
        names = marks.labels(result.facts["labels"])
        order = np.argsort(result.facts["class_counts"])[::-1]
        commonest = np.sort(order[~np.isin(order, result.withheld.small)][: len(theme.SERIES)])
        curves = [_curve(names[k], share.isel(label=k), band.isel(label=k)) for k in commonest]
        colours = dict(zip((names[k] for k in commonest), theme.SERIES, strict=False))
        what = "each class" if len(commonest) == len(names) else "the commonest classes"
    else:
        curves, colours = [_curve("Held-out rows", share, band)], {"Held-out rows": theme.ACCENT}
        if "calibration_apparent" in result:
            apparent = result.ds["calibration_apparent"].where(share.notnull() | result.show_rows)
            curves.insert(0, _curve("Training rows", apparent))
            colours["Training rows"] = theme.MUTED
        what = f"'{result.facts['labels'][-1]}'"
    table = pd.concat(curves, ignore_index=True)
    table["tip"] = "Predicted " + table["x"].map(percent) + ", observed " + table["y"].map(percent)
    x, y = marks.share("x", "Predicted probability"), marks.share("y", "Observed share")
    colour = marks.legend(colours)
    layers = [
        marks.diagonal(x, y),
        layer(BAND, x=x, **interval(y), color=colour),
        layer({"type": "line", "strokeWidth": 1}, {"held_out": False}, x=x, y=y, color=colour),
        layer({"type": "line", "strokeWidth": 2.5}, {"held_out": True}, x=x, y=y, color=colour),
        layer(marks.dot(80, opacity=0), x=x, y=y, color=colour, tooltip=TIP),
    ]
    held_out = table[table["held_out"]]
    return Figure(
        table,
        "Are the probabilities honest?",
        layers,
        250,
        alt=f"Observed share against predicted probability for {what}. On held-out rows they "
        f"differ by at most {percent((held_out['x'] - held_out['y']).abs().max())}.",
        caption=f"Calibration for {what}. Honest probabilities follow the dashed line. "
        + _departures(held_out),
    )


def _instability_table(result: Result) -> pd.DataFrame:
    """Rows in bins of their predicted probability; of several classes, that of the likeliest."""
    level = result.ds[["fitted", "prediction"]].isel(complexity=result.focus)
    if "label" in level.dims:
        level = level.isel(label=level["fitted"].fillna(0).argmax("label"))
    fitted, refits = (
        level["fitted"].values,
        level["prediction"].transpose("point", "replicate").values,
    )
    flip = result.ds["flip"].values
    ranks, rows = np.argsort(np.argsort(fitted)), []
    bins = result.once(at_points).joined(ranks * min(15, len(ranks) // LEAST_ROWS) // len(ranks))
    for members in (np.flatnonzero(bins == place) for place in range(bins.max() + 1)):
        centre = fitted[members].mean()
        moves = np.nanquantile(refits[members] - fitted[members, None], [0.05, 0.95])
        lower, upper = np.clip(centre + moves, 0, 1)
        rows.append(
            (round(centre, 2), round(lower, 2), round(upper, 2), flip[members].mean(), len(members))
        )
    return pd.DataFrame(rows, columns=["x", "lower", "upper", "flip", "rows"]).dropna()


def instability(result: Result) -> Figure:
    table = _instability_table(result)
    table["tip"] = [
        f"At {percent(row.x)}, refits give {percent_range(row.lower, row.upper)}; "
        f"{percent(row.flip)} of decisions change"
        for row in table.itertuples()
    ]
    many = "label" in result.ds.dims
    x = marks.share("x", "Probability of the likeliest class" if many else "Predicted probability")
    y = marks.share("lower", "Probability from a refit")
    span = {"x": x, "y": y, "y2": {"field": "upper"}}
    layers = [
        marks.diagonal(x, y),
        layer(BAND | {"color": theme.VARIANCE}, **span),
        layer({"type": "rule", "color": theme.VARIANCE, "strokeWidth": 3}, tooltip=TIP, **span),
    ]
    caption = "Each bar holds 90% of the refits' predictions for a bin of similar cases."
    if not many:
        threshold = result.settings["threshold"]
        layers.append(marks.once({"type": "rule"}, y=at(threshold, y)))
        crossing = int(((table["lower"] < threshold) & (table["upper"] > threshold)).sum())
        caption += (
            " A bar across the solid line is a decision that can go either way: here, "
            f"{crossing or 'none'} of {len(table)}."
        )
    return Figure(
        table,
        "How far a prediction could move",
        layers,
        230,
        alt=f"The range of refitted probabilities against the model's own. {flips(result)}",
        caption=caption,
    )


def tabs(result: Result) -> Iterator[Tab]:
    if "calibration" not in result:
        return
    curve = calibration(result)
    x = {"field": "x", "type": "quantitative", "title": "Predicted probability"}

    def marked(threshold: float) -> Figure:
        return curve.under(drawn("cursor", marks.dashed(), rows(x=threshold), x=x))

    yield Tab(THRESHOLD_TAB, [View(marked, [result.once(threshold_slider)])])


TOPIC = Topic(
    kinds=PROBABILITIES.kinds,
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
