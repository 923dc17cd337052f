"""One chart of an explorer: an ordinary Vega-Lite spec, with a title and a note in words."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nbboot.charts import marks, theme
from nbboot.charts.figure import Figure, Spec

Rows = list[dict[str, Any]]
HEIGHT = 240
STATIC_WIDTH = 440
SHAPE = {"field": "shape", "type": "nominal", "scale": None}
# For a row that holds a whole line, as lists.
UNROLL = [{"flatten": ["x", "y"]}]


@dataclass(frozen=True, eq=False)
class Panel:
    """`layers` hold their own data, or else draw `shared`."""

    title: str
    note: str
    layers: Sequence[Spec]
    height: int = HEIGHT
    shared: Rows | None = None

    @classmethod
    def of(cls, figure: Figure, *extra: Spec) -> Self:
        """One of the report's figures, with `extra` layers on top."""
        spec = figure.spec
        layers = [*spec["layer"], *extra]
        title = spec["title"]["text"]
        return cls(title, figure.caption, layers, spec["height"], spec["data"]["values"])

    def still(self) -> Spec:
        """The spec with everything in it, for a picture."""
        note = textwrap.wrap(marks.label(self.note, 400), 80)
        title = {"text": self.title, "subtitle": note, "subtitleFontSize": 11, "frame": "bounds"}
        return {
            "title": title,
            "data": {"values": self.shared or []},
            "layer": list(self.layers),
            "width": STATIC_WIDTH,
            "height": min(self.height, HEIGHT),
        }

    def parted(self) -> tuple[str, str]:
        """As JSON: the spec that a view is built from once, and what is fed to it afterwards.

        Data, the ends of numeric axes and the words are fed, so they can change without a rebuild.
        """
        data, params = {"shared": self.shared or []}, {}
        layers = []
        for place, layer in enumerate(self.layers):
            encoding = dict(layer["encoding"])
            for channel in {"x", "y"} & set(encoding):
                if encoding[channel].get("type") == "quantitative" and "scale" in encoding[channel]:
                    scale = encoding[channel]["scale"]
                    params[f"{channel}_ends"] = scale["domain"]
                    fed = scale | {"domain": {"expr": f"{channel}_ends"}}
                    encoding[channel] = encoding[channel] | {"scale": fed}
            layers.append(layer | {"encoding": encoding})
            if "data" in layer:
                data[f"rows_{place}"] = layer["data"]["values"]
                layers[-1]["data"] = {"name": f"rows_{place}"}
            if layer.get("transform") == UNROLL:
                del layers[-1]["transform"]  # the browser does it, and can then move marks in place
        spec = {"data": {"name": "shared"}, "layer": layers, "height": self.height}
        feed = {"title": self.title, "note": self.note, "data": data, "params": params}
        return _compact(spec), _compact(feed)


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def side_by_side(panels: Sequence[Panel]) -> Spec:
    """A whole chart of the panels, two to a row."""
    own = dict.fromkeys(("color", "opacity", "shape", "strokeDash"), "independent")
    return {
        "concat": [panel.still() for panel in panels],
        "columns": 2,
        "spacing": 28,
        "resolve": {"scale": own},
        "config": theme.config() | {"aria": False},
    }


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
    """A layer of `values`, or of the shared rows. `name` is the class of its marks in the page."""
    own = {} if values is None else {"data": {"values": values}}
    return {"name": name} | own | marks.layer(mark, **encoding)


def line_key(colours: Mapping[str, str]) -> Spec:
    """Colour by `series`, for a chart whose coloured marks are all strokes."""
    colour = marks.legend(colours)
    return colour | {"legend": colour["legend"] | {"symbolType": "stroke", "symbolStrokeWidth": 3}}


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
