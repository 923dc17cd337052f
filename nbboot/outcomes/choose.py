"""The outcomes, by the name that the option `task` gives them."""

from collections.abc import Collection

from nbboot.errors import InputError
from nbboot.outcomes.base import Outcome
from nbboot.outcomes.classes import Classes
from nbboot.outcomes.counts import Counts
from nbboot.outcomes.numbers import Numbers
from nbboot.outcomes.ordered import Ordered
from nbboot.outcomes.survival import Survival

# With `task="auto"`, the first that suits the target is taken.
_KINDS: tuple[type[Outcome], ...] = (Numbers, Classes, Counts, Ordered, Survival)
OUTCOMES = {kind.task: kind for kind in _KINDS}
TASKS = ("auto", *OUTCOMES)
# The task that each option implies.
IMPLIED = {option: kind.task for kind in _KINDS for option in kind.options}


def implied_task(task: str, given: Collection[str]) -> str:
    """The option `task`, settled by any of the `given` options that describe the target."""
    named = f"task={task!r}"
    for option in (option for option in IMPLIED if option in given):
        if task not in ("auto", IMPLIED[option]):
            raise InputError(f"{option} does not go with {named}. Give one of them.")
        task, named = IMPLIED[option], option
    return task
