"""A target that is a follow-up time, and how that ended."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from nbboot.checks.arguments import number
from nbboot.checks.columns import holds_numbers, numbers_in, require_all, sorted_values
from nbboot.checks.labels import event_label, event_sign, find_label, names_no_event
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
    "month": np.append(6, 12 * _YEARS),
    "day": np.append([30, 90, 180], np.rint(365.25 * _YEARS - 0.01)),
}


@dataclass(frozen=True)
class Survival(Classes):
    """Coded as the time and its status. A prediction is the risk of the event by the `horizon`.

    That is scored as two classes are, with rows weighted to make up for those censored before it.
    `endings` gives the status of each label of the event's column, and `is_picked` says that nbboot
    chose the horizon. With `times`, a prediction has the risk by each of those instead.
    """

    labels: tuple[Any, ...] = (N_("no event"), N_("event"))
    horizon: float = np.nan
    endings: dict[str, int] = field(default_factory=dict)
    is_picked: bool = False
    times: tuple[float, ...] = ()

    task, options, judges_labels = "survival", ("event", "horizon"), False
    columns = ("time", "status")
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
        outcome = cls(endings=_endings(event, positive), is_picked=given is None)
        y = outcome.recode(column, rows, event=event)
        if not (y[:, 1] == EVENT).any():
            raise InputError(f"event={event.name!r} holds no event, so there is no risk to learn.")
        horizon = _round_horizon(y, str(column.name)) if given is None else number("horizon", given)
        check_horizon(y, horizon)
        return y, replace(outcome, horizon=horizon)

    def recode(self, column: pd.Series, rows: np.ndarray, **parts: Any) -> np.ndarray:
        what, event = f"The follow-up time {column.name!r}", parts["event"]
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
        return {"horizon": self.horizon, "endings": self.endings, "is_picked": self.is_picked}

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

    def targets(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(had_event(y, self.horizon)[..., None], dtype=float)

    def score_weights(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return censoring_weights(y, self.horizon, weights)

    def strata(self, y: np.ndarray) -> np.ndarray:
        return had_event(y, self.horizon).astype(int)

    def metrics(self, threshold: float) -> list[Metric]:
        from nbboot.stats.survival_metrics import survival_metrics

        return survival_metrics()

    def law(self, pilot: PilotRows, rng: np.random.Generator) -> Law:
        from nbboot.stats.follow_ups import FollowUps

        return FollowUps.like(pilot.y, pilot.weights, pilot.fitted, self.horizon, rng)


def check_horizon(y: np.ndarray, horizon: float) -> None:
    """Some must have had the event by then, and some be known not to have."""
    time, events = y[:, 0], y[y[:, 1] == EVENT, 0]
    if horizon >= time.max():
        raise InputError(
            f"horizon={horizon:g} is not within the follow-up, which ends at {time.max():g}. "
            "Give an earlier one, in the unit of the times."
        )
    if horizon < events.min(initial=np.inf):
        first = f" The first is at {events.min():g}." if len(events) else ""
        raise InputError(f"No event happens by horizon={horizon:g}.{first} Give a later horizon.")


def _round_horizon(y: np.ndarray, name: str) -> float:
    """The latest that the follow-up supports; or else the first by which an event has happened."""
    time = y[:, 0]
    in_unit = (steps for unit, steps in _BY_UNIT.items() if unit in name.casefold())
    first = time[y[:, 1] == EVENT].min()
    for steps in (*in_unit, _ROUND):
        steps = np.array([step for step in steps if first <= step < time.max()])
        for step in steps[::-1]:
            is_followed = (time > step).mean() >= STILL_FOLLOWED
            if is_followed and censoring_weights(y, step).max() <= MOST_WEIGHT:
                return float(step)
    return float(steps[0] if len(steps) else np.median(time[y[:, 1] == EVENT]))


def _endings(event: pd.Series, positive: Any) -> dict[str, int]:
    labels, what = sorted_values(event), f"event={event.name!r}"
    shown = ", ".join(map(repr, labels))
    if len(labels) > MOST_ENDINGS:
        raise InputError(
            f"{what} holds {len(labels):,} different values. Give the column that says how each "
            "follow-up ended, such as 1 for the event and 0 for censored."
        )
    is_coded = holds_numbers(event) or all(isinstance(label, bool) for label in labels)
    quiet = [one for one in labels if (one == 0 if is_coded else event_sign(one) < 0)]
    if positive is not None:
        if (ending := find_label(positive, labels)) is None:
            raise InputError(f"positive={positive!r} is not in {what}. {suggest(positive, labels)}")
    elif len(labels) <= 2 and is_coded and not names_no_event(event.name):
        ending = None if labels == (0,) else labels[-1]
    elif not is_coded and len(others := [one for one in labels if one not in quiet]) <= 1:
        ending = next(iter(others), None)
    elif is_coded or (ending := event_label(event)) is None:
        raise InputError(
            f"{what} holds {shown}, and does not say which is the event to predict. Name that one "
            "as positive (--positive)."
        )
    others = [label for label in labels if label != ending]
    if len(others) == 1 and (is_coded or event_sign(others[0]) <= 0):
        quiet = others
    elif is_coded and others and not set(quiet) & set(others):
        raise InputError(f"{what} holds {shown}, and no 0. Recode the censored rows as 0.")
    status = {label: CENSORED if label in quiet else COMPETING for label in others}
    return {str(label): status.get(label, EVENT) for label in labels}
