"""The errors and the warning that nbboot raises."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the argument, the value and the remedy."""


class FitError(RuntimeError):
    """The model could not be fitted often enough to give a result."""


class FitWarning(UserWarning):
    """Some fits failed and were left out, or rounding moved a final model from its result."""


def suggest(word: object, choices: Iterable[object]) -> str:
    """A sentence that names the choice nearest to `word`, or else lists the choices."""
    names = {str(choice).casefold(): str(choice) for choice in choices}
    nearest = difflib.get_close_matches(str(word).casefold(), names, n=1)
    if nearest:
        return f"Did you mean {names[nearest[0]]!r}?"
    listed = ", ".join(repr(name) for name in list(names.values())[:12])
    return f"Choose from {listed}{', ...' if len(names) > 12 else ''}."
