"""Vega as one script. Building it takes seconds, so the user's cache folder keeps a copy."""

import hashlib
import os
import stat
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs
import vl_convert

from nbboot.errors import InputError
from nbboot.results.files import OWNER, replacing

_ENTRY = "globalThis.nbbootVega = vegaEmbed;"


@cache
def vega_script() -> str:
    """It defines `nbbootVega`, which is vega-embed, and ends with a finished statement."""
    name = f"vega-{version('vl-convert-python')}.js"
    try:
        file = platformdirs.user_cache_path("nbboot", appauthor=False) / name
    except RuntimeError:  # the user has no home folder, as in some containers
        return _built()
    if script := _kept(file):
        return script
    script = _built()
    with suppress(OSError, InputError):  # with no place for a copy, each process builds its own
        file.parent.mkdir(stat.S_IRWXU, parents=True, exist_ok=True)
        if not file.is_symlink():
            with replacing(file, OWNER) as draft:
                draft.write_bytes(_seal(script.encode()) + script.encode())
    return script


def _built() -> str:
    return f"{vl_convert.javascript_bundle(_ENTRY)};\n"


def _kept(file: Path) -> str | None:
    """Every reader of a page runs it, so it must be whole, and nobody else's to change."""
    with suppress(OSError), file.open("rb") as opened:
        found = os.fstat(opened.fileno())
        is_shared = found.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        if os.name == "posix" and (is_shared or found.st_uid != os.geteuid()):
            return None
        seal, script = opened.readline(), opened.read()
        if seal == _seal(script):
            return script.decode()
    return None


def _seal(script: bytes) -> bytes:
    return f"// {hashlib.sha256(_ENTRY.encode() + script).hexdigest()}\n".encode()
