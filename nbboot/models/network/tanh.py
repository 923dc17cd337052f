"""A batch of networks with one hidden layer of tanh units: outputs, loss and derivatives."""

from dataclasses import dataclass, replace

import numpy as np

from nbboot.models import logits

# The share of the decay that falls on hidden biases. With none, an idle unit's would drift.
BIAS_DECAY = 0.1
# A share of the target's variance. On exact data it keeps the decay above zero.
LEAST_NOISE = 1e-4

# The units (replicate, unit, row) and the outputs (replicate, output, row).
Forward = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Shape:
    """`width` columns (ones first) feed `hidden` units, which feed `depth` outputs or logits.

    Weights are (replicate, size): each unit's bias and inputs, the outputs' weights, their biases.
    """

    width: int
    hidden: int
    depth: int

    @property
    def size(self) -> int:
        return self.hidden * (self.width + self.depth) + self.depth

    def split(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Views of (replicate, unit, column), (replicate, output, unit), (replicate, output, 1)."""
        count, cut = len(weights), self.hidden * self.width
        return (
            weights[:, :cut].reshape(count, self.hidden, self.width),
            weights[:, cut : -self.depth].reshape(count, self.depth, self.hidden),
            weights[:, -self.depth :, None],
        )

    def decay_shares(self) -> np.ndarray:
        shares = np.ones((1, self.size), np.float32)
        inner, _, bias = self.split(shares)
        inner[..., 0], bias[:] = BIAS_DECAY, 0
        return np.asarray(shares[0])

    def forward(self, weights: np.ndarray, columns: np.ndarray) -> Forward:
        inner, outer, bias = self.split(weights)
        units = inner @ columns
        np.tanh(units, out=units)
        outputs = outer @ units
        outputs += bias
        return units, outputs


@dataclass(frozen=True, eq=False)
class Batch:
    """Training sets: columns (replicate, column, row), targets (replicate, output, row), counts.

    The loss is half the sum of squared errors; for classes it is the summed log loss.
    """

    shape: Shape
    has_classes: bool
    columns: np.ndarray
    targets: np.ndarray
    counts: np.ndarray

    def __getitem__(self, which: slice | np.ndarray) -> "Batch":
        columns = self.columns if len(self.columns) == 1 else self.columns[which]
        return replace(
            self, columns=columns, targets=self.targets[which], counts=self.counts[which]
        )

    def forward(self, weights: np.ndarray) -> Forward:
        return self.shape.forward(weights, self.columns)

    def residuals(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The loss, and its gradient by the outputs."""
        if self.has_classes:
            residuals = logits.loss_gradient(logits.probabilities(outputs), self.targets)
            residuals *= self.counts[:, None]
            return np.vecdot(logits.log_loss(outputs, self.targets), self.counts), residuals
        errors = outputs - self.targets
        residuals = errors * self.counts[:, None]
        return np.vecdot(residuals[:, 0], errors[:, 0]) / 2, residuals

    def root(self, outputs: np.ndarray) -> np.ndarray:
        """(replicate, output, side, row): a root of the loss's curvature in the outputs."""
        root = np.sqrt(self.counts)[:, None, None]
        if self.has_classes:
            root = root * logits.hessian_root(logits.probabilities(outputs))
        return np.asarray(root)

    def noise(self, weights: np.ndarray, loss: np.ndarray, determined: np.ndarray) -> np.ndarray:
        """How much of the loss makes a nat of evidence. Copies of a row are no new evidence."""
        rows = np.count_nonzero(self.counts, axis=1)
        if self.has_classes:
            return np.asarray(self.counts.sum(axis=1) / rows)
        return np.asarray(np.maximum(2 * loss / np.maximum(rows - 1 - determined, 1), LEAST_NOISE))

    def revised(self, weights: np.ndarray, decay: np.ndarray) -> "tuple[Batch, np.ndarray] | None":
        """With the loss's own parameters fitted again, and the weights to match, if it has any."""
        return None

    def evaluate(self, weights: np.ndarray, forward: Forward) -> tuple[np.ndarray, np.ndarray]:
        """The loss and its gradient, without the decay."""
        units, outputs = forward
        loss, residuals = self.residuals(outputs)
        gradient = np.empty_like(weights)
        inner, outer, bias = self.shape.split(gradient)
        outer[:] = residuals @ units.mT
        bias[..., 0] = residuals.sum(axis=2)
        back = _tanh_derivative(units)
        outer_weights = self.shape.split(weights)[1].mT
        if self.shape.depth == 1:
            back *= residuals
            np.multiply(back @ self.columns.mT, outer_weights, out=inner)
        else:
            back *= outer_weights @ residuals
            inner[:] = back @ self.columns.mT
        return loss, gradient

    def sensitivities(self, weights: np.ndarray, forward: Forward) -> tuple[np.ndarray, np.ndarray]:
        """The `root`, and that carried back to the units' sums (replicate, unit, side, row)."""
        units, outputs = forward
        root = self.root(outputs)
        outer = self.shape.split(weights)[1].mT
        count, depth, sides, rows = root.shape
        flat = root.reshape(count, depth, -1)
        back = (outer * flat if depth == 1 else outer @ flat).reshape(count, -1, sides, rows)
        back *= _tanh_derivative(units)[:, :, None]
        return root, back

    def gauss_newton(self, weights: np.ndarray, forward: Forward) -> np.ndarray:
        """(replicate, size, size): the loss's Hessian, less the terms that residuals multiply."""
        root, back = self.sensitivities(weights, forward)
        count, hidden, sides, rows = back.shape
        width, depth = self.shape.width, self.shape.depth
        jacobian = np.empty((count, self.shape.size, sides, rows), weights.dtype)
        inner = jacobian[:, : hidden * width].reshape(count, hidden, width, sides, rows)
        outer = jacobian[:, hidden * width : -depth].reshape(count, depth, hidden, sides, rows)
        np.multiply(back[:, :, None], self.columns[:, None, :, None], out=inner)
        np.multiply(root[:, :, None], forward[0][:, None, :, None], out=outer)
        jacobian[:, -depth:] = root
        flat = jacobian.reshape(count, self.shape.size, -1)
        return np.asarray(flat @ flat.mT)


def _tanh_derivative(units: np.ndarray) -> np.ndarray:
    square = np.square(units)
    return np.asarray(np.subtract(1, square, out=square))
