"""A checked sample: what every fit, split and resample works from."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nbboot.data.layout import Layout


@dataclass(frozen=True, eq=False)
class Sample:
    """Complete, finite rows.

    For classes, `y` holds positions in `labels`; of two labels the positive one is last.
    `groups` holds codes from 0 and `time` ranks from 0. `rows` are positions in the user's table.
    """

    x: np.ndarray
    y: np.ndarray
    layout: Layout
    rows: np.ndarray
    target: str = "y"
    labels: tuple[Any, ...] | None = None
    groups: np.ndarray | None = None
    time: np.ndarray | None = None
    rows_dropped: int = 0

    def __len__(self) -> int:
        return len(self.y)

    @property
    def has_classes(self) -> bool:
        return self.labels is not None

    @property
    def independent(self) -> bool:
        return self.groups is None and self.time is None

    @property
    def outputs(self) -> int:
        """Numbers in one prediction: one a label for three or more classes, otherwise one."""
        return len(self.labels) if self.labels is not None and len(self.labels) > 2 else 1

    def targets(self, y: np.ndarray | None = None) -> np.ndarray:
        """(..., outputs): the perfect prediction for `y`, by default the sample's own."""
        values = (self.y if y is None else y)[..., None]
        return values if self.outputs == 1 else np.equal(values, np.arange(self.outputs)) * 1.0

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
        )

    def fingerprint(self) -> str:
        names = [(str(item.name), item.categories) for item in self.layout.inputs]
        digest = hashlib.sha256(repr((names, self.target, self.labels)).encode())
        for values in (self.x, self.y, self.groups, self.time):
            digest.update(b"-" if values is None else np.ascontiguousarray(values, "<f8").data)
        return digest.hexdigest()
