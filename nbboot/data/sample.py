"""A checked sample: what every fit, split and resample works from."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nbboot.data.layout import Layout
from nbboot.outcomes.base import Outcome
from nbboot.outcomes.numbers import Numbers


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows that have a target. `x` is finite, or NaN where a cell was empty.

    `y` is coded by `outcome`, which owns all that differs between numbers and classes.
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

    def targets(self, y: np.ndarray | None = None) -> np.ndarray:
        """(..., outputs): the perfect prediction for `y`, by default the sample's own."""
        return self.outcome.targets(self.y if y is None else y)

    def take(self, keep: np.ndarray) -> "Sample":
        def recode(codes: np.ndarray | None) -> np.ndarray | None:
            return None if codes is None else np.unique(codes[keep], return_inverse=True)[1]

        return replace(
            self,
            x=self.x[keep],
            y=self.y[keep],
            rows=self.rows[keep],
            groups=recode(self.groups),
            time=recode(self.time),
            weights=None if self.weights is None else self.weights[keep],
        )

    def fingerprint(self) -> str:
        names = [(str(item.name), item.categories) for item in self.layout.inputs]
        digest = hashlib.sha256(repr((names, self.target, self.labels)).encode())
        for values in (self.x, self.y, self.groups, self.time):
            digest.update(b"-" if values is None else np.ascontiguousarray(values, "<f8").data)
        if self.weights is not None:
            digest.update(np.ascontiguousarray(self.weights, "<f8").data)
        return digest.hexdigest()
