"""Degrees of freedom, evidence and code lengths of networks fitted to all rows."""

from dataclasses import replace

import numpy as np

from nbboot.models import logits
from nbboot.models.blocks import slices
from nbboot.models.family import Description
from nbboot.models.network.tanh import Batch, Shape
from nbboot.models.network.training import Trained
from nbboot.stats.criteria.code_length import grain, residual_bits, shortest_code
from nbboot.stats.criteria.evidence import laplace_evidence


def describe_networks(
    y: np.ndarray, batch: Batch, fits: list[tuple[Shape, Trained]]
) -> Description:
    """`batch` holds the one training set, with `y` standardised or as class indicators."""
    batch = replace(batch, columns=batch.columns.astype(float))
    levels = [_Level(replace(batch, shape=shape), trained) for shape, trained in fits]
    if batch.has_classes:
        return Description.of(level.for_classes() for level in levels)
    cell = grain(y, y.var() * 2 * min(level.loss(level.weights) for level in levels))
    return Description.of(level.for_quantity(float(y.std()), cell) for level in levels)


class _Level:
    """The evidence is that of the one optimum found, at the fit's own decay. Optima that only
    reorder or flip units are not counted: idle and twin units would be counted many times."""

    def __init__(self, batch: Batch, trained: Trained) -> None:
        self.batch, self.weights = batch, trained.weights[0].astype(float)
        self.penalty = trained.decay[0] * batch.shape.decay_shares().astype(float)

    def loss(self, weights: np.ndarray) -> float:
        outputs, targets = self.batch.forward(weights[None])[1], self.batch.targets
        if self.batch.has_classes:
            return float(logits.log_loss(outputs, targets).sum())
        return float(np.square(outputs - targets).sum() / 2)

    def curvature(self) -> np.ndarray:
        batch, weights, size = self.batch, self.weights[None], len(self.weights)
        total = np.zeros((size, size))
        for rows in slices(batch.counts.shape[1], 8 * size * batch.targets.shape[1]):
            part = replace(batch, columns=batch.columns[..., rows], counts=batch.counts[:, rows])
            total += part.gauss_newton(weights, part.forward(weights))[0]
        return total

    def for_classes(self) -> tuple[float, ...]:
        weights = self.weights
        return (
            *laplace_evidence(-self.loss(weights), self.curvature(), weights, self.penalty),
            *shortest_code(weights, lambda rounded: self.loss(rounded) / np.log(2)),
        )

    def for_quantity(self, spread: float, cell: float) -> tuple[float, ...]:
        weights, rows, loss = self.weights, self.batch.counts.shape[1], self.loss(self.weights)
        noise = max((2 * loss + self.penalty @ weights**2) / (rows - 1), 1e-12)
        likelihood = -loss / noise - rows / 2 * np.log(2 * np.pi * noise)
        df, evidence = laplace_evidence(
            likelihood, self.curvature() / noise, weights, self.penalty / noise
        )
        # Laplace's method again, for the log of the noise's scale; then back to the target's units.
        evidence += np.log(np.pi / (rows - 1)) / 2 - (rows - 1) * np.log(spread)

        def data_bits(rounded: np.ndarray) -> float:
            return float(
                residual_bits(np.array(2 * self.loss(rounded) / rows), rows, cell / spread)
            )

        return df, evidence, *shortest_code(weights, data_bits)
