"""Charts of bias, variance and noise: as bars for the page, and as curves for a slider."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.figure import HEIGHT, Figure
from nbboot.charts.marks import SHAPE, TIP, Spec, also, at, drawn, layer
from nbboot.present import axes
from nbboot.present.fits import fits, page_lines
from nbboot.present.readings import is_exact
from nbboot.present.result import Result
from nbboot.present.split import is_separable, named_parts, noise_is_bound, unresolved
from nbboot.present.topic import Chart, Topic, holding
from nbboot.results.contents.split import CUBE
from nbboot.words.language import N_
from nbboot.words.messages import paragraph, say
from nbboot.words.numbers import sum_figures

_TITLE = N_("Bias, variance and noise")
_LOG_DECADES = 4


def addition(result: Result, level: int) -> str:
    """A level's parts and their total, in figures that add up."""
    if np.isnan(result.parts[level].sum()):
        return say("Every refit failed at this level.")
    parts = named_parts(result, result.parts[level]).values()
    bias, variance, *noise, total = sum_figures(list(map(float, parts)))
    if not noise:
        message = N_("Bias² and noise {bias} + variance {variance} = {total}.")
    elif noise_is_bound(result):
        message = N_("Bias² {bias} + variance {variance} + unexplained {noise} = {total}.")
    else:
        message = N_("Bias² {bias} + variance {variance} + noise {noise} = {total}.")
    bias = say("unresolved") if result.once(unresolved)[level] else bias
    return say(message, bias=bias, variance=variance, noise=noise, total=total)


def loss_ends(parts: np.ndarray, focus: int = 0, log: bool = False) -> tuple[float, float]:
    """An axis for (level, part) values on which the best level can be told from its neighbours."""
    totals = parts.sum(axis=1)
    best = float(np.min(totals, where=totals > 0, initial=np.inf))
    if not np.isfinite(best):
        return (0.01 if log else 0.0), 1.0
    if log:
        least = np.min(parts, where=parts > 0, initial=best)
        most = np.max(totals, where=totals < 1e3 * best, initial=best)
        return max(least, most / 10**_LOG_DECADES) / 1.5, 1.5 * most
    first, own = 1.05 * np.nan_to_num(totals[[0, focus]])
    top = marks.ceiling(totals, max(4 * best, min(first, 12 * best), own))
    return 0.0, max(top, 3 * best) if (totals > top).any() else top


def _table(
    result: Result, names: Sequence[str], parts: np.ndarray, lost: np.ndarray, total: bool = False
) -> tuple[pd.DataFrame, Spec]:
    """A row for each name and part, and their colours. `lost` marks each unresolved bias."""
    named = {say(name): values for name, values in named_parts(result, parts).items()}
    inks = [theme.BIAS if is_separable(result) else theme.NOISE, theme.VARIANCE, theme.NOISE]
    colours = dict(zip(named, inks, strict=False))
    if total:
        named[say("Total")], colours[say("Total")] = parts.sum(axis=1), theme.ACCENT
    series = np.tile(np.array(list(named), dtype=object), (len(names), 1))
    if lost.any():
        series[lost, 0] = say("Bias², unresolved")
        colours[say("Bias², unresolved")] = theme.WARNING
    table = pd.DataFrame({"level": np.repeat(names, len(named)), "series": series.ravel()})
    table["value"] = np.column_stack(list(named.values())).ravel()
    table["tip"] = axes.tips(table["series"], table["level"], table["value"])
    return table, marks.legend(colours)


def _bars(
    result: Result, names: Spec, parts: np.ndarray, lost: np.ndarray, loss: Spec, upright: bool
) -> tuple[pd.DataFrame, list[Spec]]:
    """Noise is on the floor and variance on top, so noise stays true in a bar that is cut."""
    table, colour = _table(result, names["scale"]["domain"], parts, lost)
    (bias2, _, noise), top = parts.T, loss["scale"]["domain"][1]
    starts = (
        [noise, noise + bias2, 0 * noise] if is_separable(result) else [0 * noise, noise + bias2]
    )
    table["start"] = np.column_stack(starts).ravel()
    table["end"] = table["start"] + table["value"]
    table["off"] = (table["end"] > top) & (table.index % len(starts) == 1)
    table[["start", "end"]] = table[["start", "end"]].clip(upper=top)
    along, across, girth = ("y", "x", "width") if upright else ("x", "y", "height")
    bar = {"type": "bar", girth: {"band": 0.4 if upright and len(parts) < 4 else 0.72}}
    span = {across: names, along: loss, f"{along}2": {"field": "end"}}
    tip = {across: names, along: also(loss, "end")}
    return table.dropna(subset="end"), [
        layer(bar, None, **span, color=colour, tooltip=TIP),
        marks.off_scale({}, "up" if upright else "right", **tip, tooltip=TIP),
    ]


def _loss_axis(result: Result, ends: Sequence[float], field: str = "start") -> Spec:
    scale = "log" if ends[0] > 0 else "linear"
    return marks.number(field, say(result.outcome.loss_title), ends, scale)


def _noise_note(result: Result) -> str:
    if is_separable(result) and noise_is_bound(result):
        return say("The true noise is at most what is drawn; some of its bar may be bias.")
    return ""


def _split_notes(result: Result) -> list[str]:
    totals = result.parts.sum(axis=1)
    if is_exact(result) or not totals[result.focus] > 0:
        return [say("For {model}, there is no error to divide.", model=result.model_phrase)]
    notes = [say("Each bar is the expected error, in its parts."), _noise_note(result)]
    if unresolved(result)[result.shown].any():
        notes.append(say("Where bias² is unresolved, the refits vary too much to tell its size."))
    if "chosen" in result.ds and (totals[result.shown] < 0.9 * totals[result.focus]).any():
        notes.append(say("The choice goes by held-out rows, where a shorter bar can do worse."))
    return notes


def split(result: Result) -> Figure:
    parts, levels = result.parts[result.shown], axes.level_names(result)
    here = float(np.nan_to_num(result.parts[result.focus].sum()))
    top = loss_ends(parts, result.shown.index(result.focus))[1]
    loss = _loss_axis(result, (0, max(top, 1.22 * here)))  # with room for the flag
    names = axes.complexity(result)
    if not result.ordered:
        names = marks.category("level", None, [levels[place] for place in result.shown])
    lost = unresolved(result)[result.shown]
    table, layers = _bars(result, names, parts, lost, loss, upright=result.ordered)
    if result.ordered and result.has_choice:
        word = say("chosen") if "chosen" in result.ds else say("lowest")
        flag = {"type": "text", "text": [word, "↓"], "dy": -24, "fontWeight": "bold"}
        layers.append(marks.once(flag, x=at(levels[result.focus], names), y=at(here, loss)))
    alt = say("Stacked bars of the parts of the error, with {model}.", model=result.model_phrase)
    caption = paragraph(_split_notes(result)) + axes.ranked_note(result)
    return Figure(
        table,
        say(_TITLE),
        layers,
        HEIGHT if result.ordered else 26 * len(parts),
        alt=paragraph([alt, addition(result, result.focus)]),
        caption=caption + marks.off_scale_note(table),
    )


def populations(result: Result) -> Figure:
    by_population = result.ds["split"].isel(complexity=result.focus).dropna("population")
    parts = by_population.transpose("population", "part").values
    names = [say(theme.POPULATION_LABELS[name]) for name in by_population["population"].values]
    lost = np.full(len(names), unresolved(result)[result.focus])
    loss = _loss_axis(result, loss_ends(parts))
    table, layers = _bars(result, marks.category("level", None, names), parts, lost, loss, False)
    notes = [
        say("For {model}, each bar draws new samples in another way.", model=result.model_phrase),
        "" if result.has_choice else _noise_note(result),  # or else the chart above has said so
    ]
    return Figure(
        table,
        say("The split under each way of resampling"),
        layers,
        30 * len(names),
        alt="; ".join(table["tip"]),
        caption=paragraph(notes) + marks.off_scale_note(table),
    )


def curves(result: Result, ends: tuple[float, float]) -> Figure:
    """The parts unstacked, which a log scale needs. It has one if it starts above zero."""
    names = axes.level_names(result)
    table, colour = _table(result, names, result.parts, unresolved(result), total=True)
    table["y"], table["shape"] = table["value"].clip(*ends), marks.edge_shapes(table["value"], ends)
    x, y = axes.complexity(result), _loss_axis(result, ends, "y")
    if ends[0] > 0:
        decades = np.arange(np.ceil(np.log10(ends[0])), np.log10(ends[1]))
        y["axis"] |= {"values": (10**decades).tolist()} if len(decades) > 1 else {}
    layers = [
        drawn("curves", {"type": "line", "strokeWidth": 2.2}, None, x=x, y=y, color=colour),
        drawn("parts", marks.dot(26), None, x=x, y=y, color=colour, shape=SHAPE, tooltip=TIP),
    ]
    return Figure(table, say(_TITLE), layers, 170, caption="")


TOPIC = Topic(
    kinds=CUBE.kinds,
    question="split",
    charts=(
        Chart("split", split, holding("expected_loss")),
        Chart("populations", populations, holding("split")),
        Chart("fits", fits, lambda result: result.once(page_lines) is not None),
    ),
)
