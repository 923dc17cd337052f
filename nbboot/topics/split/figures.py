"""Charts of bias, variance and noise."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.figure import Figure, Spec
from nbboot.charts.marks import TIP, also, layer
from nbboot.results import schema
from nbboot.results.numbers import figure, rough
from nbboot.topics import axes
from nbboot.topics.protocol import Chart, holding
from nbboot.topics.reading import Result
from nbboot.topics.split.fits import drawable_inputs, fits

_STACK = ["noise", "bias2", "variance"]
_COLOURS = {theme.PART_LABELS[part]: theme.PART_COLOURS[part] for part in _STACK}


def _stacked(key: str, names: Sequence[str], parts: np.ndarray, top: float) -> pd.DataFrame:
    """`parts` is (name, part). A bar that would pass `top` is shrunk whole, keeping its shares."""
    values = parts[:, [schema.PARTS.index(part) for part in _STACK]]
    totals = values.sum(axis=1, keepdims=True)
    drawn = values * (top / np.maximum(totals, top))
    ends = np.cumsum(drawn, axis=1)
    table = pd.DataFrame(
        {
            key: np.repeat(names, len(_STACK)),
            "series": list(_COLOURS) * len(names),
            "value": values.ravel(),
            "start": (ends - drawn).ravel(),
            "end": ends.ravel(),
            "off": ((totals > top) & (np.array(_STACK) == _STACK[-1])).ravel(),
        }
    )
    table["tip"] = table[key] + ", " + table["series"] + ": " + table["value"].map(figure)
    return table.dropna(subset="end")


def _shrunk_note(table: pd.DataFrame) -> str:
    return (
        " A bar with a triangle is too long to show, and is shrunk." if table["off"].any() else ""
    )


def _loss_axis(result: Result, top: float) -> Spec:
    return marks.number("start", result.outcome.loss_title, (0, top))


def _spoken(parts: np.ndarray) -> str:
    named = zip(theme.PART_LABELS.values(), parts, strict=True)
    return ", ".join(f"{name.lower()} {rough(value)}" for name, value in named)


def split(result: Result) -> Figure:
    totals = result.parts.sum(axis=1)
    here = float(np.nan_to_num(totals[result.focus]))
    top = marks.ceiling(totals, 10 * here)
    if (totals > top).any():
        top = max(top, marks.round_ends([0, 2 * here])[1])
    if result.has_choice:  # room for the flag
        top = max(top, marks.round_ends([0, 1.22 * here])[1])
    levels = axes.level_names(result)
    table = _stacked("level", levels, result.parts, top)
    table["focus"] = (table["level"] == levels[result.focus]) & (table["series"] == "Variance")
    x, y = axes.complexity(result), _loss_axis(result, top)
    bar = {"type": "bar", "width": {"band": 0.75 if len(levels) > 3 else 0.4}}
    word = "chosen" if "chosen" in result.ds else "lowest"
    layers = [
        layer(bar, x=x, y=y, y2={"field": "end"}, color=marks.legend(_COLOURS), tooltip=TIP),
        marks.off_scale({}, x=x, y=also(y, "end"), tooltip=TIP),
    ]
    if result.has_choice:
        flag = {"type": "text", "text": [word, "↓"], "dy": -24, "fontWeight": "bold"}
        layers.append(layer(flag, {"focus": True}, x=x, y=also(y, "end")))
    lower = ""
    if "chosen" in result.ds and (totals < 0.9 * here).any():
        lower = " The choice goes by held-out rows, where a shorter bar can do worse."
    return Figure(
        table,
        marks.chart(table, "Bias, variance and noise", layers),
        alt=f"Stacked bars of bias squared, variance and noise. For {result.model_phrase}: "
        f"{_spoken(result.parts[result.focus])}.",
        caption="A model that is too simple has bias; one that is too complex has variance. Noise "
        f"is the floor under both.{lower}{_shrunk_note(table)}",
    )


def populations(result: Result) -> Figure:
    by_population = result.ds["split"].isel(complexity=result.focus).dropna("population")
    parts = by_population.transpose("population", "part").values
    names = [theme.POPULATION_LABELS[str(p)] for p in by_population["population"].values]
    totals = parts.sum(axis=1)
    top = marks.ceiling(totals, 4 * min(totals, default=1.0))
    if (totals > top).any():
        top = max(top, marks.round_ends([0, 2 * totals.min()])[1])
    table = _stacked("population", names, parts, top)
    x, y = _loss_axis(result, top), marks.category("population", None, names)
    bar = {"type": "bar", "height": {"band": 0.68}}
    layers = [
        layer(bar, x=x, x2={"field": "end"}, y=y, color=marks.legend(_COLOURS), tooltip=TIP),
        marks.off_scale({}, "right", x=also(x, "end"), y=y, tooltip=TIP),
    ]
    spoken = "; ".join(f"{name}: {_spoken(row)}" for name, row in zip(names, parts, strict=True))
    return Figure(
        table,
        marks.chart(table, "The split under each way of resampling", layers, 30 * len(names)),
        alt=f"The parts of the error by population. {spoken}.",
        caption=f"For {result.model_phrase}. Model-based resampling keeps the observed inputs; the "
        "other three draw new ones, which adds variance. Nonparametric samples omit a third of the "
        "rows, so they overstate it for a flexible model." + _shrunk_note(table),
    )


CHARTS = (
    Chart("split", split, holding("expected_loss")),
    Chart("populations", populations, holding("split")),
    Chart("fits", fits, lambda result: bool(drawable_inputs(result))),
)
