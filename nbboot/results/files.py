"""Write a file so that a kill or a full disk leaves the earlier one whole."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nbboot.errors import InputError


def check_destination(path: str | os.PathLike[str], argument: str = "path") -> Path:
    """`path` with `~` expanded, once it is clear that a file can be written there."""
    final, shown = Path(path).expanduser(), f"{argument}={str(path)!r}"
    if final.exists() and not final.is_file():
        raise InputError(f"{shown} is a folder or a device. Give the name of a file.")
    folder = final.resolve().parent
    if not folder.is_dir():
        raise InputError(f"{shown} is in a folder that does not exist. Create {str(folder)!r}.")
    if not os.access(folder, os.W_OK) or (final.exists() and not os.access(final, os.W_OK)):
        raise InputError(f"{shown} is read-only. Give a place that you can write to.")
    return final


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path beside `path` to write to; it takes `path`'s place if the block succeeds."""
    final = check_destination(path).resolve()
    draft = final.with_name(f".nbboot-{uuid.uuid4().hex[:12]}{final.suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if final.exists():
            shutil.copymode(final, draft)
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)
