"""Fit a scipy.stats family to one column, and judge the fit."""

import warnings
from typing import Any

import numpy as np

from nbboot.errors import InputError
from nbboot.populations.parametric import Parametric

# Anderson-Darling values that a true family passes about once in 300 samples, by the number of
# fitted parameters: none, one, and two or more.
POOR_FIT = (4.9, 2.4, 1.25)
# Many rows expose any family, so a fit is only poor if its distribution is also this far off.
PLAIN_GAP = 0.05


def fit_law(population: Parametric, values: np.ndarray) -> tuple[Any, dict[str, float]]:
    """The frozen maximum-likelihood fit, and its parameters."""
    family, held, names = population.distribution(), population.held(), population.parameter_names()
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # optimisers stray; the result is checked below
            if set(names) <= set(held):
                parameters = held
            elif hasattr(family, "pmf"):
                parameters = _fit_counts(family.name, names, held, values - held.get("loc", 0))
            else:
                parameters = _fit_continuous(family, names, held, values)
            if hasattr(family, "pmf"):  # numpy's samplers refuse 9.0 trials
                parameters = {key: v if v % 1 else int(v) for key, v in parameters.items()}
            law = family(**parameters)
            if np.isnan(law.support()).any():
                raise ValueError(f"the parameters {parameters} are not valid")
    except (ValueError, RuntimeError, ArithmeticError) as error:
        raise InputError(
            f"{population!r} cannot be fitted to the data: {str(error).rstrip('.')}. "
            "Choose another family, or the nonparametric population."
        ) from error
    return law, parameters


def _fit_continuous(
    family: Any, names: list[str], held: dict[str, float], values: np.ndarray
) -> dict[str, float]:
    if not np.ptp(values) and not {"loc", "scale"} & set(held):
        raise ValueError("all its values are equal")
    # scipy's optimiser has absolute tolerances, so it is given data of about unit spread.
    unit = 2.0 ** np.frexp(np.ptp(values) or values[0])[1]
    units = {name: unit if name in ("loc", "scale") else 1.0 for name in names}
    fitted = family.fit(values / unit, **{f"f{name}": held[name] / units[name] for name in held})
    found = {name: float(value * units[name]) for name, value in zip(names, fitted, strict=True)}
    # A density that can peak at its start has no greatest likelihood: the start slides onto the
    # smallest value, and the other parameters end anywhere.
    gap = abs(values.min() - found["loc"])
    if family.shapes and family.a == 0 and "loc" not in held and gap < 1e-6 * unit:
        if values.min() <= 0:
            raise ValueError("its start slides onto the smallest value, so fix it with floc=")
        return _fit_continuous(family, names, held | {"loc": 0.0}, values)
    return found


def _fit_counts(
    name: str, names: list[str], held: dict[str, float], counts: np.ndarray
) -> dict[str, float]:
    if (counts != np.rint(counts)).any():
        raise ValueError("it is a family of counts, and some values are not whole numbers")
    free, mean = [key for key in names if key not in held and key != "loc"], float(counts.mean())
    if not free:
        return held
    if name in ("poisson", "bernoulli"):
        return held | {free[0]: mean}
    if name == "geom":
        return held | {"p": 1 / mean}
    if name == "binom" and free == ["p"]:
        return held | {"p": mean / held["n"]}
    if name == "nbinom" and "p" in free:
        successes = held.get("n") or _successes(counts)
        return held | {"n": successes, "p": successes / (successes + mean)}
    raise ValueError(f"nbboot does not estimate its {free[0]}, so fix it with f{free[0]}=")


def _successes(counts: np.ndarray) -> float:
    """The negative binomial's n, with p profiled out."""
    from scipy import optimize, stats

    def misfit(log_n: float) -> float:
        n = np.exp(log_n)
        return -float(stats.nbinom.logpmf(counts, n, n / (n + counts.mean())).sum())

    return float(np.exp(optimize.minimize_scalar(misfit, bounds=(-8, 16), method="bounded").x))


def check_support(population: Parametric, law: Any, values: np.ndarray) -> None:
    lower, upper = law.support()
    slack = 1e-9 * np.abs(values).max()
    outside = (values < lower - slack) | (values > upper + slack)
    if hasattr(law, "pmf"):
        outside |= values != np.rint(values)
    if outside.any():
        raise InputError(
            f"{population!r} cannot give the observed value {values[outside][0]:g}. "
            "Choose a family that can, or the nonparametric population."
        )


def uniform_scores(law: Any, values: np.ndarray) -> np.ndarray:
    """Ascending values of the distribution function; tied counts spread evenly over their step."""
    ordered = np.sort(values)
    if not hasattr(law, "pmf"):
        return np.asarray(law.cdf(ordered))
    first, past = (np.searchsorted(ordered, ordered, side) for side in ("left", "right"))
    within = (np.arange(len(ordered)) - first + 0.5) / (past - first)
    return np.asarray(law.cdf(ordered - 1) + within * law.pmf(ordered))


def is_poor_fit(scores: np.ndarray, fitted: int, columns: int = 1) -> bool:
    """Whether ascending `scores` are plainly not uniform, with `fitted` free parameters."""
    n = len(scores)
    # A parameter fitted to an end of the sample does little to improve the fit.
    fitted = max(fitted - int(scores[0] <= 1e-12) - int(scores[-1] >= 1 - 1e-12), 0)
    middles = (np.arange(n) + 0.5) / n
    inside = np.clip(scores, 0.1 / n, 1 - 0.1 / n)
    distance = -n - 2 * np.sum(middles * (np.log(inside) + np.log1p(-inside[::-1])))
    limit = POOR_FIT[min(fitted, 2)] + 0.2 * np.log(columns)
    return bool(distance > limit and np.abs(scores - middles).max() > PLAIN_GAP)
