"""The fit of all terms to all rows without a penalty, and how sure its coefficients are."""

import numpy as np

from nbboot.data.sample import Sample
from nbboot.models.fitter import all_rows
from nbboot.models.linear.coefficients import TermMatrix, errors_of
from nbboot.models.linear.separation import Separation
from nbboot.models.proportional.likelihood import Likelihood


class FreeFit:
    """Of the first score, on uncorrelated `columns` of variance 1 that span the terms.

    The (term, parameter) `readers` give the coefficients in the inputs' own units.
    """

    def __init__(self, likelihood: type[Likelihood], sample: Sample) -> None:
        self.likelihood, self.sample = likelihood, sample
        q, to_units = (np.sqrt(len(sample)) * part for part in TermMatrix(sample).basis(sample.x))
        self.columns, self.weights = q[None, 1:], all_rows().weights(sample)[0]
        self.problem = self._weighted(self.weights)
        [(self.point, _)] = self.problem.path([0])
        free, slopes = self.problem.free, to_units[1:].T
        slopes = np.vstack([likelihood.sign * slopes[:1].repeat(free, axis=0), slopes[1:]])
        self.readers = np.hstack([np.eye(len(slopes), free), slopes])
        self.dispersion = self.problem.dispersion(self.point) if sample.weights is None else 1.0

    def _weighted(self, counts: np.ndarray) -> Likelihood:
        first, *_ = self.likelihood.each(self.sample.outcome, self.sample.y[None], counts[None])
        return first.on(self.columns)

    def errors(self) -> tuple[np.ndarray, np.ndarray | None, float]:
        """(1, term) classical standard errors, any robust ones, and the degrees of freedom."""
        problem, point = self.problem, self.point
        information, by_row = problem.derivatives(point)[1][0], problem.by_row(point)[0]
        residual_df = len(self.sample) - point.shape[1]
        if self.dispersion > 1:
            # A row draws the fit to itself; this is what leaving it out would show (HC3).
            design = np.vstack([np.ones(len(self.sample)), self.columns[0]])
            q = np.linalg.qr((design * np.sqrt(problem.by_score(point)[1])).T)[0]
            by_row /= (1 - np.square(q).sum(axis=1)).clip(1e-3)
        classical, robust = (e[None] for e in errors_of(information, self.readers, by_row))
        if self.sample.weights is not None:
            return classical, robust, residual_df
        if self.dispersion > 1:
            # The sandwich is too hopeful for a term that rests on few rows.
            return classical, np.maximum(robust, classical * np.sqrt(self.dispersion)), residual_df
        return classical, None, np.inf

    def separation(self) -> Separation:
        worth = self.weights / np.mean(self.weights**2) / self.dispersion
        row, walls = self.problem.walls()
        return Separation.of(
            lambda counts: self._weighted(counts * worth),
            self.problem.start()[0],
            self.readers[None],
            (row, len(self.sample)),
            walls,
        )
