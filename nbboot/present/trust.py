"""Where should the model not be trusted? The held-out error in bins along an input.

The stored bins count rows. Here they become bins that others may see, which count people.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from babel.numbers import format_decimal

from nbboot.charts import marks
from nbboot.charts.controls import Tab, fixed
from nbboot.charts.figure import Figure
from nbboot.present import axes, privacy
from nbboot.present.pickers import ERROR_TAB
from nbboot.present.privacy import too_few
from nbboot.present.readings import has_open_top
from nbboot.present.result import Result
from nbboot.present.topic import Block, Chart, Heading, Plot, Topic
from nbboot.results.contents.error import TRUST
from nbboot.words.language import N_, current
from nbboot.words.messages import paragraph, say, say_n
from nbboot.words.names import in_sentence, metric_estimate

MOST_INPUTS = 3


def _shown_bins(
    result: Result, place: int, rows: privacy.HeldRows
) -> tuple[pd.DataFrame, np.ndarray]:
    """The bins with their losses, and each scored row's bin or -1.

    A bin has `guests` if it also counts a few rows that lie outside it.
    """
    table, column, people = _stored(result, place), rows.x[:, place], rows.people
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
    table["weight"], total = table["rows"] * 1.0, float(len(column))
    if result.is_weighted:
        held, total = np.bincount(stored + 1, rows.weights, len(table) + 1), rows.weights.sum()
        table["weight"], table["rows"] = held[1:], np.bincount(stored + 1, None, len(held))[1:]
    table.loc[-1] = _rest(result, table, len(column), total)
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


def _rest(result: Result, table: pd.DataFrame, scored: int, total: float) -> dict[str, float]:
    """The rows of no stored bin. Their mean loss is taken to be unsure by its own size."""
    rows, weight = scored - table["rows"].sum(), max(total - table["weight"].sum(), 0)
    whole = float(result.ds["performance"].sel(metric=result.outcome.loss_metric))
    loss = max(whole * total - table["weight"] @ table["error"], 0) / (weight if rows else 1)
    factor = np.exp(NormalDist().inv_cdf((1 + result.settings["confidence"]) / 2))
    bounds = {"lower": loss / factor, "upper": loss * factor}
    return {"rows": rows, "weight": weight, "error": loss} | bounds


def _together(members: pd.DataFrame, result: Result) -> dict[str, float]:
    """Several bins as one. Their intervals are factors, which add as standard errors do."""
    weight, loss, lower, upper = members[["weight", "error", "lower", "upper"]].to_numpy().T
    size = {"rows": members["rows"].sum(), "weight": weight.sum()}
    if len(members) == 1 or not (total := weight @ loss):
        return size | {"error": loss[0], "lower": lower[0], "upper": upper[0]}
    known = lower > 0
    widths = (weight * loss / total)[known] * np.log(loss[known] / lower[known])
    # One group's rows can be in several bins, whose errors then go together.
    factor = np.exp(widths.sum() if result.settings["groups"] else np.linalg.norm(widths))
    mean = total / weight.sum()
    top = min(mean * factor, result.outcome.largest_loss)
    return size | {"error": mean, "lower": mean / factor, "upper": top}


def bins(result: Result, place: int) -> pd.DataFrame:
    """One input's bins: edges, rows, and the error in the reader's units with its interval."""
    table = result.once(_binned)(place)[0]
    about, errors = result.facts["inputs"][place], ["error", "lower", "upper"]
    table = table.assign(**{name: result.outcome.as_error(table[name]) for name in errors})
    if has_open_top(result):  # a long tail then leaves no top for a part of the rows either
        table["upper"] = np.inf
    return table.assign(where=[_where(about, *edges) for edges in table[["start", "end"]].values])


def _binned(result: Result) -> Callable[[int], tuple[pd.DataFrame, np.ndarray]]:
    scored = result.once(privacy.training).take(result.once(privacy.counted))
    return cache(lambda place: _shown_bins(result, place, scored))


def _edge(about: Mapping[str, Any], value: float) -> str:
    """In full, and with no separator, since it may be a year."""
    if about["date"]:
        return axes.day(value)
    text, locale = f"{value:.12g}", current().locale
    return format_decimal(text, locale=locale, decimal_quantization=False, group_separator=False)


def _where(about: Mapping[str, Any], start: float, end: float) -> str:
    if np.isnan(start):
        return say("empty")
    if about["categories"] is not None:
        return str(about["categories"][int(start)])
    edges = [_edge(about, edge) for edge in (start, end) if np.isfinite(edge)]
    if not edges:
        return say("any value")
    if np.isinf(start):
        return say(N_("before {high}") if about["date"] else N_("under {high}"), high=edges[0])
    if np.isinf(end):
        return say(N_("{low} and later") if about["date"] else N_("{low} and over"), low=edges[0])
    return say("{low} to {high}", low=edges[0], high=edges[1]) if start < end else edges[0]


def _overall(result: Result, table: pd.DataFrame) -> float:
    """The error over all of these bins."""
    loss = np.average(result.outcome.as_loss(table["error"]), weights=table["weight"])
    return float(result.outcome.as_error(loss))


def _ranked(result: Result) -> list[int]:
    """Places of the few inputs to show; first, the one whose worst bin is most surely bad.

    An input is passed over if its bins, less other figures on the page, single people out.
    """
    if "local_error" not in result or not privacy.knows_rows(result):
        return []
    worst = result.ds["local_interval"].sel(bound="lower").fillna(-1).max("bin").values
    used = ((result.ds["local_rows"] > 0) & np.isfinite(result.ds["local_error"])).sum("bin").values
    scored, binned = result.once(privacy.counted), result.once(_binned)
    people, places, shown = result.once(privacy.training).people.take(scored), [], []
    if "row_shown" in result.ds:
        shown.append(result.ds["row_shown"].values[result.ds["row_trains"].values][scored])
    if result.settings["by"] and "subgroup_rows" in result.ds:  # its own section judges it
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


def _stands_out(result: Result, table: pd.DataFrame) -> bool:
    """Whether the worst of an input's bins is clearly worse than its others.

    Its lower bound is stretched on the log scale, because it was picked from many.
    """
    if len(table) < 2 or not table["error"].max() > 0:
        return False
    worst, tail = table["error"].idxmax(), (1 - result.settings["confidence"]) / 2
    error, lower = table.loc[worst, ["error", "lower"]]
    bins_seen = int((result.ds["local_rows"] > 0).sum())
    stretch = NormalDist().inv_cdf(tail / bins_seen) / NormalDist().inv_cdf(tail)
    return bool(error * (lower / error) ** stretch > _overall(result, table.drop(index=worst)))


def has_worst_region(result: Result) -> bool:
    """Whether some range of an input is worse than chance explains."""
    return any(_stands_out(result, bins(result, place)) for place in result.once(_ranked))


def _worst_region(result: Result) -> str:
    tables = {place: bins(result, place) for place in result.once(_ranked)}
    if not tables:
        return say("A map of the error would describe {too_few}.", too_few=too_few(result))
    for place, table in tables.items():
        if _stands_out(result, table):
            worst, metric = table.loc[table["error"].idxmax()], result.outcome.error_metric
            return say(
                "The model does worst where {name:quoted} is {where}: the {metric} there is "
                "{error}, against {elsewhere:rough} elsewhere.",
                name=result.facts["inputs"][place]["name"],
                where=worst["where"],
                metric=in_sentence(metric),
                error=metric_estimate(metric, worst[["error", "lower", "upper"]]),
                elsewhere=_overall(result, table.drop(index=worst.name)),
            )
    if all(len(table) < 2 for table in tables.values()):
        return say("There are too few rows to tell one range of an input from another.")
    return say("No range of an input stands out as clearly worse than the rest.")


def _section(result: Result) -> Iterator[Block]:
    yield Heading("trust", say("Where should it not be trusted?"))
    new = say("Nothing here vouches for inputs outside the observed range, or for a new category.")
    yield paragraph([_worst_region(result), new])
    yield Plot("local_error")


def _notes(result: Result, place: int, table: pd.DataFrame) -> Iterator[str]:
    """What the bins show, and which rows and values they leave out."""
    about, worst = result.facts["inputs"][place], table["where"][table["error"].idxmax()]
    name = about["name"]
    if _stands_out(result, table):
        message = N_("Held-out error was highest where {name:quoted} is {where}.")
    else:
        message = N_(
            "Held-out error was highest where {name:quoted} is {where}, perhaps by chance."
        )
    if table["error"].nunique() <= 1:
        message = N_("No difference in held-out error can be shown along {name:quoted}.")
    yield say(message, name=name, where=worst)
    if table["guests"].any():
        host = table.loc[table["guests"], "where"].iloc[0]
        yield say("Rows too few to show apart are counted with {host:quoted}.", host=host)
        return
    if (gaps := result.facts["gaps"].get(name)) and table["start"].notna().all():
        yield say_n("{n} empty cell is left out.", "{n} empty cells are left out.", n=gaps)
    if table["start"].count() < len(about["categories"] or ()):
        yield say("Other categories of {name:quoted} are too rare to judge.", name=name)


def _local_error(result: Result, place: int) -> Figure:
    table, metric = bins(result, place), result.outcome.error_metric
    notes = list(_notes(result, place, table))
    key = [say("The dashed line is the error over all these rows.")]
    key.append(say("Only the later rows were scored.") if result.settings["time"] else "")
    if place == result.once(_ranked)[0]:  # of several on a page, only the first is explained
        notes, key = [*notes, *key], []
    figures = zip(marks.labels(table["where"], 26), table.itertuples(), strict=True)
    dots = pd.DataFrame(
        axes.interval_row(name, metric, (row.error, row.lower, row.upper))
        | {"where": row.where, "rows": row.rows}
        for name, row in figures
    )
    dots["tip"] = [
        say_n("{error} in {n} row", "{error} in {n} rows", n=int(rows), error=error)
        for error, rows in zip(dots["tip"], dots["rows"], strict=True)
    ]
    chart = axes.forest(
        dots,
        axes.widened(axes.metric_axis(result, metric, dots), list(dots["value"])),
        say("Error along {name}", name=marks.label(result.facts["inputs"][place]["name"])),
        _overall(result, table),
        alt="; ".join(dots["name"] + ": " + dots["tip"]),
        caption=paragraph(notes),
    )
    return replace(chart, key=paragraph(key))


def local_errors(result: Result) -> list[Figure]:
    return [_local_error(result, place) for place in result.once(_ranked)]


def tabs(result: Result) -> Iterator[Tab]:
    yield Tab(ERROR_TAB, [fixed(_local_error(result, place)) for place in result.once(_ranked)[:1]])


TOPIC = Topic(
    kinds=TRUST.kinds,
    section=_section,
    charts=(Chart("local_error", local_errors, lambda result: bool(result.once(_ranked))),),
    tabs=tabs,
)
