"""Which columns a user's own model picks for itself, and so must get as they are."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from inspect import isfunction
from typing import Any

from nbboot.models.family import Family
from nbboot.models.specs import is_fixed_by_spec
from nbboot.models.user.adapter import Single
from nbboot.models.user.candidates import Candidates
from nbboot.models.user.parts import is_own_clone, is_standard, library, options_of, parts

# Stands for a choice by position, or by code that cannot be seen into.
_ANY = object()
_BY_COLUMN = re.compile(r"(cat|categorical|text)_feature|feature_types|monoton|interaction_c")


def picked_columns(families: Iterable[Family]) -> Callable[[Hashable], bool]:
    picks = [pick for family in families for pick in _of_family(family)]
    names = {pick for pick in picks if isinstance(pick, str)}
    is_all = not all(isinstance(pick, str) for pick in picks)
    return lambda name: is_all or name in names


def _of_family(family: Family) -> Iterator[Any]:
    if isinstance(family, Candidates):
        for member in family.members.values():
            yield from _of_family(member)
    elif isinstance(family, Single):
        for part in parts(family.maker.checked()):
            yield from _of_part(part)
    elif not is_fixed_by_spec(family):
        yield _ANY


def _of_part(part: Any) -> Iterator[Any]:
    options = options_of(part)
    is_known = is_standard(part) or library(part) in ("imblearn", "catboost")
    if not is_known or is_own_clone(part) or isfunction(options.get("func")):
        yield _ANY
        return
    choices = [step[-1] for step in options.get("transformers", ())]
    choices += [value for name, value in options.items() if _BY_COLUMN.match(name)]
    for choice in choices:
        if isinstance(choice, str):
            yield choice
        elif isinstance(choice, Iterable):
            yield from choice
        elif choice is not None and getattr(choice, "pattern", _ANY) is not None:
            yield _ANY  # unlike a selector that goes by type alone
