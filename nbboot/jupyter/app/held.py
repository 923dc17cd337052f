"""Tables that neither a path nor a variable leads to, kept for the line that repeats their run."""

import io

import joblib
import pandas as pd

from nbboot.errors import InputError
from nbboot.options.call import Expression

# By a digest of the content, so that a line which outlives its kernel never finds another table.
_FRAMES: dict[str, pd.DataFrame] = {}
_FILES: dict[tuple[str, str], bytes] = {}
_DIGEST_LENGTH = 10


def table(digest: str) -> pd.DataFrame:
    """A table that was given to the app."""
    if digest not in _FRAMES:
        raise InputError(
            f"This kernel's app was never given the table {digest!r}. Run the app's cell again, "
            "or put your table in the place of this call."
        )
    return _FRAMES[digest].copy()


def upload(name: str, digest: str) -> io.BytesIO:
    """A file that was uploaded to the app."""
    if (name, digest) not in _FILES:
        raise InputError(
            f"This kernel's app has not run on that upload of {name!r}. Put the file's path in the "
            "place of this call."
        )
    return as_file(name, _FILES[name, digest])


def as_file(name: str, content: bytes) -> io.BytesIO:
    file = io.BytesIO(content)
    file.name = name
    return file


def keep_table(frame: pd.DataFrame) -> Expression:
    digest = joblib.hash(frame)[:_DIGEST_LENGTH]
    _FRAMES[digest] = frame
    return Expression(table, f"{__name__}.table")(digest)


def keep_upload(name: str, content: bytes) -> Expression:
    digest = joblib.hash(content)[:_DIGEST_LENGTH]
    _FILES[name, digest] = content
    return Expression(upload, f"{__name__}.upload")(name, digest)
