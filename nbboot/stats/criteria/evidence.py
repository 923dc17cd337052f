"""Log marginal likelihoods, in nats.

Every level of a family has the same flat prior on the intercept and the prior 1/sigma on the
noise. Priors on slopes are in units of sigma and of the design. So a change of units moves every
level's evidence by the same amount.
"""

import numpy as np
from scipy.special import gammaln, logsumexp

# log(g / rows). The integrand is smooth, so this spacing is exact to about eight digits.
_LOG_G = np.arange(-8, 110, 0.25)


def resolution(y: np.ndarray) -> float:
    """The residual below which a fit to `y` counts as exact, the rest being rounding error."""
    return float(max(1e-11 * y.std(), 4 * np.finfo(float).eps * np.abs(y).max()))


def noise_evidence(squares: np.ndarray | float, freedom: int) -> np.ndarray:
    """Of `freedom` normal errors with this sum of squares, their unknown scale integrated out."""
    return np.asarray(gammaln(freedom / 2) - freedom / 2 * np.log(np.pi * squares) - np.log(2))


def _centred_evidence(squares: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The same with an unknown mean."""
    return np.asarray(noise_evidence(squares, len(y) - 1) - np.log(len(y)) / 2)


def least_squares_evidence(y: np.ndarray, rss: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """For each least-squares fit with an intercept, this many slopes and residual sum of squares.

    The slopes have the Zellner-Siow prior: normal with covariance g sigma^2 (X'X)^-1, which has a
    closed form, averaged over g ~ InverseGamma(1/2, n/2). One fixed g would ignore any term
    smaller than the target's spread over sqrt(g), however precise the data.
    """
    rows = len(y)
    rss = np.maximum(rss, rows * resolution(y) ** 2)[:, None]
    explained = np.maximum(rows * y.var() - rss, 0)
    g = rows * np.exp(_LOG_G)
    given_g = _centred_evidence(rss + explained / (1 + g), y) - slopes[:, None] / 2 * np.log1p(g)
    prior = -(_LOG_G + np.exp(-_LOG_G) + np.log(2 * np.pi)) / 2 + np.log(_LOG_G[1] - _LOG_G[0])
    return np.asarray(logsumexp(given_g + prior, axis=1))


def ridge_evidence(
    y: np.ndarray, rss: float, projection: np.ndarray, eigenvalues: np.ndarray, alphas: np.ndarray
) -> np.ndarray:
    """For each alpha, with slopes ~ N(0, sigma^2 / alpha); for 0, `least_squares_evidence`.

    `projection` is the centred target along the eigenvectors of XX', and `rss` what they leave.
    """
    evidence = np.empty(len(alphas))
    free = alphas == 0
    ratio = eigenvalues / alphas[~free, None]
    squares = max(rss, len(y) * resolution(y) ** 2) + (projection**2 / (1 + ratio)).sum(axis=1)
    evidence[~free] = _centred_evidence(squares, y) - np.log1p(ratio).sum(axis=1) / 2
    if free.any():
        evidence[free] = least_squares_evidence(y, np.array([rss]), np.array([len(projection)]))
    return evidence


def laplace_evidence(
    log_likelihood: float, hessian: np.ndarray, weights: np.ndarray, precision: np.ndarray
) -> tuple[float, float]:
    """The effective degrees of freedom, and Laplace's approximation to the evidence.

    `weights` is the posterior mode and `hessian` the curvature of minus the log likelihood there.
    Each weight's prior is normal around zero with this `precision`, or flat where that is 0.
    """
    free, held = np.flatnonzero(precision == 0), np.flatnonzero(precision > 0)
    own = hessian[np.ix_(free, free)] + 1e-12 * np.eye(len(free))
    shared = hessian[np.ix_(free, held)]
    rest = hessian[np.ix_(held, held)] - shared.T @ np.linalg.solve(own, shared)
    root = np.sqrt(precision[held])
    ratio = np.maximum(np.linalg.eigvalsh(rest / root / root[:, None]), 0)
    occam = precision @ weights**2 + np.log1p(ratio).sum() + np.linalg.slogdet(own / (2 * np.pi))[1]
    return float(len(free) + (ratio / (1 + ratio)).sum()), float(log_likelihood - occam / 2)
