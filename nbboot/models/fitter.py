"""A family bound to one sample, what it gives back, and the blocks in which it works."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nbboot.data.sample import Resamples, Sample
from nbboot.errors import FitError, InputError
from nbboot.models.user.isolation import seeded

# What a classifier can give, the one that supports the fewest metrics first.
OUTPUTS = ("label", "score", "probability")

# Fits that are kept, from coded ([replicate,] point, input) to (replicate, point, output).
Kept = Callable[[np.ndarray], np.ndarray]
# One of them, from coded (point, input) to (point, output).
KeptFit = Callable[[np.ndarray], np.ndarray]
# How far probabilities may pass their limits by rounding, even in half precision.
PROBABILITY_SLACK = 0.005

BLOCK_BYTES = 4 * 2**20

FitPredict = Callable[[Any, np.ndarray, np.ndarray, np.ndarray, np.ndarray], Any]

# A block is sized as if each fit held a number for every pair of a row and a row or point, as a
# kernel method does, within this many bytes.
PAIR_BYTES = 32 * 2**20


class NotProbabilities(InputError):
    """It ends the run: to leave out only the fits that show it would flatter the model."""


def check_probabilities(values: np.ndarray) -> None:
    """Of (..., class). A single column holds one of two classes, and a failed fit is NaN."""
    totals = values.sum(axis=-1) if values.shape[-1] > 1 else np.ones(1)
    if len(beyond := values[np.abs(values - 0.5) > 0.5 + PROBABILITY_SLACK]):
        problem = f"a probability of {beyond[0]:.3g}"
    # Some of scikit-learn's classifiers abstain with zeros.
    elif len(sums := totals[(np.abs(totals - 1) > PROBABILITY_SLACK) & (totals > 0)]):
        problem = f"probabilities that add up to {sums[0]:.3g}"
    else:
        return
    raise NotProbabilities(
        f"The model gave {problem}. Each must lie between 0 and 1, and those of a row must add up "
        "to 1. An estimator that has only scores should give them by decision_function, and have "
        "no predict_proba."
    )


@dataclass(frozen=True, eq=False)
class Fits:
    """The outcome of refitting a chunk of resamples.

    Parameters
    ----------
    prediction : ndarray of shape (replicate, level, point, output)
        A quantity has one output, two classes have the second's probability, and more have one
        probability a class. A fit that failed is NaN throughout.
    unconverged : int, default 0
        How many fits stopped at their step limit.
    error : str, default ""
        The message of the first fit that failed.

    Examples
    --------
    >>> import numpy as np
    >>> from nbboot.models.family import Fits
    >>> Fits(np.zeros((20, 3, 50, 1))).unconverged
    0
    """

    prediction: np.ndarray
    unconverged: int = 0
    error: str = ""


def check_fits(fits: Fits, sample: Sample) -> None:
    """A family may be the user's own."""
    if sample.labels is not None:
        # Outputs of two classes stand alone, as risks by several times do.
        check_probabilities(
            fits.prediction[..., None] if len(sample.labels) < 3 else fits.prediction
        )


@dataclass(frozen=True, eq=False)
class Smoother:
    """The fit to all rows of a model that is linear in the targets; both are (level, row)."""

    leverage: np.ndarray
    left_out: np.ndarray


@dataclass(frozen=True, eq=False)
class Description:
    """What the criteria need of the fit to all rows, one value a level.

    df:           effective number of parameters, the intercept included
    log_evidence: natural log of the marginal likelihood
    model_bits, data_bits: the two parts of the code length
    absent:       the code of the reason why the model has no "df", "log_evidence" or "bits"
    """

    df: np.ndarray | None = None
    log_evidence: np.ndarray | None = None
    model_bits: np.ndarray | None = None
    data_bits: np.ndarray | None = None
    absent: dict[str, str] = field(default_factory=dict)

    @classmethod
    def lacking(cls, reason: str) -> "Description":
        return cls(absent=dict.fromkeys(("df", "log_evidence", "bits"), reason))

    @staticmethod
    def of(levels: Iterable[tuple[float, ...]]) -> "Description":
        """From each level's df, log evidence, model bits and data bits."""
        df, log_evidence, model_bits, data_bits = np.array(list(levels), dtype=float).T
        return Description(df, log_evidence, model_bits, data_bits)


@dataclass(frozen=True, eq=False)
class Coefficients:
    """The coefficients of a level that is linear in the inputs, in their own units.

    Attributes
    ----------
    terms : tuple of str
        "intercept", then each input in order: a number (or a date, by the day) under its own name,
        and each category but the first as "kind = oak", set against that first one. Last comes
        "size is empty" for each input with gaps: how an empty cell differs from the sample's
        median, or from the first category. `Cox` has no intercept, and `Ordinal` has thresholds
        such as "1|2" in its place.
    sources : tuple
        For each term, its input's position in the layout; None for the intercept.
    estimate : ndarray of shape (replicate, output, term)
        For a quantity there is one output. For classes there is one for each label but the first:
        its log odds against that first label. NaN where a resample cannot determine the term.
    are_log_odds : bool
        Whether they are those of a logistic model.
    shrunk : bool
        Whether a penalty has pulled the estimates toward zero.
    standard_error : ndarray of shape (output, term), or None
        The classical ones, for an unpenalised fit to all rows; None for any other.
    residual_df : float
        The degrees of freedom of the t distribution that goes with them; infinite for the normal.
    robust_error : ndarray of shape (output, term), optional
        The sandwich's, which intervals use where rows have weights or counts are overdispersed.
    ratio : {"odds", "rate", "hazard"}, optional
        What the exponential of a slope is a ratio of.
    """

    terms: tuple[str, ...]
    sources: tuple[int | None, ...]
    estimate: np.ndarray
    are_log_odds: bool
    shrunk: bool
    standard_error: np.ndarray | None
    residual_df: float
    robust_error: np.ndarray | None = None
    ratio: str | None = None

    @property
    def intercepts(self) -> int:
        """How many terms, which come first, belong to no input."""
        return self.sources.count(None)


class Fitter(ABC):
    """A family bound to one sample. A subclass writes `refit`, and may set the tags below.

    It is pickled to workers, so work that every resample shares belongs in `__init__`.

    Parameters
    ----------
    sample : Sample
        The coded rows: `sample.x` is (row, input) floats with categories by position, which
        `sample.layout.one_hot` widens, and `sample.targets()` is (row, output).
    levels : tuple
        The levels to fit, simplest first.

    Examples
    --------
    >>> import numpy as np
    >>> from nbboot.models.family import Fits, Fitter
    >>> class MedianFitter(Fitter):
    ...     def refit(self, resamples, at):
    ...         prediction = np.empty((len(resamples), 1, at.shape[-2], 1))
    ...         for replicate in range(len(resamples)):
    ...             x, y = resamples.materialise(self.sample, replicate)
    ...             prediction[replicate] = np.median(y)
    ...         return Fits(prediction)
    """

    # A slow fitter gets fewer repeats and replicates.
    slow = False
    # A slow fitter whose fits are so dear that it gets the fewest that keep the figures steady.
    lean = False
    # The fit depends on `Resamples.seeds`, so part of its variance is due to the start.
    random_start = False
    # The most replicates in a chunk; small where fits are slow, so that progress shows.
    max_chunk = 2_000
    # What class predictions are: "probability", a squashed "score", or a hard "label".
    output = "probability"
    # The fit splits its rows again inside, where copies of one row can fall on both sides.
    splits_inside = False
    # It has its own way with a category that it never saw; others average over the known ones.
    takes_unseen = False
    # What had to be done to the inputs for a user's estimator: "filled", "coded", both or neither.
    preparation: tuple[str, ...] = ()

    def __init__(self, sample: Sample, levels: tuple[Any, ...]) -> None:
        self.sample = sample
        self.levels = levels

    @abstractmethod
    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        """Fit every level to every resample, and predict.

        A replicate's result must not depend on the others in its chunk.

        Parameters
        ----------
        resamples : Resamples
            The training sets.
        at : ndarray of shape (point, input) or (replicate, point, input)
            The coded inputs to predict at. The second shape gives each fit its own.

        Returns
        -------
        Fits
            The predictions.
        """

    def keep(self, resamples: Resamples) -> Kept:
        """Fit the only level to every resample, so as to predict any number of times.

        By default each prediction calls `refit` again. Override that where fitting is dear.

        Parameters
        ----------
        resamples : Resamples
            The training sets, which differ from the sample in their `counts` alone, or in how
            their gaps were filled.

        Returns
        -------
        callable
            From `at`, as `refit` takes it, to (replicate, point, output). It can be pickled.
        """
        return _Solved(self, resamples)

    def weights(self, one: Resamples) -> np.ndarray | None:
        """The only level's fit to `one` as numbers, if another processor could not repeat it."""
        return None

    def with_weights(self, one: Resamples, weights: np.ndarray) -> Kept:
        """The fit that `weights` gave, without fitting."""
        raise NotImplementedError

    def made_of(self) -> list[Any]:
        """The unfitted objects that the user's code makes for the only level."""
        return []

    def working_bytes(self) -> int:
        """Roughly the memory that one replicate needs while fitting, predictions aside."""
        return 32 * len(self.sample) * (len(self.sample.layout.sources) + 1)

    def draws_globally(self) -> bool:
        """Whether the fits made so far have drawn from the global random generators."""
        return False

    def smoother(self) -> Smoother | None:
        """Leverages and leave-one-out predictions, where they have a closed form."""
        return None

    def nearly_left_out(self, weights: np.ndarray) -> np.ndarray | None:
        """(level, row, output): each row's prediction without it, if a few fits come close."""
        return None

    def describe(self, seed: int) -> Description:
        """Describe the fit that `refit` gives for all rows and this seed."""
        return Description()


class Wrapper(Fitter):
    """A fitter that prepares each chunk for `inner`, and takes on its tags."""

    def __init__(self, sample: Sample, inner: Fitter) -> None:
        super().__init__(sample, inner.levels)
        self.inner = inner
        for tag, default in vars(Fitter).items():
            if not tag.startswith("_") and not callable(default):
                setattr(self, tag, getattr(inner, tag))

    def made_of(self) -> list[Any]:
        return self.inner.made_of()

    def working_bytes(self) -> int:
        return self.inner.working_bytes()

    def nearly_left_out(self, weights: np.ndarray) -> np.ndarray | None:
        return self.inner.nearly_left_out(weights)


class WeightingFitter(Wrapper):
    """Hands `inner`, which is bound to the rows without weights, the counts times the weights."""

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        return self.inner.refit(self._weighted(resamples), at)

    def keep(self, resamples: Resamples) -> Kept:
        return self.inner.keep(self._weighted(resamples))

    def weights(self, one: Resamples) -> np.ndarray | None:
        return self.inner.weights(self._weighted(one))

    def with_weights(self, one: Resamples, weights: np.ndarray) -> Kept:
        return self.inner.with_weights(self._weighted(one), weights)

    def _weighted(self, resamples: Resamples) -> Resamples:
        return replace(resamples, counts=resamples.weights(self.sample))

    def describe(self, seed: int) -> Description:
        return Description.lacking("weighted_rows")


@dataclass(frozen=True, eq=False)
class _Solved:
    """A family that fits and predicts in one step, such as least squares, takes that step again."""

    fitter: Fitter
    resamples: Resamples

    def __call__(self, at: np.ndarray) -> np.ndarray:
        fits = self.fitter.refit(self.resamples, at)
        if np.isnan(fits.prediction).all():
            raise FitError(f"The model could not be fitted. {fits.error}")
        return fits.prediction[:, 0]


@dataclass(frozen=True, eq=False)
class EachKept:
    """`Kept` for a fitter that fits one resample at a time."""

    fits: Sequence[KeptFit]

    @staticmethod
    def of(fit: Callable[[Resamples], KeptFit], resamples: Resamples) -> "EachKept":
        return EachKept([fit(resamples[r : r + 1]) for r in range(len(resamples))])

    def __call__(self, at: np.ndarray) -> np.ndarray:
        tables = np.broadcast_to(at, (len(self.fits), *at.shape[-2:]))
        return np.stack([fit(table) for fit, table in zip(self.fits, tables, strict=True)])


def slices(count: int, bytes_each: int, budget: int = BLOCK_BYTES) -> Iterator[slice]:
    size = max(1, budget // bytes_each)
    return (slice(start, start + size) for start in range(0, count, size))


def points_of(at: np.ndarray, replicates: int | slice | np.ndarray) -> np.ndarray:
    """The points of some replicates, whether `at` is shared or given for each."""
    return at if at.ndim == 2 else at[replicates]


def in_blocks(
    refit: Callable[[Resamples, np.ndarray], Fits],
    resamples: Resamples,
    at: np.ndarray,
    bytes_each: int,
    budget: int = BLOCK_BYTES,
) -> Fits:
    blocks = slices(len(resamples), bytes_each, budget)
    fits = [refit(resamples[s], points_of(at, s)) for s in blocks]
    if len(fits) == 1:
        return fits[0]
    prediction = np.concatenate([fit.prediction for fit in fits])
    error = next((fit.error for fit in fits if fit.error), "")
    return Fits(prediction, sum(fit.unconverged for fit in fits), error)


def targets_of(sample: Sample, resamples: Resamples) -> np.ndarray:
    """(replicate, row, ...) coded targets, the sample's own included."""
    y = sample.y if resamples.y is None else resamples.y
    return np.broadcast_to(y, (len(resamples), *sample.y.shape))


def all_rows(seed: int = 0) -> Resamples:
    return Resamples(np.array([seed]))


class ArrayFitter(Fitter):
    """Spells out each block of resamples as plain arrays, which all start with the replicate."""

    def __init__(self, sample: Sample, levels: tuple[Any, ...], fit_predict: FitPredict) -> None:
        super().__init__(sample, levels)
        self.fit_predict = fit_predict

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        size = 8 * len(self.sample) * (len(self.sample) + at.shape[-2])
        return in_blocks(self._refit_block, resamples, at, size, PAIR_BYTES)

    def _refit_block(self, resamples: Resamples, at: np.ndarray) -> Fits:
        sample, count = self.sample, len(resamples)

        def each(values: np.ndarray) -> np.ndarray:
            return np.broadcast_to(values, (count, *values.shape[-2:]))  # a read-only view

        x = each(sample.layout.one_hot(sample.x if resamples.x is None else resamples.x))
        y, points = each(sample.targets(resamples.y)), each(sample.layout.one_hot(at))
        weights = np.broadcast_to(resamples.weights(sample), x.shape[:2])
        shape = (count, at.shape[-2], sample.outputs)
        prediction = np.empty((count, len(self.levels), *shape[1:]))
        for place, level in enumerate(self.levels):
            with seeded(int(resamples.seeds[0])):
                found = np.asarray(self.fit_predict(level, x, y, weights, points), dtype=float)
            if found.shape != shape and (*found.shape, 1) != shape:
                raise InputError(
                    f"fit_predict returned an array of shape {found.shape}. "
                    f"Return (replicate, point, output), here {shape}."
                )
            prediction[:, place] = found.reshape(shape)
        failed = ~np.isfinite(prediction).all(axis=(2, 3))
        prediction[failed] = np.nan
        return Fits(prediction, error="the model predicted NaN or infinity" if failed.any() else "")
