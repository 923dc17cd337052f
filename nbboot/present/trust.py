"""Where should the model not be trusted?"""

from collections.abc import Callable, Iterator
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.controls import Tab, fixed
from nbboot.charts.figure import Figure
from nbboot.charts.marks import TIP, Spec, also, at, interval, layer
from nbboot.present import axes, privacy
from nbboot.present.pickers import ERROR_TAB
from nbboot.present.privacy import too_few, training
from nbboot.present.readings import has_open_top
from nbboot.present.result import Result
from nbboot.present.topic import Block, Chart, Heading, Plot, Topic
from nbboot.results.contents.error import TRUST
from nbboot.results.people import People
from nbboot.words.names import in_sentence, metric_text
from nbboot.words.numbers import count, rough


def shown_bins(
    result: Result, place: int, column: np.ndarray, people: People
) -> tuple[pd.DataFrame, np.ndarray]:
    """The bins with their losses, and each scored row's bin or -1.

    A bin has `guests` if it also counts a few rows that lie outside it.
    """
    table = _stored(result, place)
    start, end = table["start"].to_numpy(), table["end"].to_numpy()
    stored = np.full(len(column), -1)
    for part in table.index:  # ranges rise, so a later one takes over from an earlier one
        if start[part] < end[part]:
            stored[(column >= start[part]) | np.isclose(column, start[part], 1e-12, 0)] = part
        else:
            stored[np.isnan(column) if np.isnan(start[part]) else column == start[part]] = part
    in_range = np.isin(stored, np.flatnonzero(start < end))
    own = np.where(in_range, people.joined(np.where(in_range, stored, -1)), stored)
    parts = people.pooled(own)
    table.loc[-1] = _rest(result, table, len(column))
    found = []
    for part in np.unique(parts[parts >= 0]):
        members, hosts = (table.loc[np.unique(stored[of == part])] for of in (parts, own))
        edges = {"start": hosts["start"].iloc[0], "end": hosts["end"].iloc[-1]}
        found.append(edges | _together(members, result) | {"guests": len(members) > len(hosts)})
    return pd.DataFrame(found, columns=[*table.columns, "guests"]), parts


def _stored(result: Result, place: int) -> pd.DataFrame:
    names = ["local_error", "local_rows", "local_bounds", "local_interval"]
    local = result.ds[names].isel(input=place).transpose("bound", "bin")
    (start, end), (lower, upper) = local["local_bounds"].values, local["local_interval"].values
    table = pd.DataFrame({"start": start, "end": end, "rows": local["local_rows"].values})
    table = table.assign(error=local["local_error"].values, lower=lower, upper=upper)
    table = table[(table["rows"] > 0) & np.isfinite(table["error"])].reset_index(drop=True)
    # Results of format 1 hold the outer edges, which give away the least and the greatest value.
    ranges = table.index[table["start"] < table["end"]]
    table.loc[ranges[:1], "start"], table.loc[ranges[-1:], "end"] = -np.inf, np.inf
    return table


def _rest(result: Result, table: pd.DataFrame, scored: int) -> dict[str, float]:
    """The rows of no stored bin. Their mean loss is taken to be unsure by its own size."""
    rows = scored - table["rows"].sum()
    whole = float(result.ds["performance"].sel(metric=result.outcome.loss_metric))
    loss = max(whole * scored - table["rows"] @ table["error"], 0) / max(rows, 1)
    factor = np.exp(NormalDist().inv_cdf((1 + result.settings["confidence"]) / 2))
    return {"rows": rows, "error": loss, "lower": loss / factor, "upper": loss * factor}


def _together(members: pd.DataFrame, result: Result) -> dict[str, float]:
    """Several bins as one. Their intervals are factors, which add as standard errors do."""
    rows, loss, lower, upper = members[["rows", "error", "lower", "upper"]].to_numpy().T
    if len(members) == 1 or not (total := rows @ loss):
        return {"rows": rows.sum(), "error": loss[0], "lower": lower[0], "upper": upper[0]}
    known = lower > 0
    reaches = (rows * loss / total)[known] * np.log(loss[known] / lower[known])
    # One group's rows can be in several bins, whose errors then go together.
    factor = np.exp(reaches.sum() if result.settings["groups"] else np.linalg.norm(reaches))
    mean = total / rows.sum()
    top = min(mean * factor, result.outcome.largest_loss)
    return {"rows": rows.sum(), "error": mean, "lower": mean / factor, "upper": top}


MOST_INPUTS = 3


def bins(result: Result, place: int) -> pd.DataFrame:
    """One input's bins: edges, rows, and the error in the reader's units with its interval."""
    table = result.once(_binned)(place)[0]
    about, errors = result.facts["inputs"][place], ["error", "lower", "upper"]
    table = table.assign(**{name: result.outcome.as_error(table[name]) for name in errors})
    return table.assign(where=[_where(about, *edges) for edges in table[["start", "end"]].values])


def _binned(result: Result) -> Callable[[int], tuple[pd.DataFrame, np.ndarray]]:
    scored = result.once(privacy.training).take(result.once(privacy.scored))
    return cache(lambda place: shown_bins(result, place, scored.x[:, place], scored.people))


def _where(about: dict[str, object], start: float, end: float) -> str:
    categories = about["categories"]
    if np.isnan(start):
        return "empty"
    if isinstance(categories, list):
        return str(categories[int(start)])
    finite = [edge for edge in (start, end) if np.isfinite(edge)]
    if about["date"]:
        ends = [str(np.datetime64(int(np.floor(day)), "D")) for day in finite]
        below, above = "before {}", "{} and later"
    else:
        ends, below, above = [f"{edge:.12g}" for edge in finite], "under {}", "{} and over"
    if len(ends) == 1:
        return (above if np.isfinite(start) else below).format(*ends)
    return " to ".join(dict.fromkeys(ends)) or "any value"


def overall(result: Result, table: pd.DataFrame) -> float:
    """The error over all of an input's bins."""
    loss = np.average(result.outcome.as_loss(table["error"]), weights=table["rows"])
    return float(result.outcome.as_error(loss))


def ranked_inputs(result: Result) -> list[int]:
    """Places of the few inputs to show; first, the one whose worst bin is most surely bad."""
    return result.once(_ranked) if "local_error" in result and privacy.knows_rows(result) else []


def _ranked(result: Result) -> list[int]:
    """An input is passed over if its bins, less other figures on the page, single people out."""
    worst = result.ds["local_interval"].sel(bound="lower").fillna(-1).max("bin").values
    used = ((result.ds["local_rows"] > 0) & np.isfinite(result.ds["local_error"])).sum("bin").values
    scored, binned = result.once(privacy.scored), result.once(_binned)
    people, places, shown = result.once(privacy.training).people.take(scored), [], []
    if "row_shown" in result.ds:
        shown.append(result.ds["row_shown"].values[result.ds["row_trains"].values][scored])
    elif result.settings["by"] and "subgroup_rows" in result.ds and not result.show_rows:
        used = used * (result.ds["input"].values != result.settings["by"])
    for place in sorted(np.flatnonzero(used).tolist(), key=lambda at: (used[at] < 2, -worst[at])):
        table, parts = binned(place)
        if len(table) >= min(used[place], 2) and not any(
            people.told_apart(parts, o) for o in shown
        ):
            places.append(place)
            shown.append(parts)
        if len(places) == MOST_INPUTS:
            break
    return places


def stands_out(result: Result, table: pd.DataFrame, row: Any) -> bool:
    """Whether this one of an input's bins is clearly worse than its others."""
    error, lower = table.loc[row, ["error", "lower"]]
    return _lower_of_the_worst(result, error, lower) > overall(result, table.drop(index=row))


def error_text(result: Result, error: float, lower: float, upper: float) -> str:
    """A long tail that leaves the whole error without a top leaves none for a part of the rows."""
    top = np.inf if has_open_top(result) else upper
    return metric_text(result.outcome.error_metric, error, lower, top)


def worst_region(result: Result) -> str:
    places = ranked_inputs(result)
    clear = [place for place in places if _has_bad_bin(result, bins(result, place))]
    places = clear or places
    table = bins(result, places[0]).sort_values("error", kind="stable")
    if len(table) < 2:
        return "There are too few rows to tell one range of an input from another."
    worst, elsewhere = table.iloc[-1], overall(result, table.iloc[:-1])
    if not stands_out(result, table, worst.name):
        return "No range of an input stands out as clearly worse than the rest."
    name = result.facts["inputs"][places[0]]["name"]
    error = error_text(result, *worst[["error", "lower", "upper"]])
    return (
        f"The model does worst where '{name}' is {worst['where']}: the "
        f"{in_sentence(result.outcome.error_metric)} there is {error}, against "
        f"{rough(elsewhere)} elsewhere."
    )


def _has_bad_bin(result: Result, table: pd.DataFrame) -> bool:
    return len(table) > 1 and stands_out(result, table, table["error"].idxmax())


def _lower_of_the_worst(result: Result, error: float, lower: float) -> float:
    """A bin's lower bound, stretched on the log scale because it was picked from many."""
    tail = (1 - result.settings["confidence"]) / 2
    bins_seen = int((result.ds["local_rows"] > 0).sum())
    stretch = NormalDist().inv_cdf(tail / bins_seen) / NormalDist().inv_cdf(tail)
    return float(error * (lower / error) ** stretch) if error > 0 else 0.0


def _section(result: Result) -> Iterator[Block]:
    worst = (
        worst_region(result)
        if ranked_inputs(result)
        else f"A map of the error would describe {too_few(result)}."
    )
    yield Heading("trust", "Where should it not be trusted?")
    beyond = "Nothing here vouches for inputs outside the observed range, or for a new category."
    yield f"{worst} {beyond}"
    yield Plot("local_error")


_OUTSIDE = 0.12  # how far the axis runs past the data on each side, as a share of their range
_BIN, _EMPTY = {"kind": "bin"}, {"kind": "empty"}


def local_errors(result: Result, most: int = MOST_INPUTS) -> list[Figure]:
    places = ranked_inputs(result)[:most]
    return [_local_error(result, place, explained=place == places[0]) for place in places]


def _covered(result: Result, place: int, table: pd.DataFrame) -> tuple[float, float]:
    """Round ends around all but the outermost few rows, which leave room for the open bins."""
    edges = table[["start", "end"]].to_numpy()
    seen = result.once(training)
    values = seen.x[:, place]
    # Under `time` the bins hold only the later rows, but the model has seen the earlier ones too.
    inner = () if np.isnan(values).all() else seen.people.inner_range(values)
    low, high = marks.round_ends([*edges[np.isfinite(edges)], *inner])
    room = marks.round_step((high - low) / 8)
    below = (table["end"][np.isinf(table["start"])] <= low).any()
    above = (table["start"][np.isinf(table["end"])] >= high).any()
    return low - room * below, high + room * above


def _along_numbers(
    result: Result, place: int, table: pd.DataFrame, y: Spec
) -> tuple[pd.DataFrame, list[Spec]]:
    low, high = _covered(result, place, table)
    empty = table["start"].isna()
    pad = _OUTSIDE * (high - low)
    # An input with few values has bins of no width.
    half = (table["start"] == table["end"]) * pad / 4
    start, end = table["start"].clip(low, high) - half, table["end"].clip(low, high) + half
    table = table.assign(
        x=start.fillna(high + 1.25 * pad),
        x2=end.fillna(high + 2.25 * pad),
        kind=np.where(empty, "empty", "bin"),
    )
    outside = {
        "kind": "extrapolation",
        "x": [low - pad, max(high, end.max())],
        "x2": [min(low, start.min()), high + pad],
    }
    table = pd.concat([table, pd.DataFrame(outside)], ignore_index=True)
    table[["x", "x2"]] *= axes.input_unit(result, place)
    table["middle"] = (table["x"] + table["x2"]) / 2
    x = axes.along_input(result, place, (low - pad, high + (2.25 if empty.any() else 1) * pad))
    if empty.any():  # its bin stands beside the scale, and has no place on it
        last = (high + pad) * axes.input_unit(result, place)
        x["axis"]["labelExpr"] = f"+datum.value > {last:.12g} ? '' : datum.label"
    span, beyond = {"x": x, "x2": {"field": "x2"}}, {"kind": "extrapolation"}
    words = {"type": "text", "angle": 270, "fontSize": 11}
    layers = [
        layer({"type": "rect", "color": theme.WARNING, "opacity": 0.2}, beyond, **span),
        layer(words | {"text": "few or no rows"}, beyond, x=also(x, "middle")),
    ]
    for kind, colour in ((_BIN, theme.ACCENT), (_EMPTY, theme.MUTED))[: 1 + empty.any()]:
        band = {"type": "rect", "color": colour, "opacity": 0.18}
        layers += [
            layer(band, kind, **interval(y), tooltip=TIP, **span),
            layer({"type": "rule", "color": colour, "strokeWidth": 3}, kind, y=y, **span),
        ]
    if empty.any():
        name = {"type": "text", "text": "empty", "fontSize": 11, "dy": -8}
        layers.append(layer(name, _EMPTY, x=also(x, "middle"), y=y))
    return table, layers


def _along_categories(name: str, table: pd.DataFrame, y: Spec) -> tuple[pd.DataFrame, list[Spec]]:
    table = table.assign(x=marks.labels(table["where"]))
    x = marks.category("x", marks.label(name, 40), list(table["x"]), across=True)
    whisker = {"type": "rule", "color": theme.ACCENT, "strokeWidth": 3}
    return table, [
        layer(whisker, x=x, **interval(y)),
        layer(marks.dot(90, color=theme.ACCENT), x=x, y=y, tooltip=TIP),
    ]


def _how_to_read(result: Result) -> str:
    text = " Errors are drawn with their intervals, and the dashed line is their average."
    if has_open_top(result):
        text += " The long tail can take the error above any of them."
    return text + (" Only the later rows were scored." if result.settings["time"] else "")


def _caption(result: Result, name: str, table: pd.DataFrame) -> str:
    text = f"Held-out error along '{name}'."
    if len(table) > 1 and table["error"].max() > table["error"].min():
        worst = table.loc[table["error"].idxmax()]
        text = f"Held-out error was highest where '{name}' is {worst['where']}"
        text += "." if stands_out(result, table, worst.name) else ", which may be chance."
    if table["guests"].any():
        host = table.loc[table["guests"], "where"].iloc[0]
        text += f" Rows too few to show apart are counted with '{host}'."
    elif (gaps := result.facts["gaps"].get(name)) and table["start"].notna().all():
        text += f" It leaves out the {count(gaps, 'row')} where it is empty."
    return text


def _local_error(result: Result, place: int, explained: bool) -> Figure:
    """Of several on a page, only the first is `explained`."""
    about, table = result.facts["inputs"][place], bins(result, place)
    usual = overall(result, table)
    table["tip"] = [
        f"{marks.label(row.where, 50)}: "
        f"{error_text(result, row.error, row.lower, row.upper)} in {row.rows:,.0f} rows"
        for row in table.itertuples()
    ]
    spoken = "; ".join(table["tip"])
    caption = _caption(result, about["name"], table)
    if explained:
        caption += _how_to_read(result)
    # The worst bin is what the reader came for, so only intervals may run off the scale.
    top = marks.ceiling(table[["error", "upper"]], 2 * table["error"].max() or 1)
    table = table.assign(kind="bin", y=table["error"])
    if (table["upper"] > top).any():
        caption += " An interval that touches the top runs beyond the scale."
    table[["lower", "upper"]] = table[["lower", "upper"]].clip(upper=top)
    y = marks.number("y", axes.error_title(result), (0, top))
    if about["categories"] is None:
        table, layers = _along_numbers(result, place, table, y)
        beyond = ""
    else:
        table, layers = _along_categories(about["name"], table, y)
        hidden = table["start"].count() < len(about["categories"]) and not table["guests"].any()
        beyond = " Categories not shown are too rare to judge." if hidden else ""
    layers.append(marks.once(marks.dashed(opacity=0.6), y=at(usual, y)))
    return Figure(
        table,
        f"Error along {marks.label(about['name'])}",
        layers,
        160,
        alt=f"Held-out error by {about['name']}. {spoken}.",
        caption=caption + beyond,
    )


def tabs(result: Result) -> Iterator[Tab]:
    yield Tab(ERROR_TAB, [fixed(figure) for figure in local_errors(result, most=1)])


TOPIC = Topic(
    kinds=TRUST.kinds,
    section=_section,
    charts=(Chart("local_error", local_errors, lambda result: bool(ranked_inputs(result))),),
    tabs=tabs,
)
