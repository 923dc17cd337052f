"""Estimators that share no solver with the families that they check."""

import numpy as np

import nbboot
from nbboot.models.linear.least_squares import DEPENDENT
from nbboot.models.pipelines import PolynomialRegressor, SplineRegressor


class ByQR:
    """Householder's QR, on the columns that earlier ones do not explain."""

    def _solve(self, design, target):
        kept, span = [], np.empty((len(design), 0))
        for place, column in enumerate(design.T):
            rest = column - span @ (span.T @ column)
            rest -= span @ (span.T @ rest)
            length = max(np.linalg.norm(column), 1e-3 * np.sqrt(len(design)))
            if np.linalg.norm(rest) > DEPENDENT * length:
                kept.append(place)
                span = np.column_stack([span, rest / np.linalg.norm(rest)])
        q, r = np.linalg.qr(design[:, kept])
        return kept, np.linalg.solve(r, q.T @ target)


class PolynomialTwin(ByQR, PolynomialRegressor):
    pass


class SplineTwin(ByQR, SplineRegressor):
    pass


def twins_of(family, level):
    """The family's own estimator, and another where that one uses the family's solver."""
    yield family.estimator(level)
    if isinstance(family, nbboot.Linear | nbboot.Polynomial):
        yield PolynomialTwin(**family.estimator(level).get_params())
    if isinstance(family, nbboot.Spline):
        yield SplineTwin(level)
