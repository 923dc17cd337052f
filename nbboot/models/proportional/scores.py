"""Predictions from the scores of any learner, such as a network or a user's estimator."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nbboot.data.sample import Sample
from nbboot.models.proportional.cox import Cox
from nbboot.models.proportional.likelihood import Likelihood
from nbboot.models.proportional.ordinal import Ordinal
from nbboot.models.proportional.poisson import Poisson
from nbboot.outcomes.base import Outcome

# A family that is listed here lends its task to `Auto`, `Network` and the coefficients.
PROPORTIONAL = (Cox, Poisson, Ordinal)
LIKELIHOODS = {task: one.likelihood for one in PROPORTIONAL for task in one.tasks}


def likelihoods(outcome: Outcome, y: np.ndarray, counts: np.ndarray) -> list[Likelihood]:
    """One for each score that the outcome needs."""
    return list(LIKELIHOODS[outcome.task].each(outcome, y, counts))


def score_count(sample: Sample) -> int:
    return len(likelihoods(sample.outcome, sample.y[None], np.ones((1, len(sample)))))


@dataclass(frozen=True, eq=False)
class Baselines:
    """From (replicate, score, point) scores to (replicate, point, output) predictions."""

    outcome: Outcome
    baselines: list[np.ndarray]

    @classmethod
    def fit(cls, outcome: Outcome, each: Sequence[Likelihood], scores: np.ndarray) -> "Baselines":
        """Those that best suit the training rows' `scores`."""
        problems = (bare.on(offset=scores[:, place]) for place, bare in enumerate(each))
        points = ((one, next(one.path([0]))[0] if one.free else one.start()) for one in problems)
        return cls(outcome, [one.baseline(point) for one, point in points])

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        likelihood = LIKELIHOODS[self.outcome.task]
        return likelihood.predict(self.outcome, self.baselines, list(scores.swapaxes(0, 1)))
