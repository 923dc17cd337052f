"""The final model of classes."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nbboot.final.base import FinalModel
from nbboot.final.evidence import BLOCK, GapDoubt, ProbabilityEvidence, fits_to_halves, stretched
from nbboot.final.matching import coded
from nbboot.stats.decomposition import all_classes


class FinalClassifier(FinalModel):
    """Its intervals are for a probability."""

    _with_coefficients = "nbboot.Logistic() (--model logistic)"
    # Of the model that this one was recalibrated from, which may be a pickle that cannot refit.
    _former_evidence: ProbabilityEvidence | None = None

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`. Of two, the positive one is last."""
        return np.asarray(pd.Series(list(self._sample.labels or ())).to_numpy())

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probability of each class.

        Parameters
        ----------
        X : DataFrame or array
            The new cases.

        Returns
        -------
        ndarray of shape (row, class)
            In the order of `classes_`.

        Examples
        --------
        >>> import nbboot
        >>> x, y = [0, 1, 2, 3, 4, 5, 6, 7], list("nnnynyyy")
        >>> model = nbboot.final_model(nbboot.select(nbboot.Logistic(1), x, y, rng=0))
        >>> model.classes_.tolist(), model.predict_proba([3.5]).round(2).tolist()
        (['n', 'y'], [[0.5, 0.5]])
        """
        return all_classes(self._outputs(coded(self._sample, X)[0]))

    @cached_property
    def _evidence(self) -> ProbabilityEvidence:
        former, held = self._former_evidence, self._held_out()
        halves = former.halves if former else fits_to_halves(self._study)
        return ProbabilityEvidence.gather(halves, held)

    def _answers(self, outputs: np.ndarray) -> np.ndarray:
        return np.asarray(self.classes_[super()._answers(outputs)])

    def _bounds(
        self, x: np.ndarray, outputs: np.ndarray, confidence: float
    ) -> dict[str, np.ndarray]:
        evidence, rows = self._evidence, np.arange(len(x))
        about = np.ones_like(rows) if self._sample.outcome.has_threshold else outputs.argmax(axis=1)
        probability, bounds = all_classes(outputs)[rows, about], np.empty((2, len(x)))
        for label in np.unique(about):
            own = rows[about == label]
            for some in np.array_split(own, -(-len(own) // BLOCK)):
                halves = self._adjusted(self._predictor(evidence.halves, x[some]))
                halves = all_classes(halves)[..., label]
                halves = halves[~np.isnan(halves).any(axis=1)]
                bounds[:, some] = evidence.lines[label].bounds(
                    probability[some], halves, confidence
                )
        gaps = GapDoubt.of(self._sample, self._outputs, x, outputs)
        centre = all_classes(gaps.centre)[rows, about]
        bounds = stretched(bounds, centre - probability).clip(0, 1)
        return {
            "probability": probability,
            "probability_of": self.classes_[about],
            "lower": bounds[0],
            "upper": bounds[1],
        }


class FinalOrdered(FinalClassifier):
    """Its `classes_` are in their order."""

    _with_coefficients = "nbboot.Ordinal() (--model ordinal)"
