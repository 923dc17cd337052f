"""The cycles of the calendar that a column of dates supports, and a date's place in each.

They are chosen from the dates alone, never from the target, so no held-out row has a say.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

DAY_MS = 86_400_000
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
MONTHS = "January February March April May June July August September October November December"
# A cycle has come round when over this share of its slots are seen in two turns or more.
RECURRING = 0.75
# Dates that are usually this many days apart, as births are, tell nothing of weeks or hours.
# Closer ones need this many rows for each day between them: three weeks of daily rows, say.
SPARSE_DAYS, ROWS_A_STEP = 10, 21
# A slot is a category only if it has this many rows on average, and each wave needs this many.
ROWS_A_SLOT, ROWS_A_WAVE = 3, 40


class _Kind(NamedTuple):
    unit: str  # of one slot, as numpy names it
    first: int  # the slot in which 1970 began
    labels: list[str]
    days: float
    most_waves: int


KINDS = {
    "weekday": _Kind("D", 3, WEEKDAYS.split(), 7, 0),
    "season": _Kind("M", 0, MONTHS.split(), 365.2425, 2),
    "time_of_day": _Kind("h", 0, [f"{hour:02}:00" for hour in range(24)], 1, 4),
}


@dataclass(frozen=True)
class Cycle:
    """Either one category, of the `slots` that were seen, or a sine and a cosine for each wave."""

    name: str
    slots: tuple[int, ...] = ()
    waves: int = 0

    def columns(self, date: str) -> list[tuple[str, tuple[str, ...] | None]]:
        """The name and the categories of each column that it makes of the input `date`."""
        name = f"{date}: {self.name.replace('_', ' ')}"
        if self.slots:
            return [(name, tuple(KINDS[self.name].labels[slot] for slot in self.slots))]
        return [(f"{name} {f} {k + 1}", None) for k in range(self.waves) for f in ("sin", "cos")]

    def values(self, days: np.ndarray) -> list[np.ndarray]:
        """Those columns, from local days since 1970. An unseen slot counts as the nearest one."""
        kind = KINDS[self.name]
        if not self.slots:
            # Rounded, so that equal times of day stay equal.
            angle = 2 * np.pi * (np.round(days / kind.days % 1, 8) % 1)
            return [
                f((k + 1) * angle).round(9) for k in range(self.waves) for f in (np.sin, np.cos)
            ]
        size = len(kind.labels)
        since = (np.arange(size)[:, None] - self.slots) % size
        nearest = np.minimum(since, size - since).argmin(axis=1)
        return [np.where(np.isnan(days), np.nan, nearest[_ticks(days, kind) % size])]


def _stamps(days: np.ndarray) -> np.ndarray:
    return np.asarray(np.rint(np.nan_to_num(days) * DAY_MS).astype("datetime64[ms]"))


def _ticks(days: np.ndarray, kind: _Kind) -> np.ndarray:
    return np.asarray(_stamps(days).astype(f"datetime64[{kind.unit}]").astype(int) + kind.first)


def parts_of(name: str, days: np.ndarray) -> np.ndarray:
    """Each local date's weekday from Monday, month, or two hours of the day, counted from 0."""
    size = len(KINDS[name].labels)
    return np.where(np.isnan(days), np.nan, _ticks(days, KINDS[name]) % size // -(-size // 12))


def supported_cycles(days: np.ndarray) -> tuple[Cycle, ...]:
    """Those that come round in these local days since 1970, which have no gaps."""
    steps, stamps, found = np.diff(np.unique(np.floor(days))), _stamps(days), []
    step = np.median(steps) if len(steps) else np.inf  # in days, between the dates that occur
    are_close = step < SPARSE_DAYS and len(days) >= ROWS_A_STEP * step
    for name, kind in KINDS.items():
        slots, turns = np.unique(
            np.unique(_ticks(days, kind)) % len(kind.labels), return_counts=True
        )
        is_dense = step * len(slots) <= 12 * 31 if name == "season" else are_close
        if len(slots) < 2 or not is_dense or np.mean(turns > 1) <= RECURRING:
            continue
        # Monthly or hourly rows keep their place within the slot, but for the length of a month.
        within = stamps - stamps.astype(f"datetime64[{kind.unit}]")
        is_regular = np.ptp(within) <= np.timedelta64(3, "D" if name == "season" else "m")
        if (is_regular or not kind.most_waves) and len(days) >= ROWS_A_SLOT * len(slots):
            found.append(Cycle(name, slots=tuple(slots.tolist())))
        elif waves := min(kind.most_waves, len(slots) // 2, 1 + len(days) // ROWS_A_WAVE):
            found.append(Cycle(name, waves=waves))
    return tuple(found)
