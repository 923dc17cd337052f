"""One fit of a user's estimator: the forms of its inputs and targets, and its predictor."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from nbboot.data.gaps import Filling, with_calendar
from nbboot.data.layout import Layout
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models.fitter import check_probabilities
from nbboot.models.user.grouping import Grouping
from nbboot.models.user.isolation import (
    ANALYSED,
    configured,
    generator_states,
    in_one_thread,
    quiet,
    seed_generators,
    seeded,
    sklearn_config,
)
from nbboot.models.user.maker import Maker
from nbboot.models.user.parts import (
    attributes,
    comes_from,
    is_own_clone,
    parts,
    steps_of,
)
from nbboot.models.user.risks import Risks
from nbboot.models.user.weighting import learners, request_weights, weight_keywords
from nbboot.outcomes.counts import Counts
from nbboot.outcomes.survival import Survival
from nbboot.stats.calibration import score_slope
from nbboot.stats.censoring import EVENT

# XGBoost or LightGBM refuses a column whose name holds one of these.
_AWKWARD = re.compile(r'[\[\]{}<",:]')
# No rate is lower than this many events in all the exposure that a fit learnt from, since those
# rows cannot tell a lower one from it. At zero, a single event would have an infinite deviance.
LEAST_EVENTS = 0.5


@dataclass(frozen=True, eq=False)
class Feed:
    """From coded inputs to the table that an estimator takes.

    gappy:  the inputs that have a gap in the sample
    fills:  the inputs whose gaps are filled; `filling` says which of them are marked too
    origin: what is taken from each input before coding, so that dates are small numbers;
            None leaves text and dates as they are
    dtype:  that of a bare array; None keeps the form that the user passed
    dated:  the layout whose calendar is added first; the fields above then cover its columns too
    learnt: the markers that one fit has gaps enough for; None is all
    drops:  each input's first category gets no column, since an unpenalised Cox model would fail
    """

    filling: Filling
    gappy: np.ndarray
    fills: np.ndarray
    origin: np.ndarray | None = None
    dtype: Any = None
    dated: Layout | None = None
    learnt: np.ndarray | None = None
    drops: bool = False

    def _with_calendar(self, x: np.ndarray) -> np.ndarray:
        return x if self.dated is None else self.dated.add_calendar(x)

    @property
    def codes(self) -> bool:
        return self.origin is not None

    @property
    def preparation(self) -> tuple[str, ...]:
        # To code an empty label as one more category fills nothing in.
        pairs = zip(self.filling.source.inputs, self.filling.layout.inputs, strict=False)
        kept_apart = self.codes & np.array([old.categories != new.categories for old, new in pairs])
        done = {"filled": bool((self.fills & self.gappy & ~kept_apart).any()), "coded": self.codes}
        return tuple(name for name in done if done[name])

    def stand_ins(
        self, x: np.ndarray, at: np.ndarray | None, weights: np.ndarray | None = None
    ) -> np.ndarray | None:
        """What fills each input's gaps, for a fit to `x` that predicts at `at`, or anywhere."""
        counts, x = None if weights is None else weights[None], self._with_calendar(x)
        if at is None:
            return np.asarray(self.filling.values(x, counts)[0])
        at = self._with_calendar(at)
        if not (self.gappy.any() or np.isnan(at).any()):
            return None
        needed = np.isnan(at).any(axis=0) & (self.fills | ~self.gappy) | self.fills & self.gappy
        return self.filling.values(x, counts, needed)[0] if needed.any() else None

    def table(self, x: np.ndarray, stand_ins: np.ndarray | None) -> Any:
        """Always a copy, so that an estimator that works in place cannot alter the sample."""
        layout, x = self.filling.layout, self._with_calendar(x)
        if stand_ins is not None:
            x = self.filling.apply(x, np.where(self.fills, stand_ins, np.nan), self.learnt)
        if layout.trendless.any():  # the date that orders the rows reaches it only as a calendar
            inputs = tuple(item for item in layout.inputs if item.has_trend)
            x, layout = x[:, ~layout.trendless], replace(layout, inputs=inputs)
        if self.origin is None:
            return layout.decode(x) if self.dtype is None else x.astype(self.dtype)
        # Each input's first column stays in its place, for a pipeline that picks by position.
        sources = layout.sources
        is_later = np.r_[False, sources[1:] == sources[:-1]]
        kept = np.flatnonzero(is_later | ~np.roll(is_later, -1) | (not self.drops))
        order = kept[np.argsort(np.r_[False, np.diff(sources[kept]) == 0], kind="stable")]
        origin = self.origin[~self.filling.source.trendless]
        wide = layout.one_hot(x - np.pad(origin, (0, x.shape[1] - len(origin))))[:, order]
        named = layout.from_frame and all(isinstance(item.name, str) for item in layout.inputs)
        if self.dtype is None and named:
            names = _wide_names(layout)
            return pd.DataFrame(wide, columns=[names[place] for place in order])
        return np.ascontiguousarray(wide, dtype=self.dtype)


def has_text(layout: Layout) -> bool:
    """Whether any input is text, a date or a duration."""
    return any(item.categories is not None or item.dtype.kind in "mM" for item in layout.inputs)


def has_awkward_names(layout: Layout) -> bool:
    return any(_AWKWARD.search(name) for name in layout.names)


def feeds(sample: Sample, dtype: Any = None, reads_dates: bool = True) -> list[Feed]:
    """The forms worth trying, from the table as it came to the most changed.

    With a `dtype`, only bare arrays of it. Unless the estimator `reads_dates`, it gets their
    cycles even where it would take the table as it came.
    """
    layout, x = sample.layout, sample.x
    gappy, text = np.isnan(x).any(axis=0), ~layout.numeric
    none, every = np.zeros_like(gappy), np.ones_like(gappy)
    dates = np.array([item.is_date for item in layout.inputs])
    earliest = np.where(dates, np.nan_to_num(np.fmin.reduce(x, axis=0)), 0)

    # Each plan is the inputs that are filled, those of them that are marked, and the origin.
    plans: list[tuple[np.ndarray, np.ndarray, np.ndarray | None]] = []
    if dtype is None or not has_text(layout):
        plans += [(none, none, None)]
        # An encoder usually takes an empty label as one more category, so numbers come first.
        plans += [(fills, marks, None) for fills in (~text, every) for marks in (fills, none)]
    if has_text(layout):
        plans += [(text, text, earliest), (every, every, earliest), (every, none, earliest)]
    if dates.all() and gappy.any():
        # scikit-learn takes a table of dates alone, and reads an empty one as 292 years ago.
        plans = plans[1:] + plans[:1]
    if not reads_dates and layout.cyclic.any() and (dates.all() or layout.trendless.any()):
        plans.sort(key=lambda plan: plan[2] is None)

    # scikit-learn refuses a marker's name beside names that are not text.
    mixed = gappy.any() and not all(isinstance(item.name, str) for item in layout.inputs)
    awkward = mixed or has_awkward_names(layout)
    found: dict[tuple[Any, ...], Feed] = {}
    for fills, marks, origin in plans:
        numbers = origin is not None or not has_text(layout)
        for kind in [None, float] if dtype is None and awkward and numbers else [dtype]:
            key = ((fills & gappy).tobytes(), (marks & gappy).tobytes(), origin is None, kind)
            if key not in found:
                found[key] = _feed(sample, fills, marks, origin, kind)
    return list(found.values())


def _feed(
    sample: Sample, fills: np.ndarray, marks: np.ndarray, origin: np.ndarray | None, dtype: Any
) -> Feed:
    dated = None if origin is None or not sample.layout.cyclic.any() else sample.layout
    if origin is not None and dated is not None:
        sample = with_calendar(sample)
        more = (0, sample.x.shape[1] - len(fills))
        fills, marks = np.pad(fills, more, constant_values=True), np.pad(marks, more)
        origin = np.pad(origin, more)
    filling = Filling.learn(sample.layout, sample.x, marks)
    gappy, drops = np.isnan(sample.x).any(axis=0), isinstance(sample.outcome, Survival)
    return Feed(filling, gappy, fills, origin, dtype, dated, drops=drops)


def _wide_names(layout: Layout) -> list[str]:
    """A name for each column of `one_hot`. Numbers keep theirs, for a pipeline that picks them."""
    taken, names = set(layout.names), []
    for name, item in zip(layout.names, layout.inputs, strict=True):
        if item.categories is None:
            names.append(name)
        for category in item.categories or ():
            column = re.sub(r"\W", "_", f"{name}_{category}")
            while column in taken:
                column += "_"
            taken.add(column)
            names.append(column)
    return names


@dataclass(frozen=True)
class TargetForm:
    """How targets are written for `fit`.

    numbered: classes are 0, 1, ... and not the user's labels
    dense:    those numbers skip no class that the rows lack
    dtype:    None keeps the targets' own
    column:   the shape is (row, 1)
    """

    numbered: bool = False
    dense: bool = False
    dtype: Any = None
    column: bool = False

    def spelling(self, labels: tuple[Any, ...] | None, y: np.ndarray) -> np.ndarray | None:
        """What the estimator calls each label, when it learns from the coded `y`."""
        if labels is None:
            return None
        whole = all(isinstance(label, Real) and float(label).is_integer() for label in labels)
        if not self.numbered and (whole or all(isinstance(label, str) for label in labels)):
            return np.array(labels)  # which `class_weight` may name
        numbers = np.arange(len(labels))
        if whole and sorted(labels) == numbers.tolist():
            numbers = np.array(labels, dtype=np.int64)
        if self.dense:
            absent = np.bincount(y.astype(int), minlength=len(labels)) == 0
            numbers = np.argsort(np.lexsort((numbers, absent)))
        return numbers

    def write(self, y: np.ndarray, spelling: np.ndarray | None) -> np.ndarray:
        target = y if spelling is None else spelling[y.astype(int)]
        target = np.array(target, dtype=self.dtype)
        return target[:, None] if self.column else target


@dataclass(frozen=True, eq=False)
class Reader:
    """Turns what a fitted estimator answers into (point, output).

    spelling: what the estimator calls each label; None for numbers
    seen:     the label, so spelt, of each column of its probabilities or scores
    slope:    what its scores are multiplied by before they are squashed
    least:    the floor of a predicted number
    """

    spelling: np.ndarray | None = None
    output: str = "label"
    seen: np.ndarray | None = None
    slope: float = 1.0
    least: float = -np.inf

    @classmethod
    def of(
        cls, estimator: Any, target: np.ndarray, spelling: np.ndarray | None, output: str
    ) -> "Reader":
        if spelling is None or output == "label":
            return cls(spelling)
        seen = getattr(estimator, "classes_", None)
        # skorch's classes are names for the outputs of the network, whatever it was fitted to.
        if seen is None or not set(np.asarray(seen).tolist()) <= set(spelling.tolist()):
            seen = np.unique(target)
        return cls(spelling, output, np.asarray(seen))

    def scaled(
        self, estimator: Any, table: Any, target: np.ndarray, weights: np.ndarray | None
    ) -> "Reader":
        """With the slope that suits the scores of the rows that were learnt."""
        assert self.seen is not None
        slope = score_slope(_scores(estimator, table), np.equal.outer(target, self.seen), weights)
        return Reader(self.spelling, self.output, self.seen, slope)

    def unchecked(self, estimator: Any, table: Any) -> np.ndarray:
        if self.spelling is None:
            values = np.asarray(estimator.predict(table), dtype=float)
            return values.reshape(len(table), 1).clip(self.least)
        # Two classes have one output, the probability of the second.
        return self._probabilities(estimator, table)[:, int(len(self.spelling) == 2) :]

    def _probabilities(self, estimator: Any, table: Any) -> np.ndarray:
        """(point, label); labels that the estimator has not met get 0."""
        assert self.spelling is not None
        count = len(self.spelling)
        if self.seen is None:
            return np.asarray(np.eye(count)[self._positions(np.ravel(estimator.predict(table)))])
        if self.output == "probability":
            values = np.asarray(estimator.predict_proba(table), dtype=float)
            check_probabilities(values.reshape(len(table), -1))
            values = values.clip(0, 1)
        else:
            values = softmax(self.slope * _scores(estimator, table), axis=1)
        # A network has an output for every class, also for one that its rows lacked.
        fixed = values.ndim == 2 and values.shape[1] == count > len(self.seen)
        columns = np.sort(self.spelling) if fixed else self.seen
        probabilities = np.zeros((len(values), count))
        probabilities[:, self._positions(columns)] = values
        return probabilities

    def _positions(self, labels: np.ndarray) -> list[int]:
        assert self.spelling is not None
        places = {label: place for place, label in enumerate(self.spelling.tolist())}
        try:
            return [places[label] for label in labels.tolist()]
        except KeyError as error:
            raise ValueError(
                f"the model predicted {error.args[0]}, which is not a label; pass "
                "task='regression' if the target is a quantity"
            ) from None


def _scores(estimator: Any, table: Any) -> np.ndarray:
    """(row, label), also where two labels share one score."""
    scores = np.asarray(estimator.decision_function(table), dtype=float)
    return scores if scores.ndim > 1 else np.outer(scores, [0, 1])


class TakesNoWeights(InputError):
    """It ends the run, where any other error of a fit is only counted."""


@dataclass(frozen=True, eq=False)
class Predictor:
    """A fitted estimator, as a function from coded (point, input) to (point, output).

    `estimator` is the user's own, and takes what `table` makes of coded inputs.
    """

    estimator: Any
    feed: Feed
    stand_ins: np.ndarray | None
    reader: Reader | Risks
    seed: int = 0
    config: Mapping[str, Any] | None = None

    def __call__(self, at: np.ndarray) -> np.ndarray:
        with quiet(), seeded(self.seed), in_one_thread(), configured(self.config):
            return self.predict(at)

    def table(self, at: np.ndarray) -> Any:
        return self.feed.table(at, self.stand_ins)

    def predict(self, at: np.ndarray) -> np.ndarray:
        try:
            return self._read(at)
        except Exception:  # the user's code may raise anything
            # The sample had no gap in these inputs, so no trial has shown that it takes one.
            untried = np.isnan(at) & ~self.feed.gappy[: at.shape[1]]
            if self.stand_ins is None or not untried.any():
                raise
            filled = np.where(untried, self.stand_ins[: at.shape[1]], at)
            return self._read(filled)

    def _read(self, at: np.ndarray) -> np.ndarray:
        values = self.reader.unchecked(self.estimator, self.table(at))
        if not np.isfinite(values).all():
            raise ValueError("the model predicted NaN or infinity")
        return values


@dataclass(frozen=True, eq=False)
class Training:
    """All that is settled about the fits of one estimator to one sample.

    single:    networks at the end of a pipeline get their inputs in single precision
    libraries: those of neural networks that it uses
    config:    scikit-learn's, which a final model's later fits need too
    routes:    nbboot has scikit-learn route any weights, where keywords would not reach every part
    """

    maker: Maker
    feed: Feed
    form: TargetForm
    output: str
    grouping: Grouping | None
    single: bool
    libraries: tuple[str, ...]
    config: Mapping[str, Any] = field(default_factory=sklearn_config)
    routes: bool = False

    @cached_property
    def draws(self) -> list[bool]:
        """Whether its first fit drew from the global generators; empty until that is made."""
        return []

    @contextmanager
    def isolated(self) -> Iterator[None]:
        """The scope in which to make estimators and fit them."""
        threads = in_one_thread() if all(self.draws) else nullcontext()
        with seeded(0), threads, configured(self.config):
            for name in self.libraries:  # a worker may not have them yet, and imports draw numbers
                import_module(name)
            yield

    def run(
        self,
        seed: int,
        sample: Sample,
        rows: np.ndarray,
        data: tuple[np.ndarray, np.ndarray],
        at: np.ndarray | None,
        weights: np.ndarray | None = None,
    ) -> Predictor:
        """Make an estimator and `fit` it. The seed decides both, and its predictions too."""
        estimator = self.make(seed)
        before = None if self.draws else generator_states()
        predictor = self.fit(estimator, sample, rows, data, at, weights)
        if before is not None:
            predictor.predict(data[0][rows])
            self.draws.append(generator_states() != before)
        seed_generators(seed)
        return replace(predictor, seed=seed, config=self.config)

    def make(self, seed: int) -> Any:
        seed_generators(seed)
        estimator = self.maker()
        for part in parts(estimator):
            given = attributes(part)
            if given.get("random_state", 0) is None and not is_own_clone(part):
                part.random_state = seed
            if "decision_function_shape" in given:  # one score a label, not one a pair
                part.decision_function_shape = "ovr"
            if self.single and ends_in_network(part):
                from sklearn.preprocessing import FunctionTransformer

                part.steps.insert(-1, ("single precision", FunctionTransformer(_single_precision)))
        return estimator

    def fit(
        self,
        estimator: Any,
        sample: Sample,
        rows: np.ndarray,
        data: tuple[np.ndarray, np.ndarray],
        at: np.ndarray | None,
        weights: np.ndarray | None = None,
    ) -> Predictor:
        """Fit to these `rows` of `data`, the coded (x, y), so as to predict at `at` or anywhere.

        `weights` has one for each of `rows`.
        """
        if sample.time is not None:  # as an inner TimeSeriesSplit assumes
            order = np.argsort(sample.time[rows], kind="stable")
            rows, weights = rows[order], None if weights is None else weights[order]
        x, y = data[0][rows], data[1][rows]
        feed = replace(self.feed, learnt=self.feed.filling.learnt(x, weights))
        stand_ins = feed.stand_ins(x, at, weights)
        groups = None if sample.groups is None else sample.groups[rows]

        def learn(model: Any, target: np.ndarray, weights: np.ndarray | None = weights) -> Any:
            outer = ANALYSED.set(sample.layout)
            try:
                self._call_fit(model, feed.table(x, stand_ins), target, groups, weights)
            finally:
                ANALYSED.reset(outer)
            return model

        def learn_cause(cause: int, target: np.ndarray) -> Any:
            return learn(estimator if cause == EVENT else self.make(cause), target)

        if isinstance(sample.outcome, Survival):
            risks = Risks.learn(learn_cause, sample.outcome, feed.table(x, stand_ins), y, weights)
            return Predictor(estimator, feed, stand_ins, risks)
        if isinstance(sample.outcome, Counts):
            exposure = y[:, 1] if weights is None else y[:, 1] * weights
            rates = self.form.write(y[:, 0] / y[:, 1], None)
            learn(estimator, rates, exposure if has_exposure(sample) else weights)
            least = LEAST_EVENTS / exposure.sum()
            return Predictor(estimator, feed, stand_ins, Reader(least=least))
        spelling = self.form.spelling(sample.labels, y)
        learn(estimator, self.form.write(y, spelling))
        target = self.form.write(y, spelling)  # the first may have been altered in place
        reader = Reader.of(estimator, target, spelling, self.output)
        if reader.output == "score":
            reader = reader.scaled(estimator, feed.table(x, stand_ins), target, weights)
        return Predictor(estimator, feed, stand_ins, reader)

    def _call_fit(
        self,
        estimator: Any,
        table: Any,
        target: np.ndarray,
        groups: np.ndarray | None,
        weights: np.ndarray | None,
    ) -> None:
        from sklearn import config_context

        params, routes = {}, self.routes and weights is not None
        with config_context(enable_metadata_routing=True) if routes else nullcontext():
            if routes:
                request_weights(estimator)
            if weights is not None:
                refuse_unweighted(estimator, "The rows have weights")
                by_request = routes or self.config.get("enable_metadata_routing")
                keywords = ["sample_weight"] if by_request else weight_keywords(estimator)
                params = {keyword: weights.copy() for keyword in keywords or ["sample_weight"]}
            if self.grouping is None or groups is None:
                estimator.fit(table, target, **params)
            else:
                self.grouping.fit(estimator, table, target, groups, params)


def has_exposure(sample: Sample) -> bool:
    return isinstance(sample.outcome, Counts) and bool((sample.y[:, 1] != 1).any())


def refuse_unweighted(estimator: Any, reason: str) -> None:
    for part in learners(estimator):
        if not weight_keywords(part):
            raise TakesNoWeights(
                f"{reason}, but the fit method of {type(part).__name__} takes no sample_weight. "
                "Use a model that does, such as nbboot.Auto()."
            )


def ends_in_network(part: Any) -> bool:
    steps = steps_of(part)
    return bool(steps) and comes_from(steps[-1][-1], "skorch")


def _single_precision(table: Any) -> np.ndarray:
    return np.array(table.toarray() if hasattr(table, "toarray") else table, dtype=np.float32)
