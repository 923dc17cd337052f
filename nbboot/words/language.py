"""The language in which messages are written now: a gettext catalogue and a Babel locale."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from gettext import GNUTranslations, NullTranslations
from pathlib import Path
from typing import NamedTuple

from babel import Locale


class Language(NamedTuple):
    locale: Locale
    catalogue: NullTranslations

    @classmethod
    def read(cls, path: Path) -> "Language":
        """From a `.po` file, whose header names the locale."""
        from babel.messages import mofile, pofile

        messages, compiled = pofile.read_po(io.BytesIO(path.read_bytes())), io.BytesIO()
        mofile.write_mo(compiled, messages)
        return cls(Locale.parse(messages.locale), GNUTranslations(io.BytesIO(compiled.getvalue())))


ENGLISH = Language(Locale("en", "GB"), NullTranslations())
_current = ContextVar("language", default=ENGLISH)
current = _current.get


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    token = _current.set(language)
    try:
        yield
    finally:
        _current.reset(token)


def gettext(message: str) -> str:
    return current().catalogue.gettext(message)


def N_(message: str) -> str:
    """Put a message in the catalogue, for a table whose entries are translated when used."""
    return message
