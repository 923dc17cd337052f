"""Which columns a user's own model picks for itself, and so must get as they are."""

import inspect
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import pandas as pd

from nbboot.models.user.parts import (
    is_network,
    is_own_clone,
    is_standard,
    library,
    options_of,
    parts,
)

# Stands for a choice by position, or by code whose source is not at hand.
_ANY = object()
_LIBRARIES = ("imblearn", "catboost")
_BY_POSITION = re.compile(
    r"iloc|select_dtypes|\[\s*(:|\.\.\.)\s*,|(\.T|columns)\[|take\(|split\(|delete\("
)
_BY_COLUMN = re.compile(r"(cat|categorical|text)_feature|feature_types|monoton|interaction_c")


def picked_by(estimator: Any) -> Callable[[Hashable], bool]:
    picks = [pick for part in parts(estimator) for pick in _of_part(part)]
    names = {pick for pick in picks if isinstance(pick, str)}
    is_all = not all(isinstance(pick, str) for pick in picks)
    return lambda name: is_all or name in names


def _of_part(part: Any) -> Iterator[Any]:
    options = options_of(part)
    if is_network(part) or is_own_clone(part):  # its number of inputs is fixed
        yield _ANY
        return
    code = [options.get("func")]
    if not (is_standard(part) or library(part) in _LIBRARIES):
        own = (kind for kind in type(part).__mro__ if not kind.__module__.startswith("sklearn."))
        code += [member for kind in own for member in vars(kind).values()]
        yield from _of_text(repr(options))
    for function in filter(inspect.isfunction, code):
        try:
            yield from _of_text(inspect.getsource(function))
        except OSError:
            yield _ANY
    choices = [step[-1] for step in options.get("transformers", ())] if is_standard(part) else []
    # A choice by type would lose a column whose type was changed, unless it takes categories.
    by_type = [choice for choice in choices if getattr(choice, "pattern", _ANY) is None]
    labels = pd.DataFrame({"labels": pd.Categorical([0])})
    if by_type and not any(choice(labels) for choice in by_type):
        yield _ANY
    choices += [value for name, value in options.items() if _BY_COLUMN.match(name)]
    for choice in choices:
        if isinstance(choice, str):
            yield choice
        elif isinstance(choice, Iterable):
            yield from choice
        elif choice is not None and getattr(choice, "pattern", _ANY) is not None:
            yield _ANY  # unlike a selector that goes by type alone


def _of_text(code: str) -> Iterator[Any]:
    """Any quoted text may name a column, as may each word of a formula."""
    if _BY_POSITION.search(code):
        yield _ANY
    for _, text in re.findall(r"""(['"])(.*?)\1""", code):
        yield from (text, *re.findall(r"\w+", text))
