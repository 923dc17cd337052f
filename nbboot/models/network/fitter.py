"""All replicates of a size of network train together, in single precision.

The fit to all rows is described by Laplace's method and by the length of its code.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nbboot.data.sample import Resamples, Sample
from nbboot.errors import InputError
from nbboot.models import logits
from nbboot.models.family import Description, Fits, Fitter
from nbboot.models.fitter import EachKept, Kept, KeptFit, all_rows, points_of, slices, targets_of
from nbboot.models.network.scored import ScoredBatch
from nbboot.models.network.tanh import Batch, Shape
from nbboot.models.network.training import Trained, starting_weights, train
from nbboot.models.proportional.scores import LIKELIHOODS, Baselines, likelihoods, score_count
from nbboot.models.scaling import standard_scores, standardise
from nbboot.stats.criteria.code_length import grain, residual_bits, shortest_code
from nbboot.stats.criteria.evidence import laplace_evidence

MAX_WEIGHTS = 100_000
MAX_DESCRIBED = 2_500
# Omitted rows are dropped, and the rest padded to a multiple of this. Padding to the longest in
# the chunk would make a fit's rounding, and so its path downhill, depend on its neighbours.
ROW_MULTIPLE = 32


def shape_for(sample: Sample, hidden: int) -> Shape:
    is_scored = sample.outcome.task in LIKELIHOODS
    depth = score_count(sample) if is_scored else max(1, sample.outputs - 1)
    return Shape(len(sample.layout.sources) + 1, hidden, depth)


class NetworkFitter(Fitter):
    slow = True
    random_start = True

    def __init__(self, sample: Sample, levels: tuple[Any, ...], decay: float | None) -> None:
        super().__init__(sample, levels)
        self.decay = decay
        self.shapes = [shape_for(sample, hidden) for hidden in levels]
        self.largest = max(self.shapes, key=lambda shape: shape.size)
        if self.largest.size > MAX_WEIGHTS:
            raise InputError(
                f"A network with hidden={self.largest.hidden} has {self.largest.size:,} weights; "
                f"the limit is {MAX_WEIGHTS:,}. Give fewer hidden units or inputs."
            )
        work = len(sample) * sum(shape.size for shape in self.shapes)
        self.max_chunk = int(np.clip(3e7 // work, 1, 256))

    def working_bytes(self) -> int:
        return 8 * len(self.sample) * (3 * self.largest.width + 2 * self.sample.outputs + 2)

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        prediction = np.empty((len(resamples), len(self.levels), at.shape[-2], self.sample.outputs))
        unconverged = 0
        for some, length in self._groups(resamples):
            sets = TrainingSets(self.sample, resamples[some], self.largest, length)
            points = sets.scaling.columns(points_of(at, some))
            for place, shape in enumerate(self.shapes):
                for block in slices(len(some), _training_bytes(shape, max(length, at.shape[-2]))):
                    trained = sets.train(shape, block, self.decay)
                    own = points if len(points) == 1 else points[block]
                    weights = trained.weights.astype(float)
                    prediction[some[block], place] = sets.predict(shape, weights, block, own)
                    unconverged += trained.unconverged
        return Fits(prediction, unconverged)

    def keep(self, resamples: Resamples) -> Kept:
        return EachKept.of(self._keep_one, resamples)

    def _keep_one(self, one: Resamples) -> KeptFit:
        [shape] = self.shapes
        sets = TrainingSets(self.sample, one, shape, len(self.sample))
        weights = sets.train(shape, slice(None), self.decay).weights.astype(float)
        return partial(_predict_kept, sets, shape, weights)

    def weights(self, one: Resamples) -> np.ndarray:
        [shape] = self.shapes
        sets = TrainingSets(self.sample, one, shape, len(self.sample))
        return np.asarray(sets.train(shape, slice(None), self.decay).weights[0], dtype=float)

    def with_weights(self, one: Resamples, weights: np.ndarray) -> Kept:
        [shape] = self.shapes
        if weights.shape != (shape.size,):
            raise InputError("These weights are not those of this network. Use the whole result.")
        sets = TrainingSets(self.sample, one, shape, len(self.sample))
        return EachKept([partial(_predict_kept, sets, shape, weights[None])])

    def _groups(self, resamples: Resamples) -> Iterator[tuple[np.ndarray, int]]:
        """The replicates that share a padded number of rows, and that number."""
        rows = np.count_nonzero(resamples.weights(self.sample), axis=1)
        multiple = ROW_MULTIPLE * (1 + len(self.sample) // 400)
        lengths = np.minimum(-(-rows // multiple) * multiple, len(self.sample))
        return ((np.flatnonzero(lengths == n), int(n)) for n in np.unique(lengths))

    def describe(self, seed: int) -> Description:
        if self.sample.outcome.task in LIKELIHOODS:
            return Description()
        if self.largest.size > MAX_DESCRIBED:
            return Description.lacking("too_many_weights")
        sets = TrainingSets(self.sample, all_rows(seed), self.largest, len(self.sample))
        fits = [(shape, sets.train(shape, slice(None), self.decay)) for shape in self.shapes]
        return _describe(self.sample.y, sets.batch, fits)


def _training_bytes(shape: Shape, rows: int) -> int:
    return 4 * (rows * (3 * shape.hidden * shape.depth + shape.width) + 24 * shape.size)


class TrainingSets:
    """Resamples as standardised tensors of `length` rows, with the draws for their starts."""

    def __init__(self, sample: Sample, resamples: Resamples, largest: Shape, length: int) -> None:
        self.scaling, columns = standardise(sample, resamples)
        y, counts = targets_of(sample, resamples), resamples.weights(sample)
        if length < len(sample):
            rows = np.argsort(counts == 0, axis=1, kind="stable")[:, :length]
            y, counts = (part[np.arange(len(rows))[:, None], rows] for part in (y, counts))
            columns = np.take_along_axis(columns, rows[:, None], 2)
        self.outcome, is_scored = sample.outcome, sample.outcome.task in LIKELIHOODS
        if is_scored:
            targets = np.empty(0)  # the likelihoods hold them
        elif sample.labels is not None:
            targets = logits.indicators(y, len(sample.labels))
        else:
            targets, origin, mean, self.spread = standard_scores(y[:, None], counts)
            targets *= np.sign(counts)[:, None]
            self.centre = origin + mean
        tensors = (np.ascontiguousarray(part, np.float32) for part in (columns, targets, counts))
        self.batch = Batch(largest, sample.has_classes, *tensors)
        if is_scored:
            each = tuple(likelihoods(sample.outcome, y, counts))
            starts = tuple(one.start() for one in each)
            self.batch = ScoredBatch(**vars(self.batch), likelihoods=each, points=starts)
        # Drawn unit by unit, so that a level starts alike whatever other levels there are.
        size = (largest.hidden, largest.width + largest.depth)
        self.draws = np.stack([np.random.default_rng(s).normal(size=size) for s in resamples.seeds])

    def train(self, shape: Shape, block: slice, decay: float | None) -> Trained:
        batch = replace(self.batch[block], shape=shape)
        return train(batch, starting_weights(shape, self.draws[block]), decay)

    def predict(
        self, shape: Shape, weights: np.ndarray, block: slice, points: np.ndarray
    ) -> np.ndarray:
        """(replicate, point, output)"""
        outputs = shape.forward(weights, points)[1]
        if isinstance(self.batch, ScoredBatch):
            batch = self.batch[block]
            learnt = shape.forward(weights, batch.columns)[1]
            return Baselines.fit(self.outcome, batch.likelihoods, learnt)(outputs)
        if self.batch.has_classes:
            return logits.probabilities(outputs).mT
        return np.asarray(self.centre[block] + self.spread[block] * outputs).mT


def _predict_kept(
    sets: TrainingSets, shape: Shape, weights: np.ndarray, at: np.ndarray
) -> np.ndarray:
    return np.asarray(sets.predict(shape, weights, slice(None), sets.scaling.columns(at))[0])


def _describe(y: np.ndarray, batch: Batch, fits: list[tuple[Shape, Trained]]) -> Description:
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
