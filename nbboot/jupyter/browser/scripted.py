"""Widgets with a script: a line to the kernel that loses nothing, a lifeline and an upload."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import traitlets
from anywidget import AnyWidget

from nbboot.checks import limits
from nbboot.errors import InputError
from nbboot.words.messages import say

_FILES = ".csv,.tsv,.txt,.xlsx,.xlsm,.xls,.xlsb,.ods,.sav,.zsav,.dta,.sas7bdat,.xpt,.parquet"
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


class Lifeline(Scripted):
    """Every board has one, so it also brings the style sheet."""

    _esm = script("lifeline.js")
    _css = asset("style.css")

    gone = traitlets.Unicode().tag(sync=True)
    silent = traitlets.Unicode().tag(sync=True)

    def __init__(self) -> None:
        gone = say("The kernel has stopped or restarted. Run the cells again, down to this one.")
        silent = say(
            "The kernel is not answering. If it is busy, this will catch up. If it has stopped or "
            "restarted, run the cells again, down to this one."
        )
        super().__init__(
            line=widgets.Widget(), gone=gone, silent=silent, _dom_classes=["nbboot-lifeline"]
        )
        self.line.on_msg(lambda line, *_: line.send({}))


class Upload(Scripted):
    """As with `ipywidgets.FileUpload`, `value` lists the file, with its `name` and `content`."""

    _esm = script("upload.js")

    description = traitlets.Unicode().tag(sync=True)
    accept = traitlets.Unicode(_FILES).tag(sync=True)
    value = traitlets.List(traitlets.Dict())

    def __init__(self, description: str, refused: Callable[[InputError], None]) -> None:
        classes = ["jupyter-widgets", "nbboot-upload"]
        super().__init__(line=widgets.Widget(), description=description, _dom_classes=classes)
        self._refused = refused
        self._transfer, self._content = None, bytearray()
        self.line.on_msg(self._receive)

    def _receive(self, _: Any, piece: dict[str, Any], buffers: list[Any]) -> None:
        """Each piece is answered, and only then does the browser send the next."""
        if piece["start"] == 0:
            self._transfer, self._content = piece["transfer"], bytearray()
        fits = piece["size"] <= limits.MAX_FILE_BYTES
        is_next = piece["transfer"] == self._transfer and piece["start"] == len(self._content)
        wanted = fits and is_next
        if wanted:
            self._content += b"".join(buffers)
        is_whole = wanted and len(self._content) >= piece["size"]
        self.line.send({"transfer": piece["transfer"], "more": wanted and not is_whole})
        if not fits:
            self._refused(_too_large(piece["name"]))
        elif is_whole:
            content, self._content = bytes(self._content), bytearray()
            self.value = []  # the same file again is still news
            self.value = [{"name": piece["name"], "content": content}]


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name!r} is over {limits.MAX_FILE_BYTES / 1e6:,.0f} MB, which is the limit. "
        "Give fewer rows or columns."
    )
