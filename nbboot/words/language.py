"""The language in which messages are written now: a gettext catalogue and a Babel locale."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path
from typing import Any, NamedTuple

from babel import Locale

from nbboot.errors import InputError, suggest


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
FOLDER = Path(__file__).with_name("locale")
LANGUAGES = ("en", *sorted(path.stem for path in FOLDER.glob("*.po")))
_chosen: ContextVar[Language | None] = ContextVar("language", default=None)
chosen = _chosen.get
_read = cache(Language.read)


def current() -> Language:
    return chosen() or ENGLISH


def named(code: str) -> Language:
    if not isinstance(code, str) or code not in LANGUAGES:
        raise InputError(f"language={code!r} is not known. {suggest(code, LANGUAGES)}")
    return ENGLISH if code == "en" else _read(FOLDER / f"{code}.po")


@contextmanager
def speaking(language: Language | str | None) -> Iterator[None]:
    """None leaves the language as it is."""
    if language is not None and not isinstance(language, Language):
        language = named(language)
    token = _chosen.set(language or chosen())
    try:
        yield
    finally:
        _chosen.reset(token)


def in_this_language(act: Callable[..., Any]) -> Callable[..., Any]:
    """For a widget's callback, which runs long after the call that chose the language."""
    return speaking(chosen())(act)


def gettext(message: str) -> str:
    return current().catalogue.gettext(message)


def N_(message: str) -> str:
    """Put a message in the catalogue, for a table whose entries are translated when used."""
    return message
