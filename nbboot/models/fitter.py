"""A family bound to one sample, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nbboot.data.resamples import Resamples
from nbboot.data.sample import Sample


@dataclass(frozen=True, eq=False)
class Fits:
    """The outcome of refitting a chunk.

    prediction:  (replicate, level, point, output); NaN throughout a fit that failed
    unconverged: how many fits stopped at their step limit
    error:       the message of the first fit that failed
    """

    prediction: np.ndarray
    unconverged: int = 0
    error: str = ""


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
    absent:       why, for "df", "log_evidence" or "bits", the model has none
    """

    df: np.ndarray | None = None
    log_evidence: np.ndarray | None = None
    model_bits: np.ndarray | None = None
    data_bits: np.ndarray | None = None
    absent: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def of(levels: Iterable[tuple[float, ...]]) -> "Description":
        """From each level's df, log evidence, model bits and data bits."""
        df, log_evidence, model_bits, data_bits = np.array(list(levels), dtype=float).T
        return Description(df, log_evidence, model_bits, data_bits)


class Fitter(ABC):
    """A family bound to one sample. It is pickled to workers."""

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
    # What had to be done to the inputs for a user's estimator: "filled", "coded", both or neither.
    preparation: tuple[str, ...] = ()

    def __init__(self, sample: Sample, levels: tuple[Any, ...]) -> None:
        self.sample = sample
        self.levels = levels

    @abstractmethod
    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        """Fit every level to every resample and predict at the coded inputs `at`.

        `at` is (point, input), or (replicate, point, input) to give each fit its own points.
        A replicate's result never depends on the others in its chunk.
        """

    def working_bytes(self) -> int:
        """Roughly the memory that one replicate needs while fitting, predictions aside."""
        return 32 * len(self.sample) * (len(self.sample.layout.sources) + 1)

    def smoother(self) -> Smoother | None:
        """Leverages and leave-one-out predictions, where they have a closed form."""
        return None

    def describe(self, seed: int) -> Description:
        """Describe the fit that `refit` gives for all rows and this seed."""
        return Description()
