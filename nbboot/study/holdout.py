"""Rows that are kept back before anything is fitted."""

from dataclasses import dataclass

import numpy as np

from nbboot.checks.arguments import fraction
from nbboot.data.sample import Sample
from nbboot.engine.seeds import Stream
from nbboot.populations.splits import hold_out


@dataclass(frozen=True, eq=False)
class Holdout:
    """The rows that the analysis may use, and those kept back to test its choice."""

    training: Sample
    test: Sample | None = None
    is_test: np.ndarray | None = None
    share: float | None = None

    @classmethod
    def draw(cls, sample: Sample, share: float | None, stream: Stream) -> "Holdout":
        if share is None:
            return cls(sample)
        train, test = hold_out(sample, fraction("holdout", share, 0.3), stream.generator())
        return cls(sample.take(train), sample.take(test), test, share)
