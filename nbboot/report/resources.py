"""Find the notebooks and templates that ship with the package."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parents[1]


def resource(folder: Literal["notebooks", "templates"]) -> Path:
    """A wheel holds the folder inside the package; an editable install has it alongside."""
    installed = _PACKAGE / folder
    return installed if installed.is_dir() else _PACKAGE.parent / folder
