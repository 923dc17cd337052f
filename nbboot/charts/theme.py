"""One look for every chart, in reports and widgets. It sets nothing global in altair.

Colours follow Okabe and Ito's palette for colour-blind readers, and each stands out on both
backgrounds. A mark that is given no colour is drawn in the theme's ink.
"""

from typing import Any

import numpy as np
from babel import numbers

from nbboot.words.language import ENGLISH, N_, current

BIAS = "#d55e00"
VARIANCE = "#1f83c0"
NOISE = "#999999"
TRUTH = "#009e73"
ACCENT = "#8a6fd1"  # the model's own figures: its fit, its held-out error, the choice
MUTED = "#8a8f98"  # what they are compared with: rows, baselines, training error
WARNING = "#d99400"  # extrapolation, and estimates known to mislead
INK = "currentColor"  # that of either theme

POPULATION_COLOURS = {
    "known": TRUTH,
    "nonparametric": "#e69f00",
    "parametric": "#56b4e9",
    "smoothed": "#cc79a7",
    "model": ACCENT,
}
POPULATION_LABELS = {
    "known": N_("Known truth"),
    "nonparametric": N_("Nonparametric"),
    "parametric": N_("Parametric"),
    "smoothed": N_("Smoothed"),
    "model": N_("Model-based"),
}
SERIES = [ACCENT, "#e69f00", TRUTH, "#56b4e9", "#cc79a7", BIAS, VARIANCE, NOISE]
_RAMP = ("#56b4e9", VARIANCE, ACCENT, "#cc79a7", BIAS)
FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"

# JupyterLab's name for each colour of the light theme that must change on a dark page.
_PAGE_COLOURS = {
    "#ffffff": "--jp-layout-color0",
    "#1f2328": "--jp-ui-font-color1",
    "#545b64": "--jp-ui-font-color2",
    "#e9ebee": "--jp-border-color3",
}

Bundle = tuple[dict[str, Any], dict[str, Any]]


def in_order(count: int) -> list[str]:
    """Colours for things that have an order, from blue for the lowest to orange."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in _RAMP])
    places, known = np.linspace(0, 1, count), np.linspace(0, 1, len(stops))
    shades = np.column_stack([np.interp(places, known, channel) for channel in stops.T])
    return ["#" + bytes(shade.round().astype(np.uint8)).hex() for shade in shades]


def ink(dark: bool = False) -> str:
    return "#e6e8eb" if dark else "#1f2328"


def config(dark: bool = False) -> dict[str, Any]:
    """The Vega-Lite `config` for a light or a dark page."""
    text = ink(dark)
    soft, grid = ("#b4b9c0", "#33373d") if dark else ("#545b64", "#e9ebee")
    guide = {
        "labelColor": soft,
        "labelFontSize": 12,
        "titleColor": text,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    }
    return {
        "background": "#111111" if dark else "#ffffff",
        "font": FONT,
        "aria": False,  # Vega-Lite pastes titles unescaped into the expressions behind its labels
        "view": {"stroke": None},
        "mark": {"color": text},
        "rule": {"color": text},
        "text": {"color": text, "fontSize": 12},
        "title": {"color": text, "subtitleColor": soft, "fontSize": 13, "anchor": "start"},
        "axis": guide | {"gridColor": grid, "domainColor": MUTED, "tickColor": MUTED},
        "header": guide,
        "legend": guide | {"orient": "top", "symbolOpacity": 1, "offset": 8},
        "range": {"category": SERIES},
    } | in_locale()


def in_locale() -> dict[str, Any]:
    """The part of a `config` by which Vega writes numbers as the text does. Its own is English."""
    if (locale := current().locale) == ENGLISH.locale:
        return {}
    number = {
        "decimal": numbers.get_decimal_symbol(locale),
        "thousands": numbers.get_group_symbol(locale),
        "grouping": [3],
        "currency": ["", ""],
        "percent": numbers.format_percent(0, locale=locale).replace("0", ""),
    }
    return {"locale": {"number": number}}


def in_page_colours(bundle: Bundle) -> Bundle:
    """A notebook output whose live chart follows JupyterLab's theme. Its picture stays light."""
    data, metadata = bundle
    live = {
        kind: _following(spec)
        for kind, spec in data.items()
        if kind.startswith("application/vnd.vegalite.")
    }
    return data | live, metadata


def _following(spec: dict[str, Any]) -> dict[str, Any]:
    about = spec.get("usermeta", {})
    options = about.get("embedOptions", {}) | {"renderer": "svg"}  # a canvas knows no CSS variables
    usermeta = about | {"embedOptions": options}
    return spec | {"config": _as_variables(spec["config"]), "usermeta": usermeta}


def _as_variables(setting: Any) -> Any:
    if isinstance(setting, dict):
        return {name: _as_variables(value) for name, value in setting.items()}
    is_themed = isinstance(setting, str) and setting in _PAGE_COLOURS
    return f"var({_PAGE_COLOURS[setting]}, {setting})" if is_themed else setting
