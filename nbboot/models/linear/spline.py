"""Additive natural cubic splines, fitted by least squares or, for classes, by likelihood."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from nbboot.checks import limits
from nbboot.checks.arguments import whole
from nbboot.data.gaps import filled
from nbboot.data.sample import Resamples, Sample
from nbboot.errors import InputError
from nbboot.models import logits
from nbboot.models.family import (
    Coefficients,
    Description,
    Family,
    Fits,
    Fitter,
    Smoother,
    ordered_levels,
)
from nbboot.models.fitter import in_blocks, slices, targets_of
from nbboot.models.linear.criteria import Projection, closed_form, describe_least_squares
from nbboot.models.linear.least_squares import orthonormalise, solve
from nbboot.models.linear.logistic import Logistic
from nbboot.models.linear.logistic_fitter import LEAST_ALPHA, MAX_COEFFICIENTS, SLOW_COEFFICIENTS
from nbboot.models.linear.newton import Problem, penalty_path
from nbboot.models.linear.polynomial import DEFAULT_MAX_TERMS, Linear

CACHE_BYTES = 2**20


DEFAULT_DFS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16)
# The designs that are built at once. Fewer would spend more time in Python than on arithmetic.
DESIGN_BYTES = 8 * 2**20
# Past this many cells in the largest design, a fit is slow; with many terms, past a fifth of them.
SLOW_CELLS, MANY_TERMS = 50_000, 40


class Spline(Family):
    """A natural cubic spline for each numeric input and a shift for each category, added up.

    It predicts numbers, or the log odds of classes, and goes on straight beyond the data.

    Parameters
    ----------
    dfs : int or iterable of int, optional
        The levels: degrees of freedom for each input, where 1 is a straight line. By default 1 to
        6, 8, 10, 12 and 16, as far as they leave three rows a term. For classes, only the rows
        outside the largest class count.

    Examples
    --------
    >>> import numpy as np
    >>> import nbboot
    >>> x = np.linspace(0, 6, 40)
    >>> nbboot.select(nbboot.Spline([1, 4]), x, np.sin(x), rng=0).chosen.item()
    4
    """

    level_name = "degrees of freedom"
    tasks = ("regression", "classification")

    def __init__(self, dfs: int | Iterable[int] | None = None) -> None:
        self.dfs = ordered_levels("dfs", dfs, whole)

    def __repr__(self) -> str:
        return f"Spline({'' if self.dfs is None else list(self.dfs)})"

    def grid(self, sample: Sample) -> tuple[int, ...]:
        if self.dfs is not None:
            return self.dfs
        rows, classes = float(len(sample)), sample.outcome.strata(sample.y)
        if classes is not None:
            rows = (rows - np.bincount(classes).max()) / max(len(sample.labels or ()) - 1, 1)
        room = min(rows / 3, DEFAULT_MAX_TERMS)
        terms = _count_terms(filled(sample), DEFAULT_DFS)
        steps = zip(DEFAULT_DFS[1:], terms, terms[1:], strict=False)
        return (1, *(df for df, before, count in steps if before < count <= room))

    def is_limit(self, level: Any) -> bool:
        return bool(level == 1)

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return (LogisticSplineFitter if sample.has_classes else SplineFitter)(sample, levels)

    def _estimator(self, level: Any, task: str) -> Any:
        from nbboot.models.pipelines import SplineRegressor

        df = whole("level", level)
        return SplineRegressor(df) if task == "regression" else super()._estimator(df, task)

    def coefficients(
        self, sample: Sample, level: Any, resamples: Resamples | None = None
    ) -> Coefficients | None:
        straight = Logistic() if sample.has_classes else Linear()
        return straight.coefficients(sample, 0, resamples) if level == 1 else None


def _count_terms(sample: Sample, dfs: tuple[int, ...]) -> list[int]:
    gaps = np.array([len(np.unique(column)) - 1 for column in sample.x.T])
    gaps = np.where(sample.layout.derived & sample.layout.numeric, gaps.clip(max=1), gaps)
    inputs = list(zip(gaps, sample.layout.numeric, strict=True))
    return [1 + sum(min(df, gap) if numeric else gap for gap, numeric in inputs) for df in dfs]


class SplineFitter(Fitter):
    def __init__(self, sample: Sample, levels: tuple[Any, ...]) -> None:
        super().__init__(sample, levels)
        self.terms = max(_count_terms(sample, levels))
        if self.terms > limits.MAX_POLYNOMIAL_TERMS:
            raise InputError(
                f"Splines with dfs={max(levels)} in these {sample.x.shape[1]} inputs have "
                f"{self.terms:,} terms; the limit is {limits.MAX_POLYNOMIAL_TERMS:,}. "
                "Lower dfs, give fewer inputs, or use Ridge."
            )
        self.centre, self.numeric = float(sample.y.mean()), sample.layout.numeric
        cells = SLOW_CELLS if self.terms <= MANY_TERMS else SLOW_CELLS / 5
        self.slow = self.terms > DEFAULT_MAX_TERMS or self.terms * len(sample) > cells

    def working_bytes(self) -> int:
        """Its targets and counts. Designs come in blocks, and a larger chunk shares more."""
        return 24 * len(self.sample)

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        if resamples.counts is None and resamples.x is None and at.ndim == 2:
            return self._refit_block(resamples, at)  # one design serves them all
        size = 8 * self.terms * (len(self.sample) + at.shape[-2] + self.terms)
        return in_blocks(self._refit_block, resamples, at, size, DESIGN_BYTES)

    def _refit_block(self, resamples: Resamples, at: np.ndarray) -> Fits:
        x = self.sample.x[None] if resamples.x is None else resamples.x
        y, counts = targets_of(self.sample, resamples) - self.centre, resamples.counts
        if counts is not None:
            # Omitted rows go last, and as many as every replicate has are dropped.
            held = np.argsort(counts == 0, axis=1, kind="stable")
            held = held[:, : np.count_nonzero(counts, axis=1).max()]
            y, counts = np.take_along_axis(y, held, 1), np.take_along_axis(counts, held, 1)
            x = x[np.arange(len(x))[:, None], held]
        rows = x.shape[1]
        prediction = np.empty((len(resamples), len(self.levels), at.shape[-2]))
        for place, design in enumerate(self._designs(x, counts, at)):
            coefficients = solve(design[: len(x), :, :rows], counts, y)
            prediction[:, place] = (coefficients[:, None] @ design[..., rows:])[:, 0] + self.centre
        return Fits(prediction[..., None])

    def _designs(
        self, x: np.ndarray, counts: np.ndarray | None, at: np.ndarray
    ) -> Iterator[np.ndarray]:
        """For each level, (replicate, column, place): the training rows, and then the points."""
        layout, points = self.sample.layout, at[None] if at.ndim == 2 else at
        count, rows = max(len(x), len(points)), x.shape[1]
        values = np.empty((count, x.shape[2], rows + points.shape[1]))
        values[..., :rows], values[..., rows:] = x.mT, points.mT
        present = np.array(True) if counts is None else counts[:, None] > 0
        knots = Knots(values[: len(x), self.numeric, :rows], present, layout.derived[self.numeric])
        scaled = knots.scaled(values[:, self.numeric])
        # The intercept stands for each input's last category.
        widths = np.array([len(item.categories or ()) - 1 for item in layout.inputs])
        shifts = {
            place: values[:, place, None] == np.arange(widths[place])[:, None]
            for place in np.flatnonzero(~self.numeric)
        }
        for df in self.levels:
            widths[self.numeric] = knots.widths(df)
            starts = 1 + np.cumsum(widths) - widths
            design = np.empty((count, 1 + widths.sum(), values.shape[2]))
            design[:, 0] = 1
            for place, columns in shifts.items():
                design[:, starts[place] : starts[place] + widths[place]] = columns
            knots.write(df, scaled, design, starts[self.numeric])
            yield design

    def _bases(self) -> Iterator[np.ndarray]:
        """Each level's orthonormal (column, row) on all rows, the intercept first."""
        for columns in self._designs(self.sample.x[None], None, self.sample.x[:0]):
            q = orthonormalise(columns).q[0]
            yield q[q.any(axis=1)]

    def smoother(self) -> Smoother | None:
        """Leaves a row out of the fit, but not out of the knots."""
        y = self.sample.y - self.centre
        levels = [((q @ y) @ q + self.centre, np.square(q).sum(axis=0)) for q in self._bases()]
        fitted, leverage = np.array(levels).swapaxes(0, 1)
        return closed_form(self, fitted, leverage)

    def describe(self, seed: int) -> Description:
        y = self.sample.y
        return describe_least_squares(y, [Projection.of(y, q[1:]) for q in self._bases()])


class LogisticSplineFitter(SplineFitter):
    """The same designs, for the log odds."""

    def __init__(self, sample: Sample, levels: tuple[Any, ...]) -> None:
        super().__init__(sample, levels)
        self.classes = max(len(sample.labels or ()), 2)
        self.size = self.terms * (self.classes - 1)
        if self.size > MAX_COEFFICIENTS:
            raise InputError(
                f"Splines with dfs={max(levels)} would have {self.size:,} coefficients; the limit "
                f"is {MAX_COEFFICIENTS:,}. Lower dfs, give fewer inputs, or use Logistic."
            )
        self.slow |= self.size > SLOW_COEFFICIENTS

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        rows = len(self.sample) + at.shape[-2]
        size = 8 * (rows * (3 * self.terms + 2 * self.classes**2) + 4 * self.size**2)
        return in_blocks(self._refit_block, resamples, at, size, DESIGN_BYTES)

    def _refit_block(self, resamples: Resamples, at: np.ndarray) -> Fits:
        x = self.sample.x[None] if resamples.x is None else resamples.x
        x, counts = (
            np.broadcast_to(x, (len(resamples), *x.shape[1:])),
            resamples.weights(self.sample),
        )
        targets = logits.indicators(targets_of(self.sample, resamples), self.classes)
        rows, levels, unconverged = x.shape[1], [], 0
        for design in self._designs(x, counts, at):
            problem = Problem(design[..., :rows] * (counts > 0)[:, None], targets, counts)
            [(coefficients, stopped)] = penalty_path(problem, np.array([LEAST_ALPHA]))
            levels.append(logits.probabilities(coefficients @ design[..., rows:]).mT)
            unconverged += stopped
        return Fits(np.stack(levels, axis=1), unconverged)

    def smoother(self) -> None:
        return None

    def describe(self, seed: int) -> Description:
        """As for any fit without a penalty, the degrees of freedom are the coefficients."""
        return Description(np.array([len(q) * (self.classes - 1.0) for q in self._bases()]))


class Knots:
    """Evenly spaced quantiles of each input's distinct values, which no ties can merge.

    `values` is (replicate, input, row) and `present` (replicate, 1, row); either may be shared.
    The inputs that stay `straight`, as the waves of a season do, get no knot but their ends.
    """

    def __init__(self, values: np.ndarray, present: np.ndarray, straight: np.ndarray) -> None:
        ordered = np.sort(np.where(present, values, np.inf))
        ordered[..., 1:][ordered[..., 1:] == ordered[..., :-1]] = np.inf
        ordered.sort()
        self.gaps = np.isfinite(ordered).sum(axis=2) - 1
        self.low = ordered[..., :1]
        span = np.take_along_axis(ordered, self.gaps[..., None], axis=2) - self.low
        self.span = np.where(span > 0, span, 1)
        self.gaps = np.where(straight, self.gaps.clip(max=1), self.gaps)
        self.distinct = (ordered - self.low) / self.span

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """(replicate, input, point) values, with each resample's range as [0, 1]."""
        return np.asarray((values - self.low) / self.span)

    def widths(self, df: int) -> np.ndarray:
        """How many columns each input needs."""
        return np.asarray(np.minimum(df, self.gaps.max(axis=0)))

    def write(self, df: int, scaled: np.ndarray, design: np.ndarray, starts: np.ndarray) -> None:
        """Write each input's basis into the (replicate, column, point) `design`, from its start.

        Column j is 0 up to knot j and 1 from the next knot on. A resample with too few distinct
        values has fewer knots, and its last columns are zero.
        """
        pieces, widths = np.minimum(df, self.gaps), self.widths(df)
        pieces = np.broadcast_to(pieces, scaled.shape[:2])
        for replicate, column in np.argwhere(pieces < widths):
            design[replicate, starts[column] : starts[column] + widths[column]] = 0
        for count in np.unique(pieces[pieces > 0]):
            replicate, column = np.nonzero(pieces == count)
            if count == 1:
                design[replicate, starts[column]] = scaled[replicate, column]
                continue
            knots = self._quantiles(replicate % len(self.gaps), column, count)
            coefficients = _coefficients(np.diff(knots)[..., None]).mT
            places = starts[column, None] + np.arange(count)
            for some in slices(len(knots), 32 * count * scaled.shape[2], CACHE_BYTES):
                powers = _powers(knots[some], scaled[replicate[some], column[some]])
                design[replicate[some, None], places[some]] = coefficients[some] @ powers

    def _quantiles(self, replicate: np.ndarray, column: np.ndarray, pieces: int) -> np.ndarray:
        some = replicate[:, None], column[:, None]
        place, rest = np.divmod(self.gaps[some] * np.arange(pieces + 1), pieces)
        below, above = self.distinct[*some, place], self.distinct[*some, place + (rest > 0)]
        return np.asarray(below + (above - below) * rest / pieces)


def _powers(knots: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Powers of t, the share of each piece that lies below x, and how far x is past either end."""
    count, pieces = len(x), knots.shape[1] - 1
    powers = np.empty((3 * pieces + 2, count, x.shape[1]))  # each power in one stretch of memory
    t, square, cube = (powers[i * pieces : (i + 1) * pieces] for i in range(3))
    edges = knots.T[..., None]
    np.subtract(x, edges[:-1], out=t)
    t *= 1 / (edges[1:] - edges[:-1])
    np.minimum(t[0], 0, out=powers[-2])
    np.maximum(t[-1] - 1, 0, out=powers[-1])
    t.clip(0, 1, out=t)
    np.square(t, out=square)
    np.multiply(square, t, out=cube)
    return powers.swapaxes(0, 1)


def _coefficients(widths: np.ndarray) -> np.ndarray:
    """(replicate, power, column): of t, t^2 and t^3 on each piece, then of the straight tails."""
    count, pieces, _ = widths.shape
    rises, inner = np.eye(pieces), np.eye(pieces - 1)
    left, right = widths[:, :-1], widths[:, 1:]
    system = 2 * (left + right) * inner
    system += left * np.eye(pieces - 1, k=-1) + right * np.eye(pieces - 1, k=1)
    second = np.zeros((count, pieces + 1, pieces))  # second derivatives at the knots, over 6
    second[:, 1:-1] = np.linalg.solve(system, np.diff(rises / widths, axis=1))
    start, end = second[:, :-1] * widths**2, second[:, 1:] * widths**2
    linear = rises - 2 * start - end
    tails = [linear[:, :1], (rises + start + 2 * end)[:, -1:]]
    return np.concatenate([linear, 3 * start, end - start, *tails], axis=1)
