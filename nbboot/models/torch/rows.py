"""One fit's rows: distinct, shuffled, scaled, and with a fifth marked to check the training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from nbboot.data.layout import Layout
from nbboot.data.sample import Sample
from nbboot.data.screening import equal_rows
from nbboot.models.scaling import standard_scores
from nbboot.models.torch.scored import Scored, loss_for

# A fifth of the rows tells the held-out loss roughly, and the rest still learn much the same fit.
CHECK_EVERY = 5
# Time is cut into this many stretches: long, so that few held-out rows have a neighbour that is
# learnt, yet enough that two are held out.
STRETCHES = 10
# Columns that are related repeat a row more often than shuffled ones do.
RELATED_COLUMNS = 1.5


@dataclass(frozen=True, eq=False)
class Standardising:
    """Standardises columns, and turns a constant one into zeros."""

    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def learn(cls, values: np.ndarray, counts: np.ndarray) -> "Standardising":
        _, origin, mean, spread = standard_scores(values.T[None], counts[None])
        return cls((origin + mean).ravel(), spread.ravel())

    def apply(self, values: np.ndarray) -> np.ndarray:
        return np.asarray((values - self.centre) / np.where(self.spread > 0, self.spread, np.inf))

    def undo(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self.centre + self.spread * values)


@dataclass(frozen=True, eq=False)
class Coding:
    """The way from coded inputs to a module's, and from its outputs to the target's units."""

    layout: Layout
    inputs: Standardising
    target: Standardising

    def columns(self, x: np.ndarray) -> np.ndarray:
        return self.inputs.apply(self.layout.one_hot(x))


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """`columns` is (row, column) and `targets` (row, output).

    `parts` holds the places of all rows, of those to learn from, and of those held out to check.
    """

    seed: int
    coding: Coding
    columns: np.ndarray
    targets: np.ndarray
    counts: np.ndarray
    parts: tuple[np.ndarray, ...]
    y: np.ndarray

    @classmethod
    def of(cls, sample: Sample, counts: np.ndarray, seed: int) -> "TrainingSet":
        rng = np.random.default_rng(seed)
        rows, counts = _distinct(np.column_stack([sample.x, sample.y]), counts)
        order = rng.permutation(len(rows))
        rows, counts = rows[order], counts[order]
        wide, y = sample.layout.one_hot(sample.x[rows]), sample.y[rows]
        loss, targets = loss_for(sample.outcome), sample.targets(y)
        if isinstance(loss, Scored):
            targets = loss.targets(sample.outcome, y, counts)
        target = (
            Standardising.learn(targets, counts)
            if loss.scales_target
            else Standardising(np.zeros(1), np.ones(1))
        )
        coding = Coding(sample.layout, Standardising.learn(wide, counts), target)
        checks = _held_out(sample, rows, rng)
        learns = ~checks | checks.all()  # a lone row serves for both
        parts = np.arange(len(rows)), np.flatnonzero(learns), np.flatnonzero(checks)
        return cls(seed, coding, coding.inputs.apply(wide), target.apply(targets), counts, parts, y)


def _held_out(sample: Sample, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Which of these shuffled rows check the training. Related rows stay on one side."""
    units = _units(sample, rows)
    means = np.bincount(units, sample.outcome.values(sample.y[rows])) / np.bincount(units)
    # Evenly spaced in the target's order, they share its spread and its classes.
    ranks = np.argsort(np.argsort(means, kind="stable"))
    return np.asarray(ranks[units] % CHECK_EVERY == rng.integers(min(CHECK_EVERY, len(means))))


def _units(sample: Sample, rows: np.ndarray) -> np.ndarray:
    """Each row's group, its stretch of time, or else its own place; numbered as they first come."""
    if sample.groups is not None:
        codes = sample.groups[rows]
    elif sample.time is not None:
        moments = np.unique(sample.time[rows], return_inverse=True)[1]
        codes = moments * STRETCHES // (moments.max() + 1)
    else:
        codes = rows
    _, firsts, units = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[units] if len(firsts) > 1 else np.arange(len(rows))


def _distinct(table: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows in use and their counts. Equal rows count as copies of the first of them, unless
    the columns are so coarse that separate cases would be equal as often."""
    rows = np.flatnonzero(counts)
    codes = equal_rows(table[rows])
    copies = len(rows) - 1 - codes.max()
    if copies:
        shuffled = np.random.default_rng(0).permuted(table[rows], axis=0)
        if copies > RELATED_COLUMNS * (len(rows) - 1 - equal_rows(shuffled).max()):
            firsts = np.sort(np.unique(codes, return_index=True)[1])
            return rows[firsts], np.bincount(codes, counts[rows])[codes[firsts]]
    return rows, counts[rows]


@dataclass(frozen=True, eq=False)
class StackedRows:
    """`x` is (copy, column, row) and `targets` (copy, output, row). `shares` is (copy, 1, row):
    each row's part in the mean loss."""

    x: Tensor
    targets: Tensor
    shares: Tensor

    def of_copies(self, copies: Tensor) -> "StackedRows":
        return StackedRows(self.x[copies], self.targets[copies], self.shares[copies])

    def batch_count(self, size: int | None) -> int:
        return 1 if size is None else -(-self.x.shape[2] // size)

    def batches(self, size: int | None) -> list["StackedRows"]:
        """Shuffled into even parts of at most `size` rows, whose losses average to the whole's."""
        count = self.batch_count(size)
        if count == 1:
            return [self]
        order = torch.randperm(self.x.shape[2], device="cpu").to(self.x.device)
        return [
            StackedRows(self.x[..., part], self.targets[..., part], count * self.shares[..., part])
            for part in order.tensor_split(count)
        ]


@dataclass(frozen=True, eq=False)
class Lessons:
    """What a stack trains on: all rows, and the same split in two. `distinct` is (copy, 1)."""

    whole: StackedRows
    learn: StackedRows
    check: StackedRows
    distinct: Tensor

    def of_copies(self, copies: Tensor) -> "Lessons":
        parts = (rows.of_copies(copies) for rows in (self.whole, self.learn, self.check))
        whole, learn, check = parts
        return Lessons(whole, learn, check, self.distinct[copies])

    @classmethod
    def weighted(
        cls, sets: Sequence[TrainingSet], lengths: Sequence[int], device: str
    ) -> "Lessons":
        """Each part padded to its length, with rows that have no share."""
        parts = zip(zip(*(one.parts for one in sets), strict=True), lengths, strict=True)
        whole, learn, check = (_padded(sets, rows, length, device) for rows, length in parts)
        return cls(whole, learn, check, tensor(np.array([[len(s.counts)] for s in sets]), device))

    @classmethod
    def repeated(cls, one: TrainingSet, device: str) -> "Lessons":
        """The rows themselves, each as often as it occurs, for a module that sees them together.
        A fractional count is rounded up, and shared among those copies."""
        copies = np.ceil(one.counts).astype(int)
        once = [replace(one, counts=one.counts / copies)]
        parts = (np.repeat(rows, copies[rows]) for rows in one.parts)
        whole, learn, check = (_padded(once, [rows], len(rows), device) for rows in parts)
        return cls(whole, learn, check, tensor(np.array([[len(one.counts)]]), device))


def _padded(
    sets: Sequence[TrainingSet], rows: Sequence[np.ndarray], length: int, device: str
) -> StackedRows:
    widths = sets[0].columns.shape[1], sets[0].targets.shape[1], 1
    x, targets, shares = (np.zeros((len(sets), width, length), np.float32) for width in widths)
    for copy, (one, own) in enumerate(zip(sets, rows, strict=True)):
        # Padding repeats real rows, since a module may give NaN for a row of zeros.
        filled = np.resize(own, length)
        x[copy], targets[copy] = one.columns[filled].T, one.targets[filled].T
        shares[copy, 0, : len(own)] = one.counts[own] / one.counts[own].sum()
    return StackedRows(tensor(x, device), tensor(targets, device), tensor(shares, device))


def tensor(values: np.ndarray, device: str) -> Tensor:
    return torch.tensor(np.ascontiguousarray(values), dtype=torch.float32, device=device)
