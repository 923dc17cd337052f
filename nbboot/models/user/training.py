"""One fit of a user's estimator, and the predictor that it leaves."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models.user.feed import Feed
from nbboot.models.user.grouping import Grouping
from nbboot.models.user.isolation import (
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
    children,
    comes_from,
    deciders,
    is_own_clone,
    is_standard,
    parts,
    steps_of,
)
from nbboot.models.user.targets import Reader, TargetForm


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
    reader: Reader
    seed: int = 0
    config: Mapping[str, Any] | None = None

    def __call__(self, at: np.ndarray) -> np.ndarray:
        with quiet(), seeded(self.seed), in_one_thread(), configured(self.config):
            return self.predict(at)

    def table(self, at: np.ndarray) -> Any:
        return self.feed.table(at, self.stand_ins)

    def predict(self, at: np.ndarray) -> np.ndarray:
        try:
            return self.reader.read(self.estimator, self.table(at))
        except Exception:  # the user's code may raise anything
            # The sample had no gap in these inputs, so no trial has shown that it takes one.
            untried = np.isnan(at) & ~self.feed.gappy
            if self.stand_ins is None or not untried.any():
                raise
            filled = np.where(untried, self.stand_ins, at)
            return self.reader.read(self.estimator, self.table(filled))


@dataclass(frozen=True, eq=False)
class Training:
    """All that is settled about the fits of one estimator to one sample.

    single:    networks at the end of a pipeline get their inputs in single precision
    libraries: those of neural networks that it uses
    config:    scikit-learn's, which a final model's later fits need too
    """

    maker: Maker
    feed: Feed
    form: TargetForm
    output: str
    grouping: Grouping | None
    single: bool
    libraries: tuple[str, ...]
    config: Mapping[str, Any] = field(default_factory=sklearn_config)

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
        stand_ins = self.feed.stand_ins(x, at, weights)
        spelling = self.form.spelling(sample.labels, y)
        table, target = self.feed.table(x, stand_ins), self.form.write(y, spelling)
        params = {} if weights is None else self._weight_params(estimator, weights)
        if self.grouping is None or sample.groups is None:
            estimator.fit(table, target, **params)
        else:
            self.grouping.fit(estimator, table, target, sample.groups[rows], params)
        if spelling is None:
            return Predictor(estimator, self.feed, stand_ins, Reader())
        target = self.form.write(y, spelling)  # the first may have been altered in place
        reader = Reader.of(estimator, target, spelling, self.output)
        if reader.output == "score":
            reader = reader.scaled(estimator, self.feed.table(x, stand_ins), target)
        return Predictor(estimator, self.feed, stand_ins, reader)

    def _weight_params(self, estimator: Any, weights: np.ndarray) -> dict[str, np.ndarray]:
        if not (keywords := _weight_keywords(estimator)):
            name = type(deciders(estimator)[-1]).__name__
            raise TakesNoWeights(
                f"The rows have weights, but the fit method of {name} takes no sample_weight. "
                "Use a model that does, or leave the weights out."
            )
        if self.config.get("enable_metadata_routing") or (self.grouping and self.grouping.routed):
            keywords = ["sample_weight"]  # the estimator's own requests say where it goes
        return {keyword: weights.copy() for keyword in keywords}


def _weight_keywords(estimator: Any) -> list[str]:
    """The arguments of `fit` that bring weights to the model, and to each step that takes them."""
    if steps := steps_of(estimator):
        found = [[f"{name}__{key}" for key in _weight_keywords(step)] for name, step in steps]
        return found[-1] and [keyword for keywords in found for keyword in keywords]
    if not hasattr(estimator, "fit"):  # "passthrough"
        return []
    taken = inspect.signature(estimator.fit).parameters
    if "sample_weight" in taken or comes_from(estimator, "keras"):
        return ["sample_weight"]
    # A search, a vote or a transformed target hands its keywords on to the model inside.
    hands_on = is_standard(estimator) and any(p.kind is p.VAR_KEYWORD for p in taken.values())
    inner = [child for child in children(estimator) if hasattr(child, "predict")]
    return _weight_keywords(inner[0]) if hands_on and inner else []


def ends_in_network(part: Any) -> bool:
    steps = steps_of(part)
    return bool(steps) and comes_from(steps[-1][-1], "skorch")


def _single_precision(table: Any) -> np.ndarray:
    return np.array(table.toarray() if hasattr(table, "toarray") else table, dtype=np.float32)
