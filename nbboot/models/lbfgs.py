"""The memory of L-BFGS for a batch of problems, in single precision. Callers choose step lengths.

The two loops of the usual recursion are triangular solves with R[i, j] = step i . change j, for i
no later than j. Keeping R's inverse turns them into a few batched products.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

MEMORY = 8


@dataclass(eq=False)
class InverseHessian:
    """An estimate for each replicate: `scale` times a preconditioner, mended by the last steps.

    The preconditioner is the caller's, who passes each vector both plain and times it.

    steps, changes: (replicate, slot, parameter) of the point and of its gradient
    triangle:       (replicate, slot, slot) the inverse of R
    curvatures:     (replicate, slot, 1) the diagonal of R
    """

    steps: np.ndarray
    changes: np.ndarray
    preconditioned_changes: np.ndarray
    triangle: np.ndarray
    curvatures: np.ndarray
    scale: np.ndarray
    updates: int = 0

    @classmethod
    def start(cls, scale: np.ndarray, size: int) -> Self:
        pairs = np.zeros((3, len(scale), MEMORY, size), np.float32)
        triangle = np.zeros((len(scale), MEMORY, MEMORY), np.float32)
        return cls(pairs[0], pairs[1], pairs[2], triangle, triangle[..., :1].copy(), scale)

    def __getitem__(self, which: np.ndarray) -> Self:
        arrays = {name: part[which] for name, part in vars(self).items() if name != "updates"}
        return replace(self, **arrays)

    def times(
        self, vector: np.ndarray, preconditioned: np.ndarray, slots: int = MEMORY
    ) -> np.ndarray:
        """(replicate, parameter). Times minus the gradient, it is the next step.

        Skipping the `slots` still empty changes only rounding, which a network's path follows.
        """
        steps, triangle = self.steps[:, :slots], self.triangle[:, :slots, :slots]
        first = triangle @ (steps @ vector[..., None])
        product = preconditioned[..., None] - self.preconditioned_changes[:, :slots].mT @ first
        product *= self.scale[:, None, None]
        second = self.curvatures[:, :slots] * first - self.changes[:, :slots] @ product
        product += steps.mT @ (triangle.mT @ second)
        return np.asarray(product[..., 0])

    def update(self, step: np.ndarray, change: np.ndarray, preconditioned: np.ndarray) -> None:
        """Overwrite the oldest pair. One with no clear positive curvature leaves its slot blank."""
        slot = self.updates % MEMORY
        self.updates += 1
        curvature, square = np.vecdot(step, change), np.vecdot(change, preconditioned)
        usable = (curvature > 1e-12) & (square > 1e-12)
        usable &= curvature > 1e-4 * np.sqrt(np.abs(square) * np.vecdot(step, step))
        reciprocal = 1 / np.where(usable, curvature, np.inf)
        self.steps[:, slot], self.changes[:, slot] = step, change
        self.preconditioned_changes[:, slot] = preconditioned
        self.curvatures[:, slot, 0] = curvature
        self.triangle[:, slot] = self.triangle[:, :, slot] = 0
        overlap = self.triangle @ (self.steps @ change[..., None])
        self.triangle[:, :, slot] = -overlap[..., 0] * reciprocal[:, None]
        self.triangle[:, slot, slot] = reciprocal
        np.divide(curvature, square, out=self.scale, where=usable)
