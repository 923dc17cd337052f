"""What every widget with a script shares: a line to the kernel that loses no message."""

from pathlib import Path

import ipywidgets as widgets
import traitlets
from anywidget import AnyWidget

# A script fetches each model that it needs by name, since Colab loads no other.
_FOLLOW = """const follow = (model, trait) =>
  model.widget_manager.get_model(model.get(trait).replace("IPY_MODEL_", ""));"""


def asset(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")


def script(name: str) -> str:
    """A script of this folder, with `follow(model, trait)` to get the model that a trait names."""
    return f"{_FOLLOW}\n{asset(name)}"


class Scripted(AnyWidget):
    """Its own state is fixed. Whatever changes, and every message, goes through `line`.

    anywidget gives a model 2 s to start, and drops all that is sent to one that took longer, as
    happens when a slow machine reloads the page. A plain widget model has no such limit.
    """

    line = traitlets.Instance(widgets.Widget).tag(sync=True, **widgets.widget_serialization)
