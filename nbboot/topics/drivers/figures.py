"""Charts of the inputs' importance and effects."""

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, Spec, also, at, interval, layer
from nbboot.results.numbers import figure, with_interval
from nbboot.topics import axes
from nbboot.topics.drivers.ranking import Driver, drivers, has_effect, mattering
from nbboot.topics.error.reading import has_signal
from nbboot.topics.protocol import Chart
from nbboot.topics.reading import Result

MOST_BARS = 12
MOST_EFFECTS = 3
LONGEST_SET = 20  # characters that a phone has room for
_COLOURS = {"Helps": theme.ACCENT, "Not shown to help": theme.MUTED}


def _short_label(driver: Driver) -> str:
    """Several long names, cut to fit, would leave none of them readable."""
    if len(driver.label) <= LONGEST_SET or len(driver.names) == 1:
        return driver.label
    return f"{driver.names[0]} +{len(driver.names) - 1}"


def importance(result: Result) -> Figure:
    found = drivers(result)
    shown = sorted(found, key=lambda driver: not driver.matters)[:MOST_BARS]
    table = pd.DataFrame(
        {
            "input": marks.labels(map(_short_label, shown), 30),
            "series": ["Helps" if driver.matters else "Not shown to help" for driver in shown],
            "share": [driver.share for driver in shown],
            "lower": [driver.lower for driver in shown],
            "upper": [driver.upper for driver in shown],
            "tip": [f"{marks.label(driver.label, 60)}: {driver.rise}" for driver in shown],
        }
    )
    top = marks.ceiling(table[["share", "upper"]], max(2.5 * table["share"].max(), 0.1))
    ends = (min(max(table["lower"].min(), -top), table["share"].min(), 0) - top / 50, top)
    caption = (
        f"How much the {result.outcome.loss_name} on held-out rows rises when the model loses an "
        f"input, with its {result.confidence} interval."
    )
    if any(driver.lower > 0 and not driver.matters for driver in shown):
        caption += (
            " Among several inputs, one may just clear zero by chance, and then stays grey."
            if has_signal(result)
            else " All stay grey, since the model as a whole is not shown to beat using no model."
        )
    if (table["upper"] > top).any():
        caption += " An interval that touches the edge runs beyond the scale."
    if len(found) > len(shown):
        caption += f" These are the first {len(shown)} of {len(found):,}."
    table = table.assign(start=table["lower"].clip(*ends), end=table["upper"].clip(*ends))
    x = marks.number("share", f"Rise in the {result.outcome.loss_name}", ends)
    x["axis"]["format"] = ",~%" if top < 1e4 else "~e"
    y, colour = marks.category("input", None, list(table["input"])), marks.legend(_COLOURS)
    whisker = {"type": "rule", "strokeWidth": 3}
    layers = [
        marks.once(marks.dashed(opacity=0.6), x=at(0, x)),
        layer(whisker, x=also(x, "start"), x2={"field": "end"}, y=y, color=colour),
        layer(marks.dot(90), x=x, y=y, color=colour, tooltip=TIP),
    ]
    return Figure(
        table,
        "What the model leans on",
        layers,
        24 * len(table),
        alt=f"The rise in the error without each input. {'; '.join(table['tip'])}.",
        caption=caption,
    )


def _effect_table(result: Result, place: int, output: int | None) -> tuple[pd.DataFrame, int]:
    """Of several classes and no `output`, it is for the one whose probability moves most."""
    view = result.ds[["effect", "effect_interval", "effect_x"]].isel(input=place)
    view = view.isel(stretch=np.isfinite(view["effect_x"].values))
    if "label" in view.dims:
        spread = view["effect"].transpose("stretch", "label").values.std(axis=0)
        output = int(np.nanargmax(spread)) if output is None else output
        view = view.isel(label=output)
    else:
        output = -1
    lower, upper = view["effect_interval"].transpose("bound", "stretch").values
    columns = {"x": view["effect_x"].values, "y": view["effect"].values}
    return pd.DataFrame(columns | {"lower": lower, "upper": upper}), output


def _positions(result: Result, place: int, x: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Each stretch in words, and where it is drawn."""
    about = result.facts["inputs"][place]
    if about["categories"] is not None:
        names = marks.labels(about["categories"][int(code)] for code in x)
        return names, np.array(names, dtype=object)
    step = marks.round_step(np.diff(x).min() / 10 or 1)
    x = np.where(x % 1 == 0, x, np.round(x / step) * step)
    if about["date"]:
        return [str(np.datetime64(int(np.floor(day)), "D")) for day in x], x
    return [f"{value:,.0f}" if value % 1 == 0 else figure(value, 10 * step) for value in x], x


def _effect_layers(result: Result, place: int, table: pd.DataFrame, y: Spec) -> list[Spec]:
    about, span = result.facts["inputs"][place], interval(y)
    if about["categories"] is not None:
        x = marks.category("x", marks.label(about["name"], 40), list(table["x"]), across=True)
        layers = [layer({"type": "rule", "color": theme.ACCENT, "strokeWidth": 3}, x=x, **span)]
    else:
        x = axes.along_input(result, place, marks.round_ends(table["x"], 0.02))
        table["x"] *= axes.input_unit(result, place)
        layers = [
            layer({"type": "area", "color": theme.ACCENT, "opacity": 0.18}, x=x, **span),
            layer({"type": "line", "color": theme.ACCENT, "strokeWidth": 2.5}, x=x, y=y),
        ]
    return [*layers, layer(marks.dot(55, color=theme.ACCENT), x=x, y=y, tooltip=TIP)]


def _extremes(table: pd.DataFrame, words: list[str]) -> str:
    low, high = int(table["y"].argmin()), int(table["y"].argmax())
    if table["y"].iloc[low] == table["y"].iloc[high]:
        return "the prediction is flat"
    return f"the prediction is lowest at {words[low]} and highest at {words[high]}"


def effect(
    result: Result, driver: Driver, output: int | None = None, explained: bool = True
) -> Figure:
    """Of several on a page, only the first is `explained`."""
    table, output = _effect_table(result, driver.place, output)
    words, table["x"] = _positions(result, driver.place, table["x"].to_numpy())
    table["tip"] = [
        f"{where}: {with_interval(row.y, row.lower, row.upper)}"
        for where, row in zip(words, table.itertuples(), strict=True)
    ]
    title = result.outcome.prediction_title(result.target, output)
    low, high = marks.round_ends(_scale(result, table, output), 0.03)
    least, most = result.outcome.prediction_limits
    y = marks.number("y", marks.label(title, 28), (max(low, least), min(high, most)))
    layers, name = _effect_layers(result, driver.place, table, y), driver.names[0]
    caption = f"Along {driver.phrase}, {_extremes(table, words)}."
    if explained:
        others = ", with the other inputs left as they are" if len(drivers(result)) > 1 else ""
        caption += (
            f" Each dot is an average prediction{others}. The {result.confidence} band shows how "
            "closely the rows there pin it down."
        )
    return Figure(
        table,
        f"Effect of {marks.label(name)}",
        layers,
        160,
        alt=f"{title} along {name}. {'; '.join(table['tip'])}.",
        caption=caption,
    )


def _scale(result: Result, table: pd.DataFrame, output: int) -> np.ndarray:
    """One scale for the inputs that matter, so that a small effect looks small."""
    places = [driver.place for driver in mattering(result)]
    bands = result.ds["effect_interval"].isel(input=places, label=output, missing_dims="ignore")
    return np.append(bands.values, table[["lower", "upper"]])


def _drawn(result: Result) -> list[Driver]:
    """Those that matter; or if none does, the first, which shows how little there is to see."""
    found = mattering(result) or drivers(result)[:1]
    return [driver for driver in found if has_effect(result, driver)][:MOST_EFFECTS]


def effects(result: Result) -> list[Figure]:
    return [effect(result, one, explained=not place) for place, one in enumerate(_drawn(result))]


CHARTS = (
    Chart("importance", importance, lambda result: bool(drivers(result))),
    Chart("effects", effects, lambda result: bool(_drawn(result))),
)
