"""A widget that builds a panel's Vega view once, and from then on only feeds it."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import traitlets
import vl_convert
from anywidget import AnyWidget

from nbboot.charts import theme
from nbboot.jupyter.frontend import is_watched
from nbboot.jupyter.panel import Panel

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
    _esm = (_HERE / "canvas.js").read_text(encoding="utf-8")

    # JSON text, since ipywidgets walks every list of a state in Python before it sends it.
    spec = traitlets.Unicode().tag(sync=True)
    feed = traitlets.Unicode().tag(sync=True)
    clickable = traitlets.Bool(False).tag(sync=True)

    def __init__(self, panel: Panel) -> None:
        share_library()
        spec, feed = panel.parted()
        super().__init__(spec=spec, feed=feed, _dom_classes=["nbboot-canvas"])
        self.panel = panel

    def show(self, panel: Panel) -> None:
        self.panel = panel
        with self.hold_sync():
            self.spec, self.feed = panel.parted()

    def on_click(self, act: Callable[[Any], None]) -> None:
        """`act` gets the value on the horizontal axis: a number, or a category's name."""
        self.clickable = True
        self.on_msg(lambda _, content, __: act(content["x"]))
