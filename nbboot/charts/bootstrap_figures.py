"""A bootstrap's charts as figures: one for each component, sized like the others."""

from typing import Any

import altair as alt
import pandas as pd
import xarray as xr

from nbboot.charts import bootstrap, marks
from nbboot.charts.figure import Figure
from nbboot.results.bootstrap_intervals import components
from nbboot.topics.integrity import check_whole


def kinds(ds: xr.Dataset) -> list[str]:
    check_whole(ds)
    return ["distribution", *["populations"] * ("side_share" in ds)]


def figures(ds: xr.Dataset, kind: str) -> list[Figure]:
    draw = bootstrap.distribution if kind == "distribution" else bootstrap.populations
    # The user's theme and data transformer are for their own charts; these must hold their data.
    with alt.theme.enable("none"), alt.data_transformers.enable("default"):
        specs = [
            draw(part).to_dict(validate=False) for part in components(ds)[: bootstrap.MAX_PANELS]
        ]
    return [_figure(spec) for spec in specs]


def _figure(spec: dict[str, Any]) -> Figure:
    """The subtitle becomes the caption, which can wrap on a phone."""
    title, subtitle = spec["title"]["text"], spec["title"]["subtitle"]
    caption = subtitle if isinstance(subtitle, str) else " ".join(subtitle)
    layers = [
        _printable(layer | {"data": {"values": spec["datasets"][layer["data"]["name"]]}})
        for layer in spec["layer"]
    ]
    table = pd.DataFrame(layers[0]["data"]["values"])
    fitted = marks.chart(table, title, layers, spec["height"])
    name = spec["layer"][0]["encoding"]["x"]["title"]
    return Figure(table, fitted, alt=f"{name}. {title}. {caption}", caption=caption)


def _printable(layer: dict[str, Any]) -> dict[str, Any]:
    x = layer["encoding"].get("x", {})
    if "title" not in x:
        return layer
    return layer | {
        "encoding": layer["encoding"] | {"x": x | {"title": marks.label(x["title"], 48)}}
    }
