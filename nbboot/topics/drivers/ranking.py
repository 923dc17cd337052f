"""The inputs in order of importance, with those that stand in for each other as one."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from nbboot.results.numbers import figure, percent
from nbboot.results.wording import listed, shortened
from nbboot.topics.error.reading import has_signal
from nbboot.topics.reading import Result

# A rise in the loss below this is not worth a word, however sure it is.
LEAST_SHARE = 0.005
# Past this rise, a percentage is harder to read than a multiple.
LARGEST_PERCENT = 9.5


@dataclass(frozen=True)
class Driver:
    """`place` is that of the first of `names`. It `matters` if chance cannot explain its share."""

    place: int
    names: tuple[str, ...]
    share: float
    lower: float
    upper: float
    matters: bool

    @property
    def label(self) -> str:
        return " + ".join(shortened(self.names, most=3))

    @property
    def phrase(self) -> str:
        first, *others = (f"'{name}'" for name in self.names)
        return f"{first} (with {listed(others, most=3)})" if others else first

    @property
    def rise(self) -> str:
        return f"{rise_text(self.share)} ({rise_text(self.lower)} to {rise_text(self.upper)})"


def rise_text(share: float) -> str:
    return percent(share) if share < LARGEST_PERCENT else f"{figure(share, digits=2)}-fold"


def drivers(result: Result) -> list[Driver]:
    """The most important first."""
    return result.once(_drivers) if "importance" in result else []


def _drivers(result: Result) -> list[Driver]:
    names, shares = result.names("input"), result.ds["importance"].values
    bounds = result.ds["importance_interval"].transpose("input", "bound").values
    sets = {members[0]: tuple(members) for members in result.facts["stand_ins"]}
    followers = {name for members in sets.values() for name in members[1:]}
    places = [int(p) for p in np.flatnonzero(~np.isnan(shares)) if names[p] not in followers]
    signal, widening = has_signal(result), _widening(result, len(places))
    found = []
    for place in places:
        share, (lower, upper) = float(shares[place]), bounds[place].tolist()
        matters = signal and share > LEAST_SHARE and lower > (1 - 1 / widening) * share / 2
        members = sets.get(names[place], (names[place],))
        found.append(Driver(place, members, share, lower, upper, matters))
    return sorted(found, key=lambda driver: -driver.share)


def _widening(result: Result, inputs: int) -> float:
    """How much wider an interval must be, since one of many inputs will clear zero by chance."""
    tail, normal = (1 - result.settings["confidence"]) / 2, NormalDist()
    return float(normal.inv_cdf(tail / inputs) / normal.inv_cdf(tail))


def mattering(result: Result) -> list[Driver]:
    return [driver for driver in drivers(result) if driver.matters]


def has_effect(result: Result, driver: Driver) -> bool:
    return int(result.ds["effect_x"].isel(input=driver.place).count()) > 1
