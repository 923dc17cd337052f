"""How the levels stand against each other, for the verdict, the charts and the cautions alike."""

import math

import numpy as np

from nbboot.topics.error.reading import has_signal
from nbboot.topics.reading import Result

# A level within this share of the chosen one's loss does as well, however sure the difference is.
AS_GOOD = 0.04
# Under this training Brier score the classes are separated, and a weaker penalty only shouts.
SEPARATED = 0.01
# These rules walk along the levels, so they mean nothing for levels without an order.
_NEED_ORDER = ("one_se", "elbow")


def held_out_losses(result: Result) -> np.ndarray:
    return result.ds["score"].sel(criterion="cv").values


def as_good(result: Result) -> np.ndarray:
    """For each level, whether it does about as well as the chosen one, which is among them."""
    losses = held_out_losses(result)
    return np.asarray(result.ds["tied"].values | (losses <= (1 + AS_GOOD) * losses[result.focus]))


def picks(result: Result) -> dict[str, int]:
    """The place of each rule's level."""
    rules = [rule for rule in result.names("rule") if result.ordered or rule not in _NEED_ORDER]
    places = {rule: result.place_of(result.ds["choice"].sel(rule=rule).values) for rule in rules}
    return {rule: place for rule, place in places.items() if place is not None}


def open_end(result: Result) -> str | None:
    """The end of the grid, "simple" or "complex", past which a better model could lie."""
    edge: str | None = result.facts["grid_edge"]
    if not edge or not result.ordered or result.facts["alike_levels"]:
        return None
    if edge == "simple":  # still simpler is no model at all
        return edge if has_signal(result) else None
    fit = float(result.ds["score"].reindex(criterion=["train"]).min())
    return None if math.isfinite(result.outcome.largest_loss) and fit < SEPARATED else edge
