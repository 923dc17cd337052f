"""Refit the user's network to a chunk of resamples, in stacks that stay near the cache."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from nbboot.data.sample import Resamples, Sample
from nbboot.errors import FitError, InputError
from nbboot.models.fitter import (
    EachKept,
    Fits,
    Fitter,
    Kept,
    KeptFit,
    points_of,
    slices,
    targets_of,
)
from nbboot.models.proportional.scores import Baselines, likelihoods, score_count
from nbboot.models.torch.blueprint import Blueprint, Stacking, examine
from nbboot.models.torch.isolation import isolated
from nbboot.models.torch.recipe import Recipe
from nbboot.models.torch.rows import CHECK_EVERY, Coding, Lessons, TrainingSet, tensor
from nbboot.models.torch.scored import Cuts, Hazards, Scored, loss_for
from nbboot.models.torch.stacks import LANES, Loss, Stack
from nbboot.models.torch.training import train

# One step's tensors. Larger stacks share torch's cost a call among more fits, but leave the cache.
STACK_BYTES, GPU_STACK_BYTES = 4 * 2**20, 2**30
# Rows times weights in a chunk: a few seconds' work, so that progress shows.
CHUNK_WORK, MAX_CHUNK, MAX_CHUNK_ALONE = 1e8, 256, 4
# Rows are padded by up to LANES for each of these, which adds at most a twelfth to long tables.
ROWS_A_LANE = 400
# Bounds the memory of a stack's predictions.
POINTS_AT_ONCE = 2_048
DIVERGED = "the network predicted NaN or infinity; a lower lr may help"


class TorchFitter(Fitter):
    slow = lean = random_start = True

    def __init__(
        self,
        sample: Sample,
        levels: tuple[Any, ...],
        build: Callable[..., Any],
        arguments: Sequence[tuple[Any, ...]],
        recipe: Recipe,
    ) -> None:
        """`arguments` has, for each level, what `build` takes after the inputs and outputs."""
        super().__init__(sample, levels)
        self.recipe, self.loss = recipe, loss_for(sample.outcome)
        if isinstance(self.loss, Hazards | Cuts) and recipe.batch_size == 1:
            raise InputError("This target is learnt by comparing rows. Give a batch_size above 1.")
        outputs = score_count(sample) if isinstance(self.loss, Scored) else sample.outputs
        sizes = len(sample.layout.sources), outputs
        self.blueprints = [Blueprint(build, *sizes, level, recipe.device) for level in arguments]
        with isolated(recipe.device):
            self.methods = [examine(blueprint, self.loss) for blueprint in self.blueprints]
        work = len(sample) * sum(method.weights for method in self.methods)
        if not all(method.stack.takes_counts for method in self.methods):
            self.max_chunk = MAX_CHUNK_ALONE
        elif recipe.device == "cpu":
            self.max_chunk = int(np.clip(CHUNK_WORK // work, 1, MAX_CHUNK))
        else:
            self.max_chunk = MAX_CHUNK

    def working_bytes(self) -> int:
        return 16 * len(self.sample) * (len(self.sample.layout.sources) + self.sample.outputs + 1)

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        shape = (len(resamples), len(self.levels), at.shape[-2], self.sample.outputs)
        prediction, unconverged, errors = np.full(shape, np.nan), 0, []
        sets = self.training_sets(resamples)
        with isolated(self.recipe.device):
            for place, method in enumerate(self.methods):
                for some in self._stacks(method, sets):
                    own = [sets[replicate] for replicate in some]
                    try:
                        stack = method.stack([self.blueprints[place].make(s.seed) for s in own])
                        unfinished = self.train(stack, own)
                        codings = [one.coding for one in own]
                        values = predict(stack, self.loss, codings, points_of(at, some))
                        if baselines := self._baselines(stack, own):
                            values = np.concatenate(
                                [b(v.T[None]) for b, v in zip(baselines, values, strict=True)]
                            )
                    except Exception as error:  # the user's code may raise anything
                        errors.append(f"{type(error).__name__}: {error}")
                        continue
                    finite = np.isfinite(values).all(axis=(1, 2))
                    prediction[some[finite], place] = values[finite]
                    unconverged += unfinished
                    if not finite.all():
                        errors.append(DIVERGED)
        return Fits(prediction, unconverged, errors[0] if errors else "")

    def made_of(self) -> list[Any]:
        with isolated(self.recipe.device):
            return list(self.blueprints[0].make(0).modules())

    def keep(self, resamples: Resamples) -> Kept:
        return EachKept.of(self._keep_one, resamples)

    def _keep_one(self, one: Resamples) -> KeptFit:
        [rows] = self.training_sets(one)
        with isolated(self.recipe.device):
            module = self.blueprints[0].make(rows.seed)
            stack = self.methods[0].stack([module])
            self.train(stack, [rows])
            if not stack.weights.isfinite().all():
                raise FitError(f"The fit failed: {DIVERGED}.")
            baselines = self._baselines(stack, [rows])
            stack.write(0, module)
        return _KeptModule(module.cpu().eval(), rows.coding, self.loss, *baselines)

    @torch.no_grad()
    def _baselines(self, stack: Stack, sets: Sequence[TrainingSet]) -> list[Baselines]:
        """Each copy's, where its outputs are scores."""
        if not isinstance(self.loss, Scored):
            return []
        outcome, found = self.sample.outcome, []
        rows = Lessons.weighted(sets, self._lengths(sets[0]), self.recipe.device).whole
        scores = stack.forward(rows.x, training=False).cpu().double().nan_to_num().numpy()
        for one, own in zip(sets, scores, strict=True):
            each = likelihoods(outcome, one.y[None], one.counts[None])
            found.append(Baselines.fit(outcome, each, own[None, :, : len(one.y)]))
        return found

    def training_sets(self, resamples: Resamples) -> list[TrainingSet]:
        sample = self.sample
        x = [sample.x] * len(resamples) if resamples.x is None else resamples.x
        each = x, targets_of(sample, resamples), resamples.weights(sample), resamples.seeds
        return [
            TrainingSet.of(replace(sample, x=x, y=y), counts, int(seed))
            for x, y, counts, seed in zip(*each, strict=True)
        ]

    def train(self, stack: Stack, sets: Sequence[TrainingSet]) -> int:
        """Train each copy on its set, and return how many met the step limit."""
        if stack.takes_counts:
            lessons = Lessons.weighted(sets, self._lengths(sets[0]), self.recipe.device)
        else:
            lessons = Lessons.repeated(sets[0], self.recipe.device)
        return train(stack, lessons, self.loss, self.recipe)

    def _lengths(self, one: TrainingSet) -> tuple[int, ...]:
        """The rows of each part, rounded up. Padding to the longest in the chunk would make a
        fit's batches, masks and rounding depend on its neighbours."""
        rows, size = len(one.counts), self.recipe.batch_size
        # Coarser for more rows, so that a chunk's resamples still fall into a few lengths.
        multiple = LANES * (1 + rows // ROWS_A_LANE) if size is None or size >= rows else size
        # From the count of rows alone, since chance moves one row between the two smaller parts.
        most = rows, rows - rows // CHECK_EVERY, -(-rows // CHECK_EVERY)
        # Whole groups or stretches of time can make either of those parts longer.
        counts = map(max, most, map(len, one.parts))
        return tuple(-(-count // multiple) * multiple for count in counts)

    def _stacks(self, method: Stacking, sets: Sequence[TrainingSet]) -> Iterator[np.ndarray]:
        """The replicates that train together."""
        budget = STACK_BYTES if self.recipe.device == "cpu" else GPU_STACK_BYTES
        alike = defaultdict(list)
        for replicate, one in enumerate(sets):
            alike[self._lengths(one)].append(replicate)
        for (length, *_), replicates in alike.items():
            # Values and slopes for each unit and row; each weight, its gradient and its moments.
            each = 4 * (2 * length * method.units + 5 * method.weights)
            most = max(budget // each, 1) if method.stack.takes_counts else 1
            yield from np.array_split(replicates, -(-len(replicates) // most))


@torch.no_grad()
def predict(stack: Stack, loss: Loss, codings: Sequence[Coding], at: np.ndarray) -> np.ndarray:
    """(copy, point, output) at the coded inputs `at`, which are shared or given for each copy."""
    parts = []
    for points in slices(at.shape[-2], 1, POINTS_AT_ONCE):
        x = [coding.columns(points_of(at, i)[points]).T for i, coding in enumerate(codings)]
        outputs = stack.forward(tensor(np.stack(x), str(stack.weights.device)), training=False)
        parts.append(loss.prediction(outputs.cpu().double()).mT.numpy())
    values = zip(codings, np.concatenate(parts, axis=1), strict=True)
    return np.stack([coding.target.undo(own) for coding, own in values])


@dataclass(frozen=True, eq=False)
class _KeptModule:
    module: torch.nn.Module
    coding: Coding
    loss: Loss
    baselines: Baselines | None = None

    def __call__(self, at: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            outputs = self.module(tensor(self.coding.columns(at), "cpu")).reshape(len(at), -1)
        values = self.coding.target.undo(self.loss.prediction(outputs.double()).numpy())
        return values if self.baselines is None else np.asarray(self.baselines(values.T[None])[0])
