"""What exported modules are made of. Each gets a copy of the statements here that it uses.

So they import only numpy and the standard library, and work on one row at a time.
"""

import datetime as dt
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from math import inf
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

UNSEEN = object()  # a category that the model does not know
EMPTY = {"", "na", "n/a", "n.a.", "n.a", "nan", "nat", "<na>", "null", "(null)", "\\n", "none"}
EMPTY |= {"nil", "missing", "(blank)", "n/d", "n.d.", "s/d", "k.a.", "?", ".", "..", "...", "-"}
EMPTY |= {"--", "---", "\N{EN DASH}", "\N{EM DASH}"}
TRUTHS = {"true": "1", "false": "0"}
DAY = dt.timedelta(days=1)
EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


def records(rows: Any, names: Any) -> Any:
    """A dict for each row. One that is given as a list has its cells in the order of `names`."""
    if hasattr(rows, "to_dicts"):  # from polars
        rows = rows.to_dicts()
    elif hasattr(rows, "to_dict"):  # from pandas
        rows = rows.to_dict("records") if rows.ndim == 2 else rows.to_dict()
    found = []
    for row in [rows] if isinstance(rows, Mapping) else rows:
        if isinstance(row, Mapping):
            found.append({str(name): cell for name, cell in row.items()})
        elif len(cells := list(row) if np.ndim(row) else [row]) == len(names):
            found.append(dict(zip(names, cells, strict=True)))
        else:
            raise ValueError(f"Give each row as a dict with the keys {names}.")
    for name in names:
        if found and not any(name in row for row in found):
            raise ValueError(f"The rows have no {name!r}. Add it, with None where it is unknown.")
    return found


def is_empty(cell: Any) -> bool:
    return str(cell).strip().casefold() in EMPTY


def number(row: Any, name: str, missing: Any = (), comma: bool = False) -> Any:
    """A cell as a number, or None if it is empty or in a `missing` range. Durations are days."""
    if is_empty(cell := row.get(name)):
        return None
    if isinstance(cell, dt.timedelta | np.timedelta64):
        return np.float64(cell / np.timedelta64(1, "D"))
    if isinstance(cell, str):
        cell = TRUTHS.get(cell.strip().casefold(), cell)
        if comma:  # a point may then set off thousands, and is refused
            cell = cell.replace(".", "?").replace(",", ".")
    try:
        value = np.float64(float(cell))
    except (TypeError, ValueError):
        value = np.float64(inf)
    if not np.isfinite(value):
        raise ValueError(f"{name!r} holds {row[name]!r}. Give a plain number, or None.")
    return None if any(low <= value <= high for low, high in missing) else value


def snap(value: Any, to: float, within: float) -> Any:
    """A value that only rounding tells from a common one is that one."""
    return np.float64(to) if value is not None and abs(value - to) <= within else value


def label(row: Any, name: str, known: Any, codes: Any = (), missing: Any = ()) -> Any:
    """The `known` category that a cell spells, or that its code stands for; or None, or UNSEEN."""
    cell = row.get(name)
    if is_empty(cell) and not isinstance(cell, str):
        return None
    if cell in known:
        return cell
    for loosely in (False, True):
        key = spelling(cell, loosely)
        if len(alike := [one for one in known if spelling(one, loosely) == key]) == 1:
            return alike[0]
    for code, meaning in codes:
        if spelling(code, True) == key:
            return meaning
    if is_empty(cell) or (isinstance(key, Decimal) and any(a <= key <= b for a, b in missing)):
        return None
    return UNSEEN


def spelling(cell: Any, loosely: bool) -> Any:
    """What 1, 1.0 and "1" have in common, and `loosely`, words that differ in case."""
    text = " ".join(unicodedata.normalize("NFKC", str(cell)).split())
    with suppress(ArithmeticError):
        if (value := Decimal(TRUTHS.get(text.casefold(), text))).is_finite():
            return value
    word = text.casefold().rstrip(".")
    return word if loosely and (len(word) > 2 or word in ("no", "ok", "on", "si", "sí")) else text


def date(row: Any, name: str, clock: Any = None) -> Any:
    """A cell as days since 1970, or None. Without an offset of its own, it is UTC or on `clock`.

    The clock "own" drops any offset, so that 9:00 is 9:00 everywhere.
    """
    if is_empty(cell := row.get(name)) or str(cell).startswith("9999-"):
        return None
    try:
        stamp = dt.datetime.fromisoformat(str(getattr(cell, "start_time", cell)).strip())
    except ValueError:
        raise ValueError(f"{name!r} holds {cell!r}. Give a date, such as '2024-12-31'.") from None
    if clock == "own" or stamp.tzinfo is None:
        stamp = stamp.replace(tzinfo=dt.UTC if clock in (None, "own") else time_zone(clock))
        if stamp.utcoffset() != stamp.astimezone(dt.UTC).astimezone(stamp.tzinfo).utcoffset():
            stamp = stamp.replace(minute=0, second=0, microsecond=0)  # the clocks skip this hour
    return np.float64((stamp - EPOCH) / DAY)


def time_zone(clock: Any) -> Any:
    """From its name, or from its hours ahead of UTC."""
    return ZoneInfo(clock) if isinstance(clock, str) else dt.timezone(dt.timedelta(hours=clock))


def moment(days: float) -> Any:
    return EPOCH + dt.timedelta(milliseconds=round(days * 86_400_000))


def local(days: Any, clock: Any) -> Any:
    """Days since 1970 as this time zone counts them."""
    if days is None:
        return None
    return (moment(days).astimezone(time_zone(clock)).replace(tzinfo=dt.UTC) - EPOCH) / DAY


def calendar(days: Any, cycle: str, counts_as: Any) -> Any:
    """The category of a date's weekday, month or hour."""
    if days is None:
        return None
    at = moment(days)
    return counts_as[{"weekday": at.weekday(), "season": at.month - 1}.get(cycle, at.hour)]


def wave(days: Any, shape: Any, period: float, turns: int) -> Any:
    """A sine or cosine that `turns` so many times in each `period` of days."""
    if days is None:
        return None
    return shape(turns * (2 * np.pi * (np.round(days / period % 1, 8) % 1))).round(9)


def fill(x: Any, values: Any) -> Any:
    """Put these values in the empty cells."""
    return x | {name: value for name, value in values.items() if x[name] is None}


def average_unseen(model: Any, x: Any, stand_ins: Any) -> Any:
    """For an unseen category, average over known ones. Each is listed with how often it counts."""
    unseen = {
        name: [category for category, times in shares for _ in range(times)]
        for name, shares in stand_ins.items()
        if x[name] is UNSEEN
    }
    cases = [dict(zip(unseen, one, strict=True)) for one in zip(*unseen.values(), strict=True)]
    return np.mean([model(x | case) for case in cases or [{}]], axis=0)


def curve(value: float, knots: Any, pieces: Any) -> Any:
    """A polynomial before, between and after the knots, in powers of the distance from a knot."""
    place = int(np.searchsorted(knots, value, side="right"))
    return np.polynomial.polynomial.polyval(value - knots[max(place - 1, 0)], pieces[place])


def legendre(z: float, degree: int, chord: float = 0) -> Any:
    """Legendre's polynomial. Past -1 and 1 it goes on straight, along its last `chord`, if any."""
    at = np.polynomial.Legendre.basis(degree)
    if abs(z) <= 1 or not chord:
        return at(z)
    edge = np.sign(z)
    return at(edge) + (at(edge) - at(edge * (1 - chord))) / chord * (abs(z) - 1)


def standard(value: Any, mean: float, sd: float) -> Any:
    """How many standard deviations a value lies above the mean. An empty cell is the mean."""
    z = 0 if value is None else (value - mean) / sd
    return np.clip(z, -1e6, 1e6) if abs(z) > 1e-13 else 0.0


def unskew(z: float, side: float, low: float, shift: float, mean: float, sd: float) -> Any:
    """A standardised logarithm, which pulls in the long tail on one `side`."""
    above = side * z - low
    return side * (np.log(max(above, 0) + shift) + min(above, 0) - mean) / sd


def bend(z: float, low: float, span: float, slope: Any, heights: Any) -> Any:
    """A line plus sines of 1, 2, 3, ... half turns over the `span`. It is flat outside that."""
    z = np.clip(z, low, low + span)
    sines = np.sin(np.pi * (z - low) / span * np.arange(1, len(heights) + 1))
    return z * np.array(slope) + sines @ heights


def boosted(values: Any, cuts: Any, trees: Any) -> Any:
    """Add up a leaf of each tree. A node asks whether a cut's value is above its threshold."""
    answers = [int(values[place] > threshold) for place, threshold in cuts]
    found = []
    for nodes, leaves in trees:
        leaf, width = 0, 1
        while width < len(leaves):
            leaf, width = leaf + width * answers[nodes[width - 1 + leaf]], 2 * width
        found.append(leaves[leaf])
    return np.sum(found, axis=0)


def grow(log: float, top: float) -> Any:
    """The exponential, which past `top` goes on straight."""
    return np.exp(np.clip(log, top - 100, top)) * (1 + max(log - top, 0))


def soften(score: float, low: float, high: float) -> Any:
    """Outside these limits, a score grows only as its logarithm."""
    inside = np.clip(score, low, high)
    return inside + np.sign(score - inside) * np.log1p(abs(score - inside))


def logistic(log_odds: Any) -> Any:
    """From log odds to a probability: 1 / (1 + exp(-log_odds))."""
    return np.exp(-np.logaddexp(0, -log_odds))


def logit(probability: Any, least: float) -> Any:
    """The log odds of a probability that is kept at `least` this far from 0 and 1."""
    probability = np.clip(probability, least, 1 - least)
    return np.log(probability / (1 - probability))


def softmax(scores: Any) -> Any:
    """From a score for each class to its probability."""
    odds = np.exp(scores - np.max(scores))
    return odds / odds.sum()


def ordered(score: float, thresholds: Any) -> Any:
    """Each class's probability. A threshold minus the score is the log odds of lying below it."""
    return np.diff(logistic(np.array(thresholds) - score), prepend=0, append=1)


def risk(score: float, baseline_hazard: float) -> Any:
    """Cox's risk by the horizon, from the hazard that a score of 0 gathers until then."""
    return -np.expm1(-baseline_hazard * np.exp(np.clip(score, -300, 300)))


def competing_risk(scores: Any, baseline_hazards: Any) -> Any:
    """The first cause's risk by the horizon, from each cause's hazard at each step until then."""
    chances = np.exp(np.clip(scores, -300, 300)) * np.reshape(baseline_hazards, (-1, len(scores)))
    chances /= np.maximum(chances.sum(axis=1, keepdims=True), 1)
    still_free = np.cumprod(np.append(1, 1 - chances.sum(axis=1)))[:-1]
    return np.clip(still_free @ chances[:, 0], 0, 1)


def exposures(rows: Any, given: Any, **reading: Any) -> Any:
    """Each row's exposure, from the name of its column, or one number, or one for each row."""
    if isinstance(given, str):
        found = [number(row, given, **reading) for row in rows]
    else:
        found = list(np.broadcast_to(given, len(rows)))
    if not all(one is not None and 0 <= one < inf for one in found):
        where = f"under {given!r}, or " * isinstance(given, str)
        raise ValueError(f"Give each row an exposure of 0 or more, {where}as exposure=.")
    return np.array(found, dtype=float)
