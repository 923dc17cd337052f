"""The language in which a result is shown."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any, TypeVar, cast

from nbboot.results.schema import Results, add_settings, holders, is_result, settings_of
from nbboot.words.language import chosen, named, speaking

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result", bound=Results)


def shown_in(ds: Results, language: str | None = None) -> AbstractContextManager[None]:
    """Speak `language`, or else the one that a caller has chosen, or else the result's own."""
    own = (settings_of(one).get("language") for one in holders(ds) if is_result(one))
    return speaking(language if language is not None else chosen() or next(own, None))


def in_its_language(show: Function) -> Function:
    """For a function that words the result which it gets first."""

    @wraps(show)
    def run(ds: Results, *values: Any, **options: Any) -> Any:
        with shown_in(ds):
            return show(ds, *values, **options)

    return cast(Function, run)


def with_language(ds: Result, language: str | None) -> Result:
    """A shallow copy whose own language this is. None changes nothing."""
    if language is None:
        return ds
    named(language)
    copy = cast(Result, ds.copy(deep=False))
    add_settings(copy, language=language)
    return copy
