"""A target that is a follow-up time, and how that ended."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from nbboot.checks.arguments import number
from nbboot.checks.columns import numbers_in, require_all, sorted_values, words_of
from nbboot.checks.labels import (
    as_code,
    event_label,
    event_sign,
    find_label,
    means_censored,
    names_no_event,
)
from nbboot.errors import InputError, suggest
from nbboot.outcomes.base import Law, PilotRows
from nbboot.outcomes.classes import Classes
from nbboot.outcomes.words import SURVIVAL_WORDS
from nbboot.stats.censoring import CENSORED, COMPETING, EVENT, censoring_weights, had_event
from nbboot.words.language import N_

if TYPE_CHECKING:  # the formulas load scipy, for which `nbboot --help` should not wait
    from nbboot.stats.metrics import Metric

MOST_ENDINGS = 10
# A horizon that nbboot picks has at least this share of the rows still followed, and no row that
# is scored counts more than this many times.
STILL_FOLLOWED, MOST_WEIGHT = 0.25, 2.0
# Round numbers, and round numbers of years in months and in days.
_ROUND = np.outer(10.0 ** np.arange(-12, 13), [1, 2, 3, 5]).ravel().round(12)
_YEARS = np.array([1, 2, 3, 5, 10, 20])
_BY_UNIT = {
    r"month|\bmes(es)?": np.append(6, 12 * _YEARS),
    r"week|\bsemana": np.append([4, 12, 26], 52 * _YEARS),
    r"day|\bdia": np.append([30, 90, 180], np.rint(365.25 * _YEARS - 0.01)),
}
_DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Survival(Classes):
    """Coded as the time and its status. A prediction is the risk of the event by the `horizon`.

    That is scored as two classes are, with rows weighted to make up for those censored before it.
    `endings` gives the status of each label of the event's column, and `is_picked` says that nbboot
    chose the horizon. With `times`, a prediction has the risk by each of those instead.
    Times that came as durations are `in_days`.
    """

    labels: tuple[Any, ...] = (N_("no event"), N_("event"))
    horizon: float = np.nan
    endings: dict[str, int] = field(default_factory=dict)
    is_picked: bool = False
    times: tuple[float, ...] = ()
    in_days: bool = False

    task, options, judges_labels = "survival", ("event", "horizon"), False
    columns = ("time", "status")
    holds, families = "follow-up times", "Cox, Network or Auto"
    questions = (*Classes.questions, "follow_up")
    headline_metric = "brier"
    words = SURVIVAL_WORDS

    @classmethod
    def suits(cls, column: pd.Series) -> bool:
        return False

    @classmethod
    def code(
        cls, column: pd.Series, positive: Any, rows: np.ndarray, **parts: Any
    ) -> tuple[np.ndarray, Self]:
        event, given = parts.get("event"), parts.get("horizon")
        if event is None:
            raise InputError("A follow-up time needs event (--event), which says how each ended.")
        in_days = _holds_durations(column)
        outcome = cls(endings=_endings(event, positive), is_picked=given is None, in_days=in_days)
        y = outcome.recode(column, rows, event=event)
        if not (y[:, 1] == EVENT).any():
            raise InputError(f"event={event.name!r} holds no event, so there is no risk to learn.")
        if in_days and isinstance(given, timedelta | np.timedelta64):
            given = pd.Timedelta(given) / _DAY
        unit = "days" if in_days else column.name
        horizon = _round_horizon(y, unit) if given is None else number("horizon", given)
        check_horizon(y, horizon)
        return y, replace(outcome, horizon=horizon)

    def recode(self, column: pd.Series, rows: np.ndarray, **parts: Any) -> np.ndarray:
        what, event = f"The follow-up time {column.name!r}", parts["event"]
        if self.in_days and _holds_durations(column):
            column = pd.to_timedelta(column) / _DAY
        elif column.dtype.kind in "mM":
            raise InputError(
                f"{what} holds {'dates' if column.dtype.kind == 'M' else 'durations'}. Give how "
                "long each follow-up lasted as a number, in the unit of the horizon."
            )
        time = numbers_in(what, column, rows)
        require_all(what, time, rows, time >= 0, "A time cannot be negative.")
        places, labels = pd.factorize(event)
        known = [find_label(label, self.endings) for label in labels]
        if None in known:
            raise InputError(
                f"event={event.name!r} holds {labels.tolist()[known.index(None)]!r}, which is not "
                f"one of the model's endings, {', '.join(self.endings)}. Recode it."
            )
        return np.column_stack([time, np.array([self.endings[one] for one in known])[places]])

    @property
    def state(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("horizon", "endings", "is_picked", "in_days")
        }

    @classmethod
    def restore(cls, labels: list[str] | None, state: dict[str, Any] | None = None) -> Self:
        return cls(**state or {})

    @property
    def causes(self) -> tuple[int, ...]:
        """The statuses that have a hazard of their own."""
        return (EVENT, COMPETING) if COMPETING in self.endings.values() else (EVENT,)

    @property
    def outputs(self) -> int:
        return len(self.times) or 1

    @property
    def link(self) -> str:
        return "hazard"

    def targets(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(had_event(y, self.horizon)[..., None], dtype=float)

    def score_weights(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return censoring_weights(y, self.horizon, weights)

    def strata(self, y: np.ndarray) -> np.ndarray:
        return had_event(y, self.horizon).astype(int)

    def metrics(self, threshold: float) -> list[Metric]:
        from nbboot.stats.survival_metrics import survival_metrics

        return survival_metrics(has_rivals=COMPETING in self.causes)

    def misses(self, y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        """A row that was censored early shows none."""
        known = self.score_weights(y, None)[:, None] > 0
        return np.asarray(super().misses(y, prediction) * known)

    def law(self, pilot: PilotRows, rng: np.random.Generator) -> Law:
        from nbboot.stats.follow_ups import FollowUps

        return FollowUps.like(pilot.y, pilot.weights, pilot.fitted, self.horizon, rng)


def _holds_durations(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) in ("timedelta", "timedelta64")


def _is_within(y: np.ndarray, horizon: float) -> bool:
    """Whether somebody is known to have been free of the event until then."""
    return bool((y[:, 0] > horizon).any() or (y == (horizon, CENSORED)).all(axis=1).any())


def check_horizon(y: np.ndarray, horizon: float) -> None:
    """Some must have had the event by then, and some be known not to have."""
    time, events = y[:, 0], y[y[:, 1] == EVENT, 0]
    if not _is_within(y, horizon):
        raise InputError(
            f"horizon={horizon:g} is not within the follow-up, which ends at {time.max():g}. "
            "Give an earlier one, in the unit of the times."
        )
    if horizon < events.min(initial=np.inf):
        first = f" The first is at {events.min():g}." if len(events) else ""
        raise InputError(f"No event happens by horizon={horizon:g}.{first} Give a later horizon.")


def _round_horizon(y: np.ndarray, name: Hashable) -> float:
    """The latest that the follow-up supports; or else the first by which an event has happened."""
    time = y[:, 0]
    words = " ".join(words_of(name))
    in_unit = (steps for unit, steps in _BY_UNIT.items() if re.search(rf"({unit})s?\b", words))
    first = time[y[:, 1] == EVENT].min()
    for steps in (*in_unit, _ROUND):
        steps = np.array([step for step in steps if first <= step and _is_within(y, step)])
        for step in steps[::-1]:
            is_followed = (
                time > step if step < time.max() else time == step
            ).mean() >= STILL_FOLLOWED
            if is_followed and censoring_weights(y, step).max() <= MOST_WEIGHT:
                return float(step)
    return float(steps[0] if len(steps) else np.median(time[y[:, 1] == EVENT]))


def _endings(event: pd.Series, positive: Any) -> dict[str, int]:
    """The status of each label. Those that differ only in case or spacing are one ending."""
    labels, what = sorted_values(event), f"event={event.name!r}"
    if len(labels) > MOST_ENDINGS:
        raise InputError(
            f"{what} holds {len(labels):,} different values. Give the column that says how each "
            "follow-up ended, such as 1 for the event and 0 for censored."
        )
    is_coded = None not in map(as_code, labels)

    def meaning(label: Any) -> Any:
        return as_code(label) if is_coded else _plainly(label)

    kinds, holds = sorted(set(map(meaning, labels))), f"{what} holds {', '.join(map(repr, labels))}"
    if positive is None:
        ending = _coded_event(kinds, event.name, holds) if is_coded else _named_event(event, holds)
        ending = None if ending is None else meaning(ending)
    elif (ending := meaning(positive)) not in kinds:
        raise InputError(f"positive={positive!r} is not in {what}. {suggest(positive, labels)}")
    others = [kind for kind in kinds if kind != ending]
    is_told = any("censored" in words_of(kind) for kind in others)
    censored = [kind for kind in others if means_censored(kind, leavers=not is_told)]
    if len(others) == 1 and (is_coded or not event_sign(others[0])):
        censored = others
    elif len(others) > 1 and not censored:
        raise InputError(
            f"{holds}, and does not say which of them are censored. Recode those as "
            f"{0 if is_coded else 'censored'!r}; the other endings then compete with the event."
        )
    status = dict.fromkeys(censored, CENSORED) | {ending: EVENT}
    return {str(label): status.get(meaning(label), COMPETING) for label in labels}


def _coded_event(codes: list[float], name: Hashable, holds: str) -> float | None:
    if names_no_event(name):
        raise InputError(
            f"{holds}, and its name suggests that 1 or yes marks those without the event. Say "
            "which value marks the event, as positive (--positive)."
        )
    if len(codes) > 2 or (len(codes) == 2 and codes[0] not in (0, -1) and codes != [1, 2]):
        raise _which(holds)
    return codes[-1] or None


def _plainly(label: Any) -> str:
    return " ".join(str(label).casefold().split())


def _named_event(event: pd.Series, holds: str) -> Hashable:
    others = {_plainly(label) for label in event.unique() if not means_censored(label)}
    if len(others) <= 1:
        return next(iter(others), None)
    if (ending := event_label(event)) is None:
        raise _which(holds)
    return ending


def _which(holds: str) -> InputError:
    return InputError(
        f"{holds}, and does not say which is the event to predict. Name that one as positive "
        "(--positive)."
    )
