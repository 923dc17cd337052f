"""Let a fitter that knows nothing of gaps or of the calendar be fitted to rows that have them."""

from dataclasses import dataclass, replace

import numpy as np

from nbboot.data.gaps import Filling
from nbboot.data.layout import Layout
from nbboot.data.sample import Resamples, Sample
from nbboot.models.fitter import Description, Fits, Fitter, Kept, Smoother, Wrapper, in_blocks

# Each replicate gets its own copy of the inputs and the points; this many bytes of them at once.
COPY_BYTES = 32 * 2**20


class CalendarFitter(Wrapper):
    """Adds the dates' cycles for `inner`, which is bound to `with_calendar(sample)`."""

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        if resamples.x is None and at.ndim == 2:
            return self._refit_block(resamples, at)
        size = 8 * (len(self.sample) + at.shape[-2]) * self.inner.sample.x.shape[1]
        return in_blocks(self._refit_block, resamples, at, size, COPY_BYTES)

    def _refit_block(self, resamples: Resamples, at: np.ndarray) -> Fits:
        layout = self.sample.layout
        return self.inner.refit(calendar_resamples(layout, resamples), layout.add_calendar(at))

    def keep(self, resamples: Resamples) -> Kept:
        layout = self.sample.layout
        return _Dated(self.inner.keep(calendar_resamples(layout, resamples)), layout)

    def weights(self, one: Resamples) -> np.ndarray | None:
        return self.inner.weights(one)

    def with_weights(self, one: Resamples, weights: np.ndarray) -> Kept:
        return _Dated(self.inner.with_weights(one, weights), self.sample.layout)

    def smoother(self) -> Smoother | None:
        return self.inner.smoother()

    def describe(self, seed: int) -> Description:
        return self.inner.describe(seed)


def calendar_resamples(layout: Layout, resamples: Resamples) -> Resamples:
    x = resamples.x
    return resamples if x is None else replace(resamples, x=layout.add_calendar(x))


@dataclass(frozen=True, eq=False)
class _Dated:
    inner: Kept
    layout: Layout

    def __call__(self, at: np.ndarray) -> np.ndarray:
        return self.inner(self.layout.add_calendar(at))


class FillingFitter(Wrapper):
    """Fills each resample's gaps from its own rows, then hands it to `inner`.

    `inner` is bound to `filled(sample)`. Work without any gap reaches it untouched.
    """

    def __init__(self, sample: Sample, inner: Fitter) -> None:
        super().__init__(sample, inner)
        self.filling = Filling.learn(sample.layout, sample.x)
        self.gappy = _gappy(sample.x)

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        if not (self.gappy.any() or np.isnan(at).any() or _has_own_gaps(resamples)):
            return self.inner.refit(resamples, at)
        size = 8 * (len(self.sample) + at.shape[-2]) * self.inner.sample.x.shape[1]
        return in_blocks(self._refit_block, resamples, at, size, COPY_BYTES)

    def _refit_block(self, resamples: Resamples, at: np.ndarray) -> Fits:
        resamples, values = self._fill(resamples, _gappy(at))
        return self.inner.refit(resamples, _filled_points(self.filling, at, values))

    def keep(self, resamples: Resamples) -> Kept:
        resamples, values = self._fill(resamples, np.ones_like(self.gappy))
        return _Filled(self.inner.keep(resamples), self.filling, values)

    def weights(self, one: Resamples) -> np.ndarray | None:
        return self.inner.weights(self._fill(one, self.gappy)[0])

    def with_weights(self, one: Resamples, weights: np.ndarray) -> Kept:
        one, values = self._fill(one, np.ones_like(self.gappy))
        return _Filled(self.inner.with_weights(one, weights), self.filling, values)

    def _fill(self, resamples: Resamples, needed: np.ndarray) -> tuple[Resamples, np.ndarray]:
        """The resamples as `inner` takes them, and what fills the gaps of each."""
        x = self.sample.x if resamples.x is None else resamples.x
        values = self.filling.values(x, resamples.counts, needed | _gappy(x))
        if resamples.x is None and (resamples.counts is None or not self.gappy.any()):
            return resamples, values
        learnt = self.filling.learnt(x, resamples.counts)
        return replace(resamples, x=self.filling.apply(x, values, learnt)), values

    def smoother(self) -> Smoother | None:
        """Leaves a row out of the fit, but not out of the medians, which see no target."""
        return self.inner.smoother()

    def describe(self, seed: int) -> Description:
        return self.inner.describe(seed)


@dataclass(frozen=True, eq=False)
class _Filled:
    inner: Kept
    filling: Filling
    values: np.ndarray

    def __call__(self, at: np.ndarray) -> np.ndarray:
        return self.inner(_filled_points(self.filling, at, self.values))


def _filled_points(filling: Filling, at: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Points without gaps are the same for every fit, and can stay shared."""
    return filling.apply(at, values if np.isnan(at).any() and len(values) > 1 else values[0])


def _gappy(x: np.ndarray) -> np.ndarray:
    """Which inputs have a gap anywhere."""
    return np.asarray(np.isnan(x).reshape(-1, x.shape[-1]).any(axis=0))


def _has_own_gaps(resamples: Resamples) -> bool:
    return resamples.x is not None and bool(np.isnan(resamples.x).any())
