"""A checked sample, and the resamples of it that populations make and models are fitted to."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from nbboot.data.layout import Layout
from nbboot.errors import InputError
from nbboot.outcomes.base import Outcome
from nbboot.outcomes.numbers import Numbers

if TYPE_CHECKING:
    from nbboot.data.roles import Role
    from nbboot.data.subjects import Subjects


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows that have a target. `x` is finite, or NaN where a cell was empty.

    `y` is (row,) or (row, k), as `outcome` codes it. That owns all that differs between targets.
    `groups` holds codes from 0 and `time` ranks from 0. `rows` are positions in the user's table.
    With `weights`, a row counts as that many rows in a fit, and in that proportion in a mean.
    """

    x: np.ndarray
    y: np.ndarray
    layout: Layout
    rows: np.ndarray
    target: str = "y"
    outcome: Outcome = field(default_factory=Numbers)
    groups: np.ndarray | None = None
    time: np.ndarray | None = None
    rows_dropped: int = 0
    weights: np.ndarray | None = None
    reading: dict[str, Any] | None = None  # how the file spelt each column, if there was a file
    roles: tuple["Role", ...] = ()
    subjects: "Subjects | None" = None  # what gave the `groups`, where the user gave none
    rows_void: int = 0  # left out for a weight or an exposure of 0
    usual_order: list[int] | None = None  # of plain classes that seem to have one
    # With several targets: the rows of them all, which are what is dealt to folds and holdouts.
    joint: "Sample | None" = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def labels(self) -> tuple[Any, ...] | None:
        return self.outcome.labels

    @property
    def has_classes(self) -> bool:
        return self.outcome.has_classes

    @property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.x).any())

    @property
    def independent(self) -> bool:
        return self.groups is None and self.time is None

    @property
    def outputs(self) -> int:
        return self.outcome.outputs

    @cached_property
    def score_weights(self) -> np.ndarray | None:
        """How much each row counts in a score: its weight, times any for censoring."""
        return self.outcome.score_weights(self.y, self.weights)

    @property
    def is_followed(self) -> bool:
        """Whether the rows that are scored can stand for the others, as they do unless censoring
        ends every follow-up before the horizon."""
        total = len(self) if self.weights is None else self.weights.sum()
        return self.score_weights is None or bool(np.isclose(self.score_weights.sum() / total, 1))

    def targets(self, y: np.ndarray | None = None) -> np.ndarray:
        """(..., row, k): what predictions are scored against, by default for the sample's `y`."""
        return self.outcome.targets(self.y if y is None else y)

    def take(self, keep: np.ndarray) -> "Sample":
        def recode(codes: np.ndarray | None) -> np.ndarray | None:
            return None if codes is None else np.unique(codes[keep], return_inverse=True)[1]

        is_whole = keep.dtype == bool and keep.all()  # as scored rows mostly are, so spare the copy
        return replace(
            self,
            x=self.x if is_whole else self.x[keep],
            y=self.y[keep],
            rows=self.rows[keep],
            groups=recode(self.groups),
            time=recode(self.time),
            weights=None if self.weights is None else self.weights[keep],
        )

    def dealt(self) -> tuple["Sample", np.ndarray]:
        """The sample whose rows are dealt to folds, and the places of this one's rows in it."""
        if self.joint is None:
            return self, np.arange(len(self))
        return self.joint, np.searchsorted(self.joint.rows, self.rows)

    def fingerprint(self) -> str:
        names = [(str(item.name), item.categories) for item in self.layout.inputs]
        digest = hashlib.sha256(repr((names, self.target, self.labels)).encode())
        for values in (self.x, self.y, self.groups, self.time):
            digest.update(b"-" if values is None else np.ascontiguousarray(values, "<f8").data)
        if self.outcome.options:
            digest.update(repr((self.outcome.task, self.outcome.state)).encode())
        if self.weights is not None:
            digest.update(np.ascontiguousarray(self.weights, "<f8").data)
        if self.joint is not None:
            digest.update(self.joint.fingerprint().encode())
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Resamples:
    """A chunk of training sets, each told by how it differs from the sample.

    Parameters
    ----------
    seeds : ndarray of shape (replicate,)
        Integers below 2**32, for fits that draw random numbers.
    counts : ndarray of shape (replicate, row), optional
        How often each row occurs, as floats. A row that is held out has 0. None is once each.
        Where rows have weights, a fitter gets the counts times those, which may be fractions.
    y : ndarray of shape (replicate, row) or (replicate, row, k), optional
        New coded targets. None is the sample's.
    x : ndarray of shape (replicate, row, input), optional
        New coded inputs, NaN where a cell is empty. None is the sample's.

    Examples
    --------
    >>> import numpy as np
    >>> from nbboot.data.sample import Resamples
    >>> leave_one_out = Resamples(seeds=np.arange(8), counts=1 - np.eye(8))
    >>> len(leave_one_out[:3])
    3
    """

    seeds: np.ndarray
    counts: np.ndarray | None = None
    y: np.ndarray | None = None
    x: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, which: slice | np.ndarray) -> "Resamples":
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return Resamples(**{name: part[which] for name, part in parts.items() if part is not None})

    @staticmethod
    def join(chunks: Sequence["Resamples"]) -> "Resamples":
        if len(chunks) == 1:
            return chunks[0]
        names = [f.name for f in fields(Resamples) if getattr(chunks[0], f.name) is not None]
        return Resamples(**{n: np.concatenate([getattr(c, n) for c in chunks]) for n in names})

    def weights(self, sample: Sample) -> np.ndarray:
        """(replicate, row) counts, ones included, times the sample's weights."""
        counts = np.ones((len(self), len(sample))) if self.counts is None else self.counts
        return counts if sample.weights is None else counts * sample.weights

    def materialise(self, sample: Sample, replicate: int) -> tuple[np.ndarray, np.ndarray]:
        """One training set as plain rows `(x, y)`, copies included."""
        x = sample.x if self.x is None else self.x[replicate]
        y = sample.y if self.y is None else self.y[replicate]
        rows, weights = as_rows(self[np.array([replicate])].weights(sample)[0])
        if weights is not None:
            raise InputError(
                "These rows have fractional weights, which materialise cannot give as copies. "
                "Weight the fit by resamples.weights(sample)."
            )
        return x[rows], y[rows]


def as_rows(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """One training set's rows. Whole counts give copies; others give rows with weights."""
    if (counts % 1).any():
        return np.flatnonzero(counts), counts[counts > 0]
    return np.repeat(np.arange(len(counts)), counts.astype(int)), None


def fit_seeds(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.integers(2**32, size=count)
