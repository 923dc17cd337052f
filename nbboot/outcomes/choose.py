"""The outcomes, by the name that the option `task` gives them."""

from nbboot.outcomes.base import Outcome
from nbboot.outcomes.classes import Classes
from nbboot.outcomes.numbers import Numbers

# With `task="auto"`, the first that suits the target is taken.
OUTCOMES: dict[str, type[Outcome]] = {kind.task: kind for kind in (Numbers, Classes)}
TASKS = ("auto", *OUTCOMES)
