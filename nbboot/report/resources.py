"""The notebooks and templates that ship with the package."""

from functools import cache
from pathlib import Path
from typing import Literal

import jinja2

from nbboot.words.language import current
from nbboot.words.messages import say, say_n

_PACKAGE = Path(__file__).resolve().parents[1]


def resource(folder: Literal["notebooks", "templates"]) -> Path:
    """A wheel holds the folder inside the package; an editable install has it alongside."""
    installed = _PACKAGE / folder
    return installed if installed.is_dir() else _PACKAGE.parent / folder


@cache
def templates() -> jinja2.Environment:
    """In a template, `gettext` is `say`. What it gives is plain text, escaped like any other."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resource("templates")),
        extensions=["jinja2.ext.i18n"],
        autoescape=jinja2.select_autoescape(["html.j2"]),
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.install_gettext_callables(say, say_n)  # type: ignore[attr-defined]
    environment.globals["lang"] = lambda: current().locale.language
    return environment
