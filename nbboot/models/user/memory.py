"""Refuse an object that may have learnt these rows already.

An instance that cannot be cloned must not predict before any fit. What a function makes may, since
it can have random weights or a first guess. But a function can also load a trained object, or copy
one, and only its losses before and after trial fits tell the two apart.
"""

import inspect
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Number
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from nbboot.data.gaps import filled
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models.user.isolation import quiet, seed_generators
from nbboot.models.user.parts import (
    attributes,
    children,
    comes_from,
    is_own_clone,
    is_standard,
    looks_fitted,
    parts,
    steps_of,
)
from nbboot.models.user.risks import follow_ups
from nbboot.models.user.training import Reader, Training
from nbboot.outcomes.survival import Survival

# Losses are shares of the loss of predicting the mean. Above this one, an object knows nothing.
IGNORANT = 0.9
# A first fit gains at least as much as a second, so it brings half of the total. Luck seldom does.
LUCK = 0.45
# Inputs that span fewer directions than this let random weights point the right way by chance,
FEW_DIRECTIONS = 10
# but hardly ever so well as to gain this share of what the best straight line gains.
NEAR_LINE = 0.95
# An object with no more numbers than this is a formula, which a good guess may have set.
FEW_NUMBERS = 10
# No guess comes this close to the least loss on these very rows.
OPTIMUM = 1.005
# A past that moves held-out predictions by less than this share of the mean's loss is harmless,
HARMLESS = 0.002
# as is one that moves them by no more than a few times what a repeat of the same fit does.
REPEAT_NOISE = 3
# Of this many shuffles, the one least like the targets is used, so that luck cannot mislead.
SHUFFLES = 20
# Copies of these libraries' estimators share nothing, and a trial fit of one is dear.
CAREFUL = ("skorch", "keras")
_STORES = (list, dict, deque)


def refuse_trained(training: Training, sample: Sample) -> None:
    with quiet(), warnings.catch_warnings(action="ignore"), training.isolated():
        estimator, probe = training.make(0), _Probe(training, sample)
        if any(map(_may_share, parts(estimator))) and probe.copies_share():
            raise InputError(
                f"Fitting one copy of the model {type(estimator).__name__} teaches every other "
                "copy, so it would be tested on rows that it has learnt. Keep what it learns in "
                "attributes that fit creates, not in its class, a default argument or a global."
            )
        for place, (part, table) in enumerate(probe.suspects(estimator)):
            before = probe.loss_or_inf(part, table)
            if before < np.inf and not (training.maker.calls or hasattr(part, "get_params")):
                raise InputError(
                    f"The model {type(part).__name__} can predict before any fit, so each fit "
                    "would start from what it holds now. Give a function of no arguments that "
                    f"makes an untrained one: lambda: {type(estimator).__name__}(...). To score a "
                    "trained model, use nbboot.assess on its predictions for new rows."
                )
            if before <= IGNORANT and probe.goes_on(place, part, table, before):
                raise InputError(
                    f"The model {type(part).__name__} predicts these rows too well before any fit, "
                    "so it has learnt them already, and its fit does not start afresh. Give a "
                    "function of no arguments that makes an untrained one, or use nbboot.assess on "
                    "its predictions for new rows."
                )


@dataclass(frozen=True, eq=False)
class _Probe:
    training: Training
    sample: Sample

    @cached_property
    def spelling(self) -> np.ndarray | None:
        return self.training.form.spelling(self.sample.labels, self.values)

    @cached_property
    def values(self) -> np.ndarray:
        return self.sample.outcome.values(self.sample.y)

    @property
    def is_timed(self) -> bool:
        return isinstance(self.sample.outcome, Survival)

    @cached_property
    def baseline(self) -> float:
        return float(self.sample.targets().var(axis=0).sum()) or 1.0

    @cached_property
    def table(self) -> Any:
        feed, x = self.training.feed, self.sample.x
        return feed.table(x, feed.stand_ins(x, x))

    def target(self, y: np.ndarray) -> np.ndarray:
        return follow_ups(y) if self.is_timed else self.training.form.write(y, self.spelling)

    def suspects(self, estimator: Any) -> Iterator[tuple[Any, Any]]:
        """Each part that may know something, with the table as it reaches that part."""
        if _may_know(estimator):
            yield from self._within(estimator, self.table, set())

    def _within(self, part: Any, table: Any, seen: set[int]) -> Iterator[tuple[Any, Any]]:
        if id(part) in seen or is_own_clone(part) or not _may_know(part):
            return
        seen.add(id(part))
        if len(steps := steps_of(part)) > 1 and _may_know(steps[-1][-1]):
            inner = None
            with suppress(Exception):  # the user's code may raise anything
                inner = part[:-1].fit_transform(table.copy(), self.target(self.sample.y))
            if inner is not None:
                yield from self._within(steps[-1][-1], inner, seen)
        if _holds_something(part):
            if comes_from(part, "skorch") and not part.initialized_:
                with suppress(Exception):
                    part.initialize()  # keeps the weights of a module that is given as an instance
            yield part, table
        for child in children(part):
            yield from self._within(child, table, seen)

    def goes_on(self, place: int, part: Any, table: Any, before: float) -> bool:
        """Whether its loss `before` any fit is no luck, and its fit starts from there."""
        may_be_luck = not self._starts_ignorant(part, table)
        if may_be_luck and before > self._luckiest():
            return False
        is_formula = may_be_luck and _numbers_in(part, set()) <= FEW_NUMBERS
        try:
            taught, first = self._after(place, self.sample.y)
            untrained = OPTIMUM * taught + 1e-12 if is_formula else 1 - LUCK * (1 - taught)
            if may_be_luck and before > untrained:
                return False
            misled, second = self._after(place, self._shuffled())
            if misled < (1 + before) / 2:  # it keeps what it knew, whatever it is told
                return not (is_formula and misled == before)
            noise = self._distance(first, self._after(place, self.sample.y)[1])
        except Exception:  # nothing shows that its fit starts afresh
            return not is_formula
        return self._distance(first, second) > HARMLESS + REPEAT_NOISE * noise

    def copies_share(self) -> bool:
        """Whether a copy that is never fitted comes to know the rows when another learns them."""
        sample, training = self.sample, self.training
        idle, table = training.make(0), self.table
        before, again = self.loss_or_inf(idle, table), self.loss_or_inf(idle, table)
        with suppress(Exception):  # the user's code may raise anything
            rows, data = np.arange(len(sample)), (sample.x, sample.y)
            training.fit(training.make(0), sample, rows, data, sample.x)
        return before == again and self.loss_or_inf(idle, table) < min(before, IGNORANT)

    def _starts_ignorant(self, part: Any, table: Any) -> bool:
        """Whether its class, given the same arguments, always makes one that knows nothing."""
        try:
            names = inspect.signature(type(part)).parameters
            given = {name: attributes(part)[name] for name in names}
            twins = [type(part)(**given) for _ in range(2)]
        except Exception:  # it does not keep its arguments under their names
            return False
        one, other = (self.loss_or_inf(twin, table) for twin in twins)
        return one == other > IGNORANT

    def loss_or_inf(self, part: Any, table: Any) -> float:
        seed_generators(0)
        try:
            return self._loss(part, table)
        except Exception:  # as any honest estimator does before its first fit
            return np.inf

    def _luckiest(self) -> float:
        """The least loss that random starting weights may well have."""
        whole, targets = filled(self.sample), self.sample.targets()
        wide = whole.layout.one_hot(whole.x)
        wide = (wide - wide.mean(axis=0)) / np.where(np.ptp(wide, axis=0) > 0, wide.std(axis=0), 1)
        slopes, _, _, sizes = np.linalg.lstsq(wide, targets - targets.mean(axis=0))
        if np.sum(sizes**2) ** 2 >= FEW_DIRECTIONS * np.sum(sizes**4):
            return IGNORANT
        line = self._distance(targets.mean(axis=0) + wide @ slopes, targets)
        return 1 - NEAR_LINE * (1 - line)

    def _after(self, place: int, y: np.ndarray) -> tuple[float, np.ndarray]:
        """One part's loss once it has learnt `y`, and what the whole then predicts in a fold."""
        sample, estimator = self.sample, self.training.make(0)
        part, table = list(self.suspects(estimator))[place]
        part.fit(table.copy(), self.target(y))
        loss = self._loss(part, table)
        held = np.argsort(self.values, kind="stable")[1::3]
        rows, at = np.setdiff1d(np.arange(len(sample)), held), sample.x[held]
        seed_generators(0)
        fitted = self.training.fit(estimator, sample, rows, (sample.x, sample.y), at)
        return loss, fitted.predict(at)

    def _loss(self, part: Any, table: Any) -> float:
        if self.is_timed:  # its scores have no scale, so they are given the best line's
            ranks = pd.Series(np.ravel(part.predict(table.copy()))).rank().to_numpy()
            return 1 - float(np.corrcoef(ranks, self.values)[0, 1]) ** 2 if np.ptp(ranks) else 1.0
        output = "probability" if hasattr(part, "predict_proba") else "label"
        reader = Reader.of(part, self.target(self.sample.y), self.spelling, output)
        predicted = reader.unchecked(part, table.copy())
        if not (known := np.isfinite(predicted).all(axis=1)).any():
            raise ValueError("the model predicted only NaN or infinity")
        loss = self._distance(predicted[known], self.sample.targets()[known])
        # Labels that are guessed miss by twice the squared distance that the class shares do.
        return loss / 2 if self.spelling is not None and output == "label" else loss

    def _distance(self, one: np.ndarray, other: np.ndarray) -> float:
        return float(((one - other) ** 2).sum(axis=1).mean()) / self.baseline

    def _shuffled(self) -> np.ndarray:
        rng, targets = np.random.default_rng(0), self.sample.targets()
        orders = [rng.permutation(len(targets)) for _ in range(SHUFFLES)]
        return np.asarray(
            self.sample.y[max(orders, key=lambda o: self._distance(targets[o], targets))]
        )


def _may_know(estimator: Any) -> bool:
    return any(map(_holds_something, parts(estimator)))


def _may_share(part: Any) -> bool:
    """Whether its `predict` can read a store that copying does not part. Only then is a trial fit
    worth making before the run has checked its options."""
    kind = type(part)
    predict = getattr(kind, "predict", None)
    if not isinstance(predict, FunctionType) or is_standard(part) or comes_from(part, *CAREFUL):
        return False
    scopes = [*map(vars, kind.__mro__), predict.__globals__]
    named = [scope.get(name) for scope in scopes for name in predict.__code__.co_names]
    defaults = getattr(kind.__init__, "__defaults__", None) or ()
    return any(isinstance(value, _STORES) for value in (*named, *defaults))


def _holds_something(part: Any) -> bool:
    """Whether this part itself predicts, and could have learnt anything before its first fit."""
    if not hasattr(part, "predict") or is_own_clone(part):
        return False
    if comes_from(part, "skorch"):
        return hasattr(part.module, "_parameters") or bool(part.initialized_)
    return looks_fitted(part) if is_standard(part) else _numbers_in(part, set()) > 0


def _numbers_in(value: Any, seen: set[int]) -> float:
    """How many numbers it stores; infinitely many where a model inside hides them."""
    if isinstance(value, Number):
        return 1
    if id(value) in seen or isinstance(value, str | type | ModuleType | FunctionType | MethodType):
        return 0
    if seen and hasattr(value, "predict"):
        return np.inf
    seen.add(id(value))
    if isinstance(shape := getattr(value, "shape", None), tuple):
        return float(np.prod([size or 0 for size in shape]))
    if isinstance(value, dict):
        inside = [*value, *value.values()]
    elif isinstance(value, list | tuple | set | frozenset | deque):
        inside = list(value)
    else:
        slots = [getattr(value, name, None) for name in getattr(value, "__slots__", ())]
        shared = [kept for kept in vars(type(value)).values() if isinstance(kept, _STORES)]
        inside = [*attributes(value).values(), *slots, *(shared if len(seen) == 1 else [])]
    count = 0.0
    for item in inside:
        if (count := count + _numbers_in(item, seen)) > FEW_NUMBERS:
            break
    return count
