"""Whether an input is spread in a new table as it was among the training rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import kolmogorov

from nbboot.data.sample import Sample
from nbboot.populations.splits import units_of
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.stats.units import Units

# The chance of naming any input at all, where none has shifted.
FALSE_ALARMS = 0.05
# Large tables tell any difference from chance; under this one it hardly matters to a model.
LEAST_SHIFT = 0.1


@dataclass(frozen=True)
class Shift:
    """A difference between two shares of the rows, its two-sided p-value, and what it is."""

    size: float
    chance: float
    how: str


@dataclass(frozen=True, eq=False)
class _Side:
    values: np.ndarray
    units: Units

    def take(self, keep: np.ndarray) -> "_Side":
        return _Side(self.values[keep], self.units.take(keep))

    def trials(self, values: np.ndarray) -> float:
        """As many independent rows as would tell the same about `values`."""
        return len(values) / self.units.design_effect(values)


def find_shifts(old: Sample, new: Sample) -> tuple[np.ndarray, dict[str, str]]:
    """Each input's largest difference, and in words those that are clear, the largest first.

    Of an input's tests, the first that is clear gives the words, so the plainest come first.
    """
    sizes, clear, units = [], [], (units_of(old), units_of(new))
    for place, item in enumerate(old.layout.inputs):
        sides = _Side(old.x[:, place], units[0]), _Side(new.x[:, place], units[1])
        found = list(
            _in_numbers(*sides, item.is_date) if item.categories is None else _in_mix(*sides)
        )
        if any(np.isnan(side.values).any() for side in sides):
            was, now = (np.isnan(side.values) for side in sides)
            found.append(_in_share(*sides, was, now, "is empty less often", "is empty more often"))
        sizes.append(max((shift.size for shift in found), default=0.0))
        limit = FALSE_ALARMS / len(old.layout.inputs) / max(len(found), 1)
        passing = [shift for shift in found if shift.chance < limit and shift.size > LEAST_SHIFT]
        if passing:
            clear.append((str(item.name), sizes[-1], passing[0].how))
    clear.sort(key=lambda found: -found[1])
    return np.array(sizes), {name: how for name, _, how in clear}


def _in_numbers(old: _Side, new: _Side, is_date: bool) -> Iterator[Shift]:
    old, new = (side.take(~np.isnan(side.values)) for side in (old, new))
    if min(len(old.values), len(new.values)) < LEAST_ROWS:
        return
    words = ("is earlier", "is later") if is_date else ("is lower", "is higher")
    level = _in_order(old, new, *words)
    middle = np.median(np.concatenate([old.values, new.values]))
    old, new = (_Side(np.abs(side.values - middle), side.units) for side in (old, new))
    spread = _in_order(old, new, "varies less", "varies more")
    yield from (spread, level) if spread.size > level.size else (level, spread)


def _in_order(old: _Side, new: _Side, down: str, up: str) -> Shift:
    """Kolmogorov and Smirnov's test, which ties only make more cautious."""
    pooled = np.sort(np.concatenate([old.values, new.values]))
    first, second = (
        np.searchsorted(np.sort(side.values), pooled, "right") / len(side.values)
        for side in (old, new)
    )
    gap = (first - second)[np.abs(first - second).argmax()]
    trials = [side.trials(np.searchsorted(pooled, side.values) * 1.0) for side in (old, new)]
    chance = kolmogorov(abs(gap) / np.sqrt(1 / trials[0] + 1 / trials[1]))
    return Shift(float(abs(gap)), float(chance), up if gap > 0 else down)


def _in_mix(old: _Side, new: _Side) -> Iterator[Shift]:
    old, new = (side.take(~np.isnan(side.values)) for side in (old, new))
    if min(len(old.values), len(new.values)) < LEAST_ROWS:
        return
    categories, counts = np.unique(old.values, return_counts=True)
    mix = "has another mix of categories"
    # New categories turn up by chance about as often as the training rows met one just once.
    unseen = ~np.isin(new.values, categories)
    once = np.isin(old.values, categories[counts == 1])
    if unseen.mean() > once.mean():
        yield _in_share(old, new, once, unseen, mix, "has new categories")
    for category, count in zip(categories, counts, strict=True):
        if count + np.count_nonzero(new.values == category) >= LEAST_ROWS:
            yield _in_share(old, new, old.values == category, new.values == category, mix, mix)


def _in_share(
    old: _Side, new: _Side, was: np.ndarray, now: np.ndarray, down: str, up: str
) -> Shift:
    from scipy.stats import fisher_exact

    shares = np.array([was.mean(), now.mean()])
    trials = np.array([old.trials(was * 1.0), new.trials(now * 1.0)])
    table = np.rint(np.array([shares, 1 - shares]) * trials).astype(int)
    gap = float(shares[1] - shares[0])
    return Shift(abs(gap), float(fisher_exact(table).pvalue), up if gap > 0 else down)
