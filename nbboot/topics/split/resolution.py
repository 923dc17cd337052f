"""Where the refits are too few, for how much they vary, to tell a level's bias."""

import numpy as np

from nbboot.results.numbers import count, rough
from nbboot.topics.reading import Result
from nbboot.topics.split.parts import is_separable

# A bias within this many Monte Carlo standard errors of zero may be chance.
REACH = 3
# That matters once the reach passes this share of the least total loss of any level.
MATTERS = 0.25
# A variance whose standard error is this share of it rests on a few wild refits.
SHAKY = 0.3


def _reach(result: Result) -> np.ndarray:
    if "bias2_se" in result.ds:
        return np.asarray(REACH * result.ds["bias2_se"].values)
    return np.asarray(REACH * result.parts[:, 1] / result.ds.sizes["replicate"])


def unresolved(result: Result) -> np.ndarray:
    """For each level, whether its squared bias is lost in Monte Carlo error."""
    reach, least = _reach(result), np.fmin.reduce(result.parts.sum(axis=1))
    lost = (result.parts[:, 0] < reach) & (reach > MATTERS * least)
    return np.asarray(lost & is_separable(result))


def unresolved_note(result: Result, places: list[int]) -> str:
    """A sentence on those of these levels that are unresolved, if any are."""
    places = [place for place in places if unresolved(result)[place]]
    if not places:
        return ""
    where = f"At {result.level_phrase(*places)}, the" if result.has_choice else "The"
    refits = count(result.ds.sizes["replicate"], "refit")
    text = f"{where} bias² cannot be resolved: the {refits} vary too much to tell it from zero"
    if len(places) == 1:
        text += f", or from {rough((result.parts[:, 0] + _reach(result))[places[0]])}"
    errors = result.ds["variance_se"].values if "variance_se" in result.ds else None
    if errors is not None and (errors > SHAKY * result.parts[:, 1])[places].any():
        return f"{text}. The variance there rests on a few wild refits, and is only a rough guide."
    return f"{text}."
