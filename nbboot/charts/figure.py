"""A chart and the words that go with it, for the page, `plot` and the explorer alike."""

import json
import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from nbboot.charts import marks, theme
from nbboot.charts.marks import UNROLL, Rows, Spec

WIDTH, HEIGHT = 480, 220
STILL_WIDTH, STILL_HEIGHT = 440, 240


@dataclass(frozen=True, eq=False)
class Figure:
    """Vega-Lite `layers` over `table`. A layer may hold rows of its own, as a cursor does.

    `caption` says how to read it; `alt` says what it shows to someone who cannot see it.
    `key` is what the caption leaves to an earlier figure's, and needs where it stands alone.
    """

    table: pd.DataFrame
    title: str
    layers: Sequence[Spec]
    height: int = HEIGHT
    _: KW_ONLY
    caption: str
    alt: str = ""
    key: str = ""

    @cached_property
    def rows(self) -> Rows:
        """The table as JSON holds it, if any layer reads it."""
        if all("data" in layer for layer in self.layers):
            return []
        columns = self.table.to_dict("list")  # by column, which is several times quicker
        return [
            _record(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]

    @property
    def plain(self) -> Spec:
        """The chart without a theme, as one of several can be."""
        return {
            "title": {"text": self.title, "frame": "bounds"},
            "data": {"values": self.rows},
            "layer": list(self.layers),
            "width": WIDTH,
            "height": self.height,
        }

    @property
    def spec(self) -> Spec:
        """The chart as a page shows it, with the caption left to the page."""
        fitted = {"type": "fit-x", "contains": "padding"}
        return self.plain | {"autosize": fitted, "config": theme.config()}

    def under(self, *layers: Spec, caption: str = "") -> Self:
        """With more layers on top, which hold their own rows."""
        marked = replace(self, layers=[*self.layers, *layers], caption=caption or self.caption)
        vars(marked)["rows"] = self.rows  # a moving cursor need not convert the table again
        return marked

    def still(self) -> Spec:
        """One chart among several in a picture, with its caption as a subtitle."""
        caption = textwrap.wrap(marks.label(self.caption, 400), 80)
        chart = {key: self.spec[key] for key in ("title", "data", "layer")}
        chart["title"] |= {"subtitle": caption, "subtitleFontSize": 11}
        return chart | {"width": STILL_WIDTH, "height": min(self.height, STILL_HEIGHT)}

    def parted(self) -> tuple[str, str]:
        """As JSON: the spec that a view is built from once, and what is fed to it afterwards.

        Data, the ends of numeric axes and the words are fed, so they can change without a rebuild.
        """
        data, params = {"table": self.rows}, {}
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
        spec = {"data": {"name": "table"}, "layer": layers, "height": self.height}
        spec["config"] = theme.in_locale()
        feed = {"title": self.title, "note": self.caption, "data": data, "params": params}
        return _compact(spec), _compact(feed)


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def side_by_side(figures: Sequence[Figure]) -> Spec:
    """A whole chart of the figures, two to a row."""
    own = dict.fromkeys(("color", "opacity", "shape", "strokeDash"), "independent")
    return {
        "concat": [figure.still() for figure in figures],
        "columns": 2,
        "spacing": 28,
        "resolve": {"scale": own},
        "config": theme.config(),
    }


def _record(cells: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """JSON has no NaN or infinity, and twelve digits are more than any screen shows."""
    return {
        name: float(f"{value:.12g}") if isinstance(value, float) else value
        for name, value in cells
        if not isinstance(value, float) or math.isfinite(value)
    }
