"""The few pieces of Vega-Lite that the charts are made of.

They are plain dicts: importing altair and building its objects would double the time of a report.
Field names are always ours; a user's text appears only as data or as a title.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nbboot.charts.theme import MUTED
from nbboot.words.messages import say
from nbboot.words.numbers import may_be_years

Spec = dict[str, Any]
Rows = list[dict[str, Any]]

BAND = {"type": "area", "opacity": 0.18}
TIP = {"field": "tip"}
SHAPE = {"field": "shape", "type": "nominal", "scale": None}
# For a row that holds a whole line, as lists.
UNROLL = [{"flatten": ["x", "y"]}]
# Vega keeps names as keys of plain objects, so those that every object inherits break it.
_INHERITED = re.compile(
    r"constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|__\w+__"
)


def layer(mark: Spec, where: Mapping[str, Any] | None = None, **encoding: Spec) -> Spec:
    """A mark drawn for the rows whose fields equal `where`."""
    filters = [{"filter": {"field": k, "equal": v}} for k, v in (where or {}).items()]
    return {"mark": mark, "encoding": encoding} | ({"transform": filters} if filters else {})


def once(mark: Spec, **encoding: Spec) -> Spec:
    """A mark drawn a single time, such as a reference line."""
    return {"data": {"values": [{}]}, "mark": mark, "encoding": encoding}


def dot(size: int = 45, **style: Any) -> Spec:
    return {"type": "point", "filled": True, "opacity": 1, "size": size} | style


def dashed(**style: Any) -> Spec:
    return {"type": "rule", "strokeDash": [4, 3]} | style


def number(field: str, title: str, ends: Sequence[float], scale: str = "linear") -> Spec:
    """An axis of numbers, from `ends[0]` to `ends[1]`."""
    low, high = float(ends[0]), float(ends[1])
    size = max(abs(low), abs(high))
    linear = {} if scale == "log" else {"zero": False}
    axis: Spec = {"tickCount": 5, "labelOverlap": True, "labelSeparation": 6}
    if size >= 1e15 or (low if scale == "log" else size) < 1e-4:  # as `figure` writes them
        axis |= {"format": "~e", "labelExpr": "datum.value ? replace(datum.label, '+', '') : '0'"}
    elif scale == "log":
        axis["format"] = ",~r"
    elif may_be_years(low, high):
        axis["format"] = "~f"
    return {
        "field": field,
        "type": "quantitative",
        "title": title,
        "scale": {"type": scale, "domain": [low, high], "nice": False} | linear,
        "axis": axis,
    }


def share(field: str, title: str) -> Spec:
    """An axis from 0% to 100%."""
    axis = number(field, title, (0, 1))
    axis["axis"]["format"] = "%"
    return axis


def category(field: str, title: str | None, names: Sequence[str], across: bool = False) -> Spec:
    """An axis of names in the given order; `across` when it runs along the bottom."""
    axis: Spec = {
        "labelLimit": 130 if across else 180,
        "grid": False,
        "ticks": across,
        "domain": across,
        "labelPadding": 5,
    }
    if across:
        words = any(any(letter.isalpha() and letter != "e" for letter in name) for name in names)
        crowded = words and len(names) * (max(map(len, names)) + 1) > 42
        axis |= {
            "labelAngle": -40 if crowded else 0,
            "labelOverlap": not crowded or len(names) > 18,
            "labelSeparation": 6,
        }
    scale = {"type": "band", "domain": list(names), "paddingInner": 0, "paddingOuter": 0}
    # Without it, JupyterLab's Vega-Lite 5 joins a line's points alphabetically: 1, 10, 2.
    as_given = {"type": "ordinal", "sort": None}
    return {"field": field, "title": title, "scale": scale, "axis": axis} | as_given


def also(axis: Spec, field: str) -> Spec:
    """Another field on the same axis."""
    return axis | {"field": field}


def at(value: Any, axis: Spec) -> Spec:
    """A constant on the same axis."""
    shared = {key: part for key, part in axis.items() if key not in ("field", "sort")}
    return shared | {"datum": value}


def interval(y: Spec) -> dict[str, Any]:
    """The encoding of a band or a whisker, from the field `lower` to `upper`."""
    return {"y": also(y, "lower"), "y2": {"field": "upper"}}


def diagonal(x: Spec, y: Spec) -> Spec:
    return once(dashed(opacity=0.6), x=at(0, x), y=at(0, y), x2={"datum": 1}, y2={"datum": 1})


def legend(colours: Mapping[str, str], field: str = "series") -> Spec:
    """Colour by `field`, with a key that fits a phone."""
    room = 40 // (max(map(len, colours)) + 4)
    fits = sum(len(name) + 4 for name in colours) <= 46
    key = {"symbolType": "circle", "symbolSize": 90, "symbolStrokeWidth": 0}
    return {
        "field": field,
        "type": "nominal",
        "title": None,
        "scale": {"domain": list(colours), "range": list(colours.values())},
        "legend": key | {"columns": len(colours) if fits else max(1, room)},
    }


def label(text: Any, most: int = 30) -> str:
    """A user's text on one short line. Control characters would make the picture invalid XML."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return line if len(line) <= most else f"{line[: most // 2]}…{line[1 - (most + 1) // 2 :]}"


def labels(texts: Iterable[Any], most: int = 22) -> list[str]:
    """`label` for each, numbered where shortening made two alike."""
    short = [label(text, most) for text in texts]
    short = [f"{text} " if _INHERITED.fullmatch(text) else text for text in short]
    seen = Counter(short)
    return [f"{i + 1}: {text}" if seen[text] > 1 else text for i, text in enumerate(short)]


def round_step(size: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is no more than `size`."""
    unit = 10.0 ** math.floor(math.log10(size))
    return unit * max(m for m in (1, 2, 5) if m == 1 or m * unit <= size)


def round_ends(values: Any, margin: float = 0.0) -> tuple[float, float]:
    """Round numbers that enclose `values`, so that no axis ends at a value of the data."""
    finite = np.asarray(values, dtype=float)
    finite = finite[np.isfinite(finite)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    if high - low <= 1e-12 * abs(high):
        low, high = (low - abs(low) / 2, high + abs(high) / 2) if high else (0.0, 1.0)
    pad, step = margin * (high - low), round_step((high - low) / 8)
    start = max(low - pad, 0.0) if low == 0 else low - pad
    first, last = math.floor(start / step), math.ceil((high + pad) / step)
    return float(f"{first * step:.13g}"), float(f"{last * step:.13g}")


def error_ends(values: Any, top: float) -> tuple[float, float]:
    """From zero, unless that would flatten the differences."""
    least = float(np.nanmin(np.asarray(values, dtype=float)))
    return round_ends([least - 0.15 * (top - least), top]) if least > top / 2 else (0.0, top)


def ceiling(values: Any, limit: float) -> float:
    """The top of an axis from zero that leaves out the `values` above `limit`."""
    numbers = np.asarray(values, dtype=float)
    kept = numbers[numbers <= limit]
    return round_ends([0, kept.max() if kept.size and kept.max() > 0 else limit], 0.04)[1]


def off_scale(where: Mapping[str, Any], direction: str = "up", **encoding: Spec) -> Spec:
    """A triangle at the axis's end, for the rows whose field `off` is true."""
    return layer(dot(70, shape=f"triangle-{direction}"), {**where, "off": True}, **encoding)


def off_scale_note(table: pd.DataFrame) -> str:
    """For the end of a caption."""
    note = say("Triangles mark values beyond the scale.")
    return f" {note}" if table["off"].eq(True).any() else ""


def plain(values: Any) -> Any:
    """Python's own values, with None for a number that JSON lacks."""
    array = np.asarray(values)
    if array.dtype.kind == "f" and not (finite := np.isfinite(array)).all():
        array = np.where(finite, array.astype(object), None)  # type: ignore[call-overload]
    return array.tolist()


def rows(**columns: Any) -> Rows:
    """Records from columns of one length; a single value serves every row."""
    lists = [plain(column) for column in np.broadcast_arrays(*map(np.atleast_1d, columns.values()))]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def drawn(name: str, mark: Spec, values: Rows | None, **encoding: Spec) -> Spec:
    """A layer of `values`, or of the figure's table. `name` is its marks' CSS class."""
    own = {} if values is None else {"data": {"values": values}}
    return {"name": name} | own | layer(mark, **encoding)


def line_key(colours: Mapping[str, str]) -> Spec:
    """Colour by `series`, for a chart whose coloured marks are all strokes."""
    colour = legend(colours)
    return colour | {"legend": colour["legend"] | {"symbolType": "stroke", "symbolStrokeWidth": 3}}


def dash_key(solid: str, broken: str) -> Spec:
    """Solid or dashed by the field `line`, with a key under the chart."""
    scale = {"domain": [solid, broken], "range": [[1, 0], [5, 4]]}
    key = {"symbolType": "stroke", "symbolSize": 500, "symbolStrokeColor": MUTED}
    legend = key | {"orient": "bottom"}
    return {"field": "line", "type": "nominal", "title": None, "scale": scale, "legend": legend}


def on_screen(values: np.ndarray, ends: Sequence[float]) -> np.ndarray:
    """Values as short as an axis allows: finer than its pixels, and never past its ends."""
    low, high = ends
    decimals = 3 - int(np.floor(np.log10(high - low)))
    return np.asarray(np.clip(values, low, high).round(decimals))


def edge_shapes(values: np.ndarray, ends: Sequence[float]) -> np.ndarray:
    """For the field `shape`: a triangle for each value that is drawn at an end of the scale."""
    return np.select(
        [values < ends[0], values > ends[1]], ["triangle-down", "triangle-up"], "circle"
    )


def evenly(count: int, most: int) -> np.ndarray:
    """At most `most` of the places 0 to `count` - 1, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
