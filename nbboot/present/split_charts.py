"""Charts of bias, variance and noise."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.figure import HEIGHT, Figure
from nbboot.charts.marks import TIP, Spec, also, layer
from nbboot.present import axes
from nbboot.present.fits import drawable_inputs, fits
from nbboot.present.readings import is_exact
from nbboot.present.result import Result
from nbboot.present.split import BOUNDED, COLOURS, JOINED, UNRESOLVED, named_parts, unresolved
from nbboot.present.topic import Chart, Topic, holding
from nbboot.results import schema
from nbboot.results.contents.split import CUBE
from nbboot.words.names import listed
from nbboot.words.numbers import figure, rough

_FROM_THE_FLOOR = ["Noise", BOUNDED, JOINED, "Bias²", "Variance"]
_AT_MOST = " The true noise is at most what is drawn; some of its bar may be bias."
_BIG_SHIFT = 1.5  # a ratio between two parts that is plain to see


def _stacked(
    result: Result, key: str, names: Sequence[str], parts: np.ndarray, top: float, lost: np.ndarray
) -> pd.DataFrame:
    """`parts` is (name, part). A bar that would pass `top` is cut there, so noise stays true.

    `lost` says for each name whether its bias is unresolved.
    """
    named = named_parts(result, parts)
    series = [name for name in _FROM_THE_FLOOR if name in named]
    values = np.column_stack([named[name] for name in series])
    ends = np.cumsum(values, axis=1)
    table = pd.DataFrame(
        {
            key: np.repeat(names, len(series)),
            "series": series * len(names),
            "value": values.ravel(),
            "start": np.minimum(np.c_[np.zeros(len(ends)), ends[:, :-1]], top).ravel(),
            "end": np.minimum(ends, top).ravel(),
            "off": ((ends > top) & (np.array(series) == series[-1])).ravel(),
        }
    )
    table.loc[np.repeat(lost, len(series)) & (table["series"] == "Bias²"), "series"] = UNRESOLVED
    table["tip"] = table[key] + ", " + table["series"] + ": " + table["value"].map(figure)
    return table.dropna(subset="end")


def _key(table: pd.DataFrame) -> Spec:
    names = table["series"].unique() if len(table) else theme.PART_LABELS.values()
    return marks.legend({name: COLOURS[name] for name in names})


def _spoken(result: Result, parts: np.ndarray) -> str:
    return ", ".join(f"{name.lower()} {rough(v)}" for name, v in named_parts(result, parts).items())


def _lying_bars(result: Result, table: pd.DataFrame, y: Spec, top: float) -> list[Spec]:
    x, bar = _loss_axis(result, top), {"type": "bar", "height": {"band": 0.68}}
    return [
        layer(bar, x=x, x2={"field": "end"}, y=y, color=_key(table), tooltip=TIP),
        marks.off_scale({}, "right", x=also(x, "end"), y=y, tooltip=TIP),
    ]


def _standing_bars(result: Result, table: pd.DataFrame, top: float) -> list[Spec]:
    x, y = axes.complexity(result), _loss_axis(result, top)
    bar = {"type": "bar", "width": {"band": 0.75 if len(result.levels) > 3 else 0.4}}
    layers = [
        layer(bar, x=x, y=y, y2={"field": "end"}, color=_key(table), tooltip=TIP),
        marks.off_scale({}, x=x, y=also(y, "end"), tooltip=TIP),
    ]
    if result.has_choice:
        word = "chosen" if "chosen" in result.ds else "lowest"
        flag = {"type": "text", "text": [word, "↓"], "dy": -24, "fontWeight": "bold"}
        layers.append(layer(flag, {"focus": True}, x=x, y=also(y, "end")))
    return layers


def _trend(values: np.ndarray) -> str:
    first, last = values[np.isfinite(values)][[0, -1]]
    if last > _BIG_SHIFT * first:
        return "rises"
    return "falls" if first > _BIG_SHIFT * last else "changes little"


def _split_caption(result: Result) -> str:
    parts, totals = named_parts(result, result.parts), result.parts.sum(axis=1)
    largest = max(parts, key=lambda name: parts[name][result.focus])
    text = f"For {result.model_phrase}, the largest part is {largest.lower()}."
    if BOUNDED in parts:
        text = text.replace(f"is {BOUNDED.lower()}.", "is unexplained.")
        text += _AT_MOST
    if is_exact(result) or not totals[result.focus] > 0:
        return f"For {result.model_phrase}, there is no error to divide."
    if result.ordered and np.isfinite(totals).sum() > 1:
        known = {"Bias²": ~unresolved(result), "Variance": np.isfinite(totals)}
        trends = [
            f"{name.lower()} {_trend(parts[name][levels])}"
            for name, levels in known.items()
            if name in parts and np.isfinite(parts[name][levels]).sum() > 1
        ]
        text += f" From the simplest level to the most complex, {listed(trends)}."
    if lost := [place for place in result.shown if unresolved(result)[place]]:
        where = f" at {result.level_phrase(*lost)}" if result.has_choice else ""
        text += f" Bias² is unresolved{where}: the refits vary too much to tell its size."
    if "chosen" in result.ds and (totals[result.shown] < 0.9 * totals[result.focus]).any():
        text += " The choice goes by held-out rows, where a shorter bar can do worse."
    return text + axes.ranked_note(result)


def _loss_axis(result: Result, top: float) -> Spec:
    return marks.number("start", result.outcome.loss_title, (0, top))


def split(result: Result) -> Figure:
    totals = result.parts[result.shown].sum(axis=1)
    here = float(np.nan_to_num(result.parts[result.focus].sum()))
    top = marks.ceiling(totals, 10 * here)
    if (totals > top).any():
        top = max(top, marks.round_ends([0, 2 * here])[1])
    if result.has_choice:  # room for the flag
        top = max(top, marks.round_ends([0, 1.22 * here])[1])
    levels = axes.level_names(result)
    names = [levels[place] for place in result.shown]
    lost = unresolved(result)[result.shown]
    table = _stacked(result, "level", names, result.parts[result.shown], top, lost)
    table["focus"] = (table["level"] == levels[result.focus]) & (table["series"] == "Variance")
    if result.ordered:
        layers, height = _standing_bars(result, table, top), HEIGHT
    else:
        layers, height = (
            _lying_bars(result, table, axes.ranked_levels(result), top),
            26 * len(names),
        )
    return Figure(
        table,
        "Bias, variance and noise",
        layers,
        height,
        alt=f"Stacked bars of the parts of the error. For {result.model_phrase}: "
        f"{_spoken(result, result.parts[result.focus])}.",
        caption=_split_caption(result) + marks.off_scale_note(table),
    )


def _populations_caption(result: Result, names: list[str], variances: np.ndarray) -> str:
    text = f"For {result.model_phrase}, under each way of imagining new samples."
    # With a choice of level, the chart above this one has said so.
    if BOUNDED in named_parts(result, result.parts) and not result.has_choice:
        text += _AT_MOST
    if len(names) < 2:
        return text
    if variances.max() <= _BIG_SHIFT * variances.min():
        return f"{text} They agree on the variance to within a factor of {_BIG_SHIFT}."
    most, least = names[variances.argmax()].lower(), names[variances.argmin()].lower()
    return f"{text} The variance depends on the way: {most} gives the most, and {least} the least."


def populations(result: Result) -> Figure:
    by_population = result.ds["split"].isel(complexity=result.focus).dropna("population")
    parts = by_population.transpose("population", "part").values
    names = [theme.POPULATION_LABELS[str(p)] for p in by_population["population"].values]
    totals = parts.sum(axis=1)
    top = marks.ceiling(totals, 4 * min(totals, default=1.0))
    if (totals > top).any():
        top = max(top, marks.round_ends([0, 2 * totals.min()])[1])
    lost = np.full(len(names), unresolved(result)[result.focus])
    table = _stacked(result, "population", names, parts, top, lost)
    layers = _lying_bars(result, table, marks.category("population", None, names), top)
    spoken = "; ".join(f"{n}: {_spoken(result, row)}" for n, row in zip(names, parts, strict=True))
    return Figure(
        table,
        "The split under each way of resampling",
        layers,
        30 * len(names),
        alt=f"The parts of the error by population. {spoken}.",
        caption=_populations_caption(result, names, parts[:, schema.PARTS.index("variance")])
        + marks.off_scale_note(table),
    )


CHARTS = (
    Chart("split", split, holding("expected_loss")),
    Chart("populations", populations, holding("split")),
    Chart("fits", fits, lambda result: bool(drawable_inputs(result))),
)


TOPIC = Topic(kinds=CUBE.kinds, charts=CHARTS)
