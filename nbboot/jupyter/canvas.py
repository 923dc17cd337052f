"""A widget that builds each panel's Vega view once, and from then on only feeds it."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import traitlets
import vl_convert
from anywidget import AnyWidget

from nbboot.charts import theme
from nbboot.charts.panel import Panel
from nbboot.jupyter.frontend import is_watched

_HERE = Path(__file__).parent
_ANNOUNCE = "globalThis.nbbootVega = vegaEmbed; dispatchEvent(new Event('nbboot-vega'));"


class _Library(AnyWidget):
    """Vega, as a widget that is never shown.

    A kernel sends it once, and JupyterLab fetches it again by itself when the page is reloaded.
    """

    opened: "_Library | None" = None

    _esm = traitlets.Unicode().tag(sync=True)
    _css = (_HERE / "style.css").read_text(encoding="utf-8")

    @classmethod
    def share(cls) -> None:
        if is_watched() and (cls.opened is None or cls.opened.comm is None):
            cls.opened = cls(_esm=_vega())


@cache
def _vega() -> str:
    themes = json.dumps({"light": theme.config(), "dark": theme.config(dark=True)})
    bundle = vl_convert.javascript_bundle(f"globalThis.nbbootThemes = {themes}; {_ANNOUNCE}")
    return f"{bundle}\nexport default {{}};"


def share_library() -> None:
    """Send Vega and the style sheet, unless this kernel already has."""
    _Library.share()


class Canvas(AnyWidget):
    """A grid of panels. One message moves them all, so the browser paints once."""

    _esm = (_HERE / "canvas.js").read_text(encoding="utf-8")

    # JSON text for each panel, since ipywidgets walks every list of a state before it sends it.
    specs = traitlets.List(traitlets.Unicode()).tag(sync=True)
    feeds = traitlets.List(traitlets.Unicode()).tag(sync=True)
    clickable = traitlets.List(traitlets.Int()).tag(sync=True)

    def __init__(self, panels: Sequence[Panel]) -> None:
        share_library()
        self.panels = list(panels)
        specs, feeds = zip(*(panel.parted() for panel in panels), strict=True)
        super().__init__(specs=list(specs), feeds=list(feeds), _dom_classes=["nbboot-panels"])

    def show(self, panels: Mapping[int, Panel]) -> None:
        """Replace the panels at these places."""
        specs, feeds = list(self.specs), list(self.feeds)
        for place, panel in panels.items():
            self.panels[place] = panel
            specs[place], feeds[place] = panel.parted()
        with self.hold_sync():
            self.specs, self.feeds = specs, feeds

    def on_click(self, place: int, act: Callable[[Any], None]) -> None:
        """`act` gets the value on a panel's horizontal axis: a number, or a category's name."""

        def clicked(_: Any, content: dict[str, Any], __: Any) -> None:
            if content["place"] == place:
                act(content["x"])

        self.clickable = [*self.clickable, place]
        self.on_msg(clicked)
