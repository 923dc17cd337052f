"""One fit of a user's estimator, and the predictor that it leaves."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from nbboot.data.sample import Sample
from nbboot.models.user.feed import Feed
from nbboot.models.user.grouping import Grouping
from nbboot.models.user.isolation import borrowed_generators, quiet, seed_generators
from nbboot.models.user.maker import Maker
from nbboot.models.user.parts import attributes, comes_from, is_own_clone, parts, steps_of
from nbboot.models.user.targets import Reader, TargetForm


@dataclass(frozen=True, eq=False)
class Predictor:
    """A fitted estimator, as a function from coded (point, input) to (point, output).

    `estimator` is the user's own, and takes what `table` makes of coded inputs.
    """

    estimator: Any
    feed: Feed
    stand_ins: np.ndarray | None
    reader: Reader

    def __call__(self, at: np.ndarray) -> np.ndarray:
        with quiet():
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
    seeds_all: it may draw from the global generators
    libraries: those of neural networks that it uses
    """

    maker: Maker
    feed: Feed
    form: TargetForm
    output: str
    grouping: Grouping | None
    single: bool
    seeds_all: bool
    libraries: tuple[str, ...]

    def isolated(self) -> AbstractContextManager[None]:
        """The scope in which to make estimators and fit them."""
        if not self.seeds_all:
            return nullcontext()
        for name in self.libraries:  # a worker may not have them yet, and imports draw numbers
            import_module(name)
        return borrowed_generators(in_turn=bool(self.libraries))

    def seed(self, seed: int) -> None:
        if self.seeds_all:
            seed_generators(seed)

    def make(self, seed: int) -> Any:
        self.seed(seed)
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
    ) -> Predictor:
        """Fit to these `rows` of `data`, the coded (x, y), so as to predict at `at` or anywhere."""
        if sample.time is not None:  # as an inner TimeSeriesSplit assumes
            rows = rows[np.argsort(sample.time[rows], kind="stable")]
        x, y = data[0][rows], data[1][rows]
        stand_ins = self.feed.stand_ins(x, at)
        spelling = self.form.spelling(sample.labels, y)
        table, target = self.feed.table(x, stand_ins), self.form.write(y, spelling)
        if self.grouping is None or sample.groups is None:
            estimator.fit(table, target)
        else:
            self.grouping.fit(estimator, table, target, sample.groups[rows])
        if spelling is None:
            return Predictor(estimator, self.feed, stand_ins, Reader())
        target = self.form.write(y, spelling)  # the first may have been altered in place
        reader = Reader.of(estimator, target, spelling, self.output)
        if reader.output == "score":
            reader = reader.scaled(estimator, self.feed.table(x, stand_ins), target)
        return Predictor(estimator, self.feed, stand_ins, reader)


def ends_in_network(part: Any) -> bool:
    steps = steps_of(part)
    return bool(steps) and comes_from(steps[-1][-1], "skorch")


def _single_precision(table: Any) -> np.ndarray:
    return np.array(table.toarray() if hasattr(table, "toarray") else table, dtype=np.float32)
