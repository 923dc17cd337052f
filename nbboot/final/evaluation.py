"""The final model on a table with known targets, as a result."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import kolmogorov

from nbboot.checks.arguments import find_column
from nbboot.checks.columns import check_finite
from nbboot.data.layout import UNSEEN, as_frame
from nbboot.data.prepare import LEAST_TIMES, Subgroups, is_name, side_column, time_ranks
from nbboot.data.sample import Sample
from nbboot.data.screening import equal_rows
from nbboot.engine.runner import Stream
from nbboot.errors import InputError
from nbboot.final.matching import category_codes, coded
from nbboot.populations.splits import units_of
from nbboot.present.result import Result
from nbboot.questions import decisions, run, subgroups
from nbboot.results.contents import declarations
from nbboot.stats.bootstrap.shares import wilson
from nbboot.stats.error_interval import critical_value
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.stats.metrics import HeldOut, Metric
from nbboot.stats.units import Units
from nbboot.study.answer import Answer
from nbboot.study.headline import unavailable, with_rmse
from nbboot.study.scoring import scored
from nbboot.words.names import listed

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


_CARRIED = ("task", "target", "model", "family", "threshold", "confidence", "seed")


@dataclass(frozen=True, eq=False)
class Promise:
    """What an evaluation keeps of the result that the model came from."""

    settings: dict[str, Any]
    output: str
    figures: dict[str, tuple[float, float, float]]

    @classmethod
    def of(cls, result: Result) -> Self:
        metrics = result.names("metric") if "performance" in result.ds else []
        settings = {name: result.settings[name] for name in _CARRIED}
        figures = {name: result.with_bounds("performance", metric=name) for name in metrics}
        return cls(
            settings | {"chosen_model": result.model_phrase}, result.facts["output"], figures
        )


def validated_column(name: Any, frame: pd.DataFrame) -> Hashable | None:
    """What this table calls the column that the validation had as its groups or time, if any."""
    try:
        return find_column("X", name, frame.columns) if isinstance(name, str) else None
    except InputError:
        return None


def new_sample(
    trained: Sample, X: Any, y: Any, groups: Any = None, time: Any = None, missing: str = "keep"
) -> Sample:
    """The rows of X that the validation would have used, coded as its own rows are."""
    if y is None:
        raise InputError("y=None is not valid. Give the targets, or the name of their column.")
    frame, given = as_frame(X), {"y": y, "groups": groups, "time": time}
    side = {name: side_column(name, one, frame) for name, one in given.items() if one is not None}
    named = {column.name for name, column in side.items() if is_name(given[name])}
    by_position = named and not trained.layout.from_frame
    x = coded(trained.layout, frame.drop(columns=list(named)) if by_position else X)[0]
    values = _coded_target(trained, side["y"])
    known = ~np.any([np.isnan(values), *(column.isna() for column in side.values())], axis=0)
    if missing == "drop":
        known &= ~np.isnan(x).any(axis=1)
    if known.sum() < LEAST_ROWS:
        roles = {"y": "a target", "groups": "a group", "time": "a time"}
        needed = listed([*map(roles.__getitem__, side), *["every input"] * (missing == "drop")])
        raise InputError(
            f"Too few rows with {needed}: {known.sum()}, and at least {LEAST_ROWS} are needed. "
            "Give more, or use predict for rows whose target is not known."
        )
    rows = np.flatnonzero(known)
    check_finite(f"The target {side['y'].name!r}", values[rows], rows)
    in_time = time is not None and side["time"].iloc[rows].nunique() >= LEAST_TIMES
    return replace(
        trained,
        x=x[rows],
        y=values[rows],
        rows=rows,
        groups=None if groups is None else pd.factorize(side["groups"].iloc[rows])[0],
        time=time_ranks(side["time"].iloc[rows]) if in_time else None,
        rows_dropped=len(known) - len(rows),
    )


def _coded_target(trained: Sample, target: pd.Series) -> np.ndarray:
    if not trained.labels:
        try:
            return np.asarray(pd.to_numeric(target).to_numpy(dtype=float, na_value=np.nan))
        except (TypeError, ValueError) as error:
            raise InputError(f"The target {target.name!r} must hold numbers ({error}).") from error
    values = category_codes(trained.labels, target)
    if (values == UNSEEN).any():
        raise InputError(
            f"The target {target.name!r} holds {target[values == UNSEEN].tolist()[0]!r}, which is "
            f"not one of the model's classes, {list(trained.labels)}. Recode or remove such rows."
        )
    return values


@dataclass(frozen=True, eq=False)
class Trial:
    """`outputs` (row, output) are the model's at the `new` rows.

    `inside` says which targets lie in their intervals, where those are for the target itself.
    """

    trained: Sample
    new: Sample
    outputs: np.ndarray
    inside: np.ndarray | None
    extrapolated: np.ndarray

    def result(
        self,
        promise: Promise,
        validated: dict[str, Any],
        given: dict[str, Any],
        by: Subgroups | None,
    ) -> xr.Dataset:
        """`validated` holds the validation's settings, and `given` this table's groups and time."""
        new, units = self.new, units_of(self.new)
        answer = Answer(settings=dict(promise.settings))
        threshold, confidence = promise.settings["threshold"], promise.settings["confidence"]
        named = run.column_setting(given["groups"])
        answer.settings.update(analysis="evaluate", groups=named, missing=validated["missing"])
        answer.facts["lacking"] = [
            repr(validated[role]) if isinstance(validated[role], str) else f"its {role}"
            for role, value in given.items()
            if validated[role] and value is None
        ]
        answer.facts.update(self._facts(), output=promise.output)
        if units.count == 1:  # the claim is then about this one group
            units = Units(np.arange(len(new)))
        held = HeldOut(
            new.targets(), self.outputs[None], np.zeros((1, len(new)), int), units, new.x
        )
        metrics = self._fill_performance(answer, held, promise)
        answer |= decisions.answer(new, held, promise.output, threshold, confidence)
        if self.inside is not None:
            share, trials = self.inside.mean(), len(new) / units.design_effect(self.inside * 1.0)
            critical = critical_value(confidence, units.effective_count)
            answer.put_estimate(
                "coverage", np.array([share, *wilson(share, np.array(trials), critical)])
            )
        sizes, answer.facts["shifts"] = find_shifts(self.trained, new)
        names = answer.coords["input"] = new.layout.names
        answer.put(shift=sizes, shifted=[name in answer.facts["shifts"] for name in names])
        if by is not None:
            rng = Stream(answer.settings["seed"], "subgroups").generator()
            answer |= subgroups.answer(by, new, held, metrics, confidence, rng)
        return answer.as_result(declarations("evaluation"), new)

    def _fill_performance(self, answer: Answer, held: HeldOut, promise: Promise) -> list[Metric]:
        metrics = self.new.outcome.metrics(answer.settings["threshold"])
        answer.absent |= _absent(metrics, held) | unavailable(promise.output, metrics)
        metrics = [metric for metric in metrics if metric.name not in answer.absent]
        confidence = answer.settings["confidence"]
        found = with_rmse({m.name: scored(m, held, confidence, m.tail(held)) for m in metrics})
        guess = self.trained.outcome.guess(self.trained.targets(), np.ones(len(self.trained)))
        guess = np.broadcast_to(guess, held.targets.shape)
        # With no model, the commonest class is predicted whatever the threshold is.
        plain = self.new.outcome.metrics(0.5)
        baseline = with_rmse({metric.name: metric.value(held.targets, guess) for metric in plain})
        baseline["calibration_slope"] = np.nan
        answer.coords["metric"] = list(found)
        answer.put_estimate("performance", np.array(list(found.values())))
        promised = [promise.figures.get(name, [np.nan] * 3) for name in found]
        answer.put_estimate("promised", np.array(promised))
        answer.put(baseline=[float(baseline[name]) for name in found])
        answer.facts["higher_is_better"] = [m.name for m in metrics if m.higher_is_better]
        return metrics

    def _facts(self) -> dict[str, Any]:
        old, new = self.trained, self.new
        rows = np.vstack([np.column_stack([sample.x, sample.y]) for sample in (old, new)])
        before, now = np.split(equal_rows(np.nan_to_num(rows, nan=np.inf)), [len(old)])
        repeating = (np.bincount(before)[before] > 1).mean()
        return {
            "rows": len(new),
            "rows_dropped": new.rows_dropped,
            "group_count": None if new.groups is None else new.groups.max() + 1,
            "labels": new.labels and list(map(str, new.labels)),
            "training_rows": len(old),
            "extrapolated_rows": self.extrapolated.sum(),
            "seen_rows": np.isin(now, before).sum(),
            "chance_seen_rows": round(repeating * len(new)),
        }


def _absent(metrics: list[Metric], held: HeldOut) -> dict[str, str]:
    if not np.ptp(held.targets, axis=0).any():
        needing = [m.name for m in metrics if m.name in ("r2", "auc", "calibration_slope")]
        return dict.fromkeys(needing, "Every row has the same target.")
    return {metric.name: why for metric in metrics if (why := metric.why_absent(held))}
