"""Refuse an object that may bring to a fit what it has learnt before."""

import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from numbers import Number
from types import FunctionType
from typing import Any

import numpy as np

from nbboot.data.gaps import filled
from nbboot.data.sample import Sample
from nbboot.errors import FitWarning, InputError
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
from nbboot.models.user.targets import Reader
from nbboot.models.user.training import Training

# Skill is the share of the mean's loss that predictions remove. Less than this is none.
LEAST_SKILL = 0.1
# Inputs that span fewer directions than this let random weights point the right way by chance,
FEW_DIRECTIONS = 10
# but hardly ever so well as to reach this share of the best straight line's skill.
NEAR_LINE = 0.95
# Random starting weights are seldom lucky this many times in a row.
STARTS = 5
# An object with no more numbers than this is a formula, which a good guess may have set.
FEW_NUMBERS = 10
# Copies of these libraries' estimators share nothing, and a trial fit of one is dear.
CAREFUL = ("skorch", "keras")


def refuse_trained(training: Training, sample: Sample) -> None:
    with quiet(), warnings.catch_warnings(action="ignore"), training.isolated():
        pieces = parts(training.make(0))
        if all(is_standard(part) and not attributes(part).get("warm_start") for part in pieces):
            return
        trial = _Trial(training, sample)
        if any(map(_may_share, pieces)) and trial.copies_share():
            raise InputError(
                f"Fitting one copy of the model {type(pieces[0]).__name__} teaches every other "
                "copy, so it would be tested on rows that it has learnt. Keep what it learns in "
                "attributes that fit creates, not in its class, a default argument or a global."
            )
        for part, _ in [] if training.maker.calls else trial.predicting(0):
            if not hasattr(part, "get_params"):
                raise InputError(
                    f"The model {type(part).__name__} can predict before any fit, so its copies "
                    "would keep whatever it has learnt. Give a function of no arguments that makes "
                    f"an untrained one, such as lambda: {type(pieces[0]).__name__}(...)."
                )
        for seed in range(STARTS):
            skilled = [found for found in trial.predicting(seed) if found[1] > LEAST_SKILL]
            if not skilled:
                return
    name, luck = type(skilled[0][0]).__name__, _luckiest(sample)
    problem = f"The model {name} predicts these rows too well before any fit"
    if any(skill > luck and _numbers_in(part) > FEW_NUMBERS for part, skill in skilled):
        raise InputError(
            f"{problem}, as if it had learnt them. Give a function of no arguments that makes an "
            "untrained one, or set its starting values in fit. To score a trained model, use "
            "nbboot.assess on its predictions for new rows."
        )
    warnings.warn(
        f"{problem}. A good guess or a lucky seed does no harm, but if its numbers were fitted to "
        "these rows, the figures flatter it. Give a function that makes an untrained one.",
        FitWarning,
        stacklevel=2,
    )


class _Trial:
    def __init__(self, training: Training, sample: Sample) -> None:
        self.training, self.sample = training, sample
        self.spelling = training.form.spelling(sample.labels, sample.y)
        self.table = training.feed.table(sample.x, training.feed.stand_ins(sample.x, sample.x))

    @property
    def target(self) -> np.ndarray:
        return self.training.form.write(self.sample.y, self.spelling)

    def predicting(self, seed: int) -> Iterator[tuple[Any, float]]:
        """Each part that predicts before any fit, with its skill on the table that reaches it."""
        waiting, seen = [(self.training.make(seed), self.table)], set()
        for part, table in waiting:
            if id(part) in seen or is_own_clone(part) or not any(map(_may_know, parts(part))):
                continue
            seen.add(id(part))
            if len(steps := steps_of(part)) > 1:
                with suppress(Exception):  # the user's code may raise anything
                    inner = part[:-1].fit_transform(table.copy(), self.target)
                    waiting.append((steps[-1][-1], inner))
            waiting += [(child, table) for child in children(part)]
            if comes_from(part, "skorch") and _may_know(part) and not part.initialized_:
                with suppress(Exception):
                    part.initialize()  # keeps the weights of a module that is given as an instance
            if _may_know(part) and (skill := self.skill(part, table)) > -np.inf:
                yield part, skill

    def copies_share(self) -> bool:
        """Whether a copy that is never fitted comes to know the rows when another learns them."""
        sample, training, idle = self.sample, self.training, self.training.make(0)
        before = self.skill(idle, self.table)
        with suppress(Exception):
            rows, data = np.arange(len(sample)), (sample.x, sample.y)
            training.fit(training.make(0), sample, rows, data, sample.x)
        return self.skill(idle, self.table) > max(before, LEAST_SKILL)

    def skill(self, part: Any, table: Any) -> float:
        seed_generators(0)
        output = "probability" if hasattr(part, "predict_proba") else "label"
        try:
            reader = Reader.of(part, self.target, self.spelling, output)
            misses = reader.read(part, table.copy()) - self.sample.targets()
        except Exception:  # as any honest estimator does before its first fit
            return -np.inf
        loss = float(np.square(misses).mean() / (self.sample.targets().var(axis=0).mean() or 1))
        # Labels that are guessed miss by twice the squared distance that the class shares do.
        return 1 - (loss / 2 if self.spelling is not None and output == "label" else loss)


def _luckiest(sample: Sample) -> float:
    """The most skill that random starting weights may well have."""
    whole, targets = filled(sample), sample.targets() - sample.targets().mean(axis=0)
    wide = whole.layout.one_hot(whole.x)
    wide = (wide - wide.mean(axis=0)) / np.where(np.ptp(wide, axis=0) > 0, wide.std(axis=0), 1)
    slopes, _, _, sizes = np.linalg.lstsq(wide, targets)
    if np.sum(sizes**2) ** 2 >= FEW_DIRECTIONS * np.sum(sizes**4):
        return LEAST_SKILL
    return NEAR_LINE * float(np.square(wide @ slopes).sum() / np.square(targets).sum())


def _may_know(part: Any) -> bool:
    """Whether this part itself predicts, and holds anything that it could have learnt."""
    if not hasattr(part, "predict") or is_own_clone(part):
        return False
    if comes_from(part, "skorch"):
        return hasattr(part.module, "_parameters") or bool(part.initialized_)
    return looks_fitted(part) if is_standard(part) else _numbers_in(part) > 0


def _may_share(part: Any) -> bool:
    """Whether its `predict` can read a store that copying does not part."""
    kind = type(part)
    predict = getattr(kind, "predict", None)
    if not isinstance(predict, FunctionType) or is_standard(part) or comes_from(part, *CAREFUL):
        return False
    scopes = [*map(vars, kind.__mro__), predict.__globals__]
    named = [scope.get(name) for scope in scopes for name in predict.__code__.co_names]
    defaults = getattr(kind.__init__, "__defaults__", None) or ()
    return any(isinstance(value, list | dict | deque) for value in (*named, *defaults))


def _numbers_in(part: Any) -> float:
    """How many it holds; infinitely many where another object may hide them."""

    def count(value: Any) -> float:
        if isinstance(value, dict | list | tuple):
            return sum(map(count, value.items() if isinstance(value, dict) else value))
        if isinstance(value, Number | np.ndarray):
            return np.asarray(value).size
        return 0 if value is None or isinstance(value, str | FunctionType) else np.inf

    return np.inf if _may_share(part) else count(object.__getstate__(part))
