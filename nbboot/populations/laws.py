"""Fit a scipy.stats family to a sample, judge the fit, and draw from it."""

import math
import warnings
from typing import Any

import numpy as np
from scipy.special import ndtr

from nbboot.errors import InputError, suggest
from nbboot.populations.base import Source
from nbboot.populations.noise import covariance_root, kernel_grid, mixed
from nbboot.populations.observed import Drawn, Observed
from nbboot.populations.rows import with_replacement

# Anderson-Darling values that a true family passes about once in 300 samples, by the number of
# fitted parameters: none, one, and two or more.
POOR_FIT = (4.9, 2.4, 1.25)
# Many rows expose any family, so a fit is only poor if its distribution is also this far off.
PLAIN_GAP = 0.05


def name_of(family: Any) -> str:
    """Of a name, a scipy.stats distribution, or a frozen one."""
    if isinstance(family, str):
        return family
    distribution = getattr(family, "dist", family)
    return str(getattr(distribution, "name", type(distribution).__name__.removesuffix("_frozen")))


def _distribution(family: Any) -> Any:
    from scipy import stats

    kinds = (stats.rv_continuous, stats.rv_discrete)
    found = getattr(stats, family, None) if isinstance(family, str) else family
    if not isinstance(found, kinds):
        names = [name for name in dir(stats) if isinstance(getattr(stats, name), kinds)]
        raise InputError(
            f"family={family!r} is not a scipy.stats distribution. "
            + suggest(family, ["norm", "expon", "gamma", "lognorm", "poisson", *names])
        )
    return found


def _parameter_names(family: Any) -> list[str]:
    if family == "norm":  # the default never pays for importing scipy.stats
        return ["loc", "scale"]
    distribution = _distribution(family)
    shapes = (distribution.shapes or "").replace(",", " ").split()
    return [*shapes, "loc"] if hasattr(distribution, "pmf") else [*shapes, "loc", "scale"]


def held_parameters(family: Any, fixed: dict[str, float]) -> dict[str, float]:
    """The `fixed` values by parameter name, in whichever of scipy's ways each was named."""
    names = _parameter_names(family)
    spellings = {
        spelling: name
        for place, name in enumerate(names)
        for spelling in (f"f{name}", name, f"fix_{name}", f"f{place}")
    }
    for key, value in fixed.items():
        if key not in spellings:
            raise InputError(
                f"{key}={value:g} is not a parameter of {name_of(family)!r}. "
                + suggest(key, [f"f{name}" for name in names])
            )
    held = {spellings[key]: value for key, value in fixed.items()}
    if held.get("scale", 1) <= 0:
        raise InputError(f"fscale={held['scale']:g} is not valid. Give a positive number.")
    return held


def fit(
    label: str, family: Any, held: dict[str, float], values: np.ndarray
) -> tuple[Any, dict[str, float]]:
    """The frozen maximum-likelihood fit, and its parameters. An error calls the family `label`."""
    family, names = _distribution(family), _parameter_names(family)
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
            f"{label} cannot be fitted to the data: {str(error).rstrip('.')}. "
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


def _check_law(label: str, law: Any, values: np.ndarray) -> None:
    if not hasattr(law, "ppf"):
        raise InputError(
            f"family={name_of(law)!r} has no ppf method. Give a one-dimensional "
            "scipy.stats distribution, or a multivariate normal."
        )
    lower, upper = law.support()
    slack = 1e-9 * np.abs(values).max()
    outside = (values < lower - slack) | (values > upper + slack)
    if hasattr(law, "pmf"):
        outside |= values != np.rint(values)
    if outside.any():
        raise InputError(
            f"{label} cannot give the observed value {values[outside][0]:g}. "
            "Choose a family that can, or the nonparametric population."
        )


def _uniform_scores(law: Any, values: np.ndarray) -> np.ndarray:
    """Ascending values of the distribution function; tied counts spread evenly over their step."""
    ordered = np.sort(values)
    if not hasattr(law, "pmf"):
        return np.asarray(law.cdf(ordered))
    first, past = (np.searchsorted(ordered, ordered, side) for side in ("left", "right"))
    within = (np.arange(len(ordered)) - first + 0.5) / (past - first)
    return np.asarray(law.cdf(ordered - 1) + within * law.pmf(ordered))


def _is_poor_fit(scores: np.ndarray, fitted: int, columns: int = 1) -> bool:
    """Whether ascending `scores` are plainly not uniform, with `fitted` free parameters."""
    n = len(scores)
    # A parameter fitted to an end of the sample does little to improve the fit.
    fitted = max(fitted - int(scores[0] <= 1e-12) - int(scores[-1] >= 1 - 1e-12), 0)
    middles = (np.arange(n) + 0.5) / n
    inside = np.clip(scores, 0.1 / n, 1 - 0.1 / n)
    distance = -n - 2 * np.sum(middles * (np.log(inside) + np.log1p(-inside[::-1])))
    limit = POOR_FIT[min(fitted, 2)] + 0.2 * np.log(columns)
    return bool(distance > limit and np.abs(scores - middles).max() > PLAIN_GAP)


def _unrelated(values: np.ndarray, rows: int, rng: np.random.Generator) -> Drawn:
    """New values, each beside a random row, which supplies anything else that a row carries."""
    return Drawn(with_replacement(rng, rows, (values.shape[1], values.shape[2])), values)


class NormalValues(Source):
    """Each column's `mean` plus normal noise with the covariance of `root`."""

    def __init__(self, observed: Observed, mean: np.ndarray, root: np.ndarray) -> None:
        super().__init__(observed)
        self.mean, self.root = mean[:, None, None], root

    def draw(self, rng: np.random.Generator, replicates: range) -> list[Drawn]:
        noise = rng.standard_normal((len(self.root), len(replicates), len(self.observed)))
        return [_unrelated(self.mean + mixed(self.root, noise), len(self.observed), rng)]

    def stand_in(self, rng: np.random.Generator, copies: int) -> Drawn:
        size, width = copies * len(self.observed), len(self.root)
        if width == 1:
            noise = rng.permutation(kernel_grid("gaussian", size))[None]
        else:  # mirrored and whitened, so that the means and covariances are exact
            half = np.linalg.qr(rng.standard_normal((max(size // 2, width), width)))[0].T
            noise = np.hstack([half, -half]) * math.sqrt(half.shape[1])
        return _unrelated(self.mean + mixed(self.root, noise[:, None]), len(self.observed), rng)


class NormalSource(NormalValues):
    """A normal that is claimed for the data, with `fitted` parameters from each column."""

    def __init__(self, observed: Observed, mean: np.ndarray, root: np.ndarray, fitted: int) -> None:
        super().__init__(observed, mean, root)
        spreads = np.sqrt((root**2).sum(axis=1))
        poor = any(
            _is_poor_fit(ndtr(np.sort(values - centre) / spread), fitted, len(mean))
            for values, centre, spread in zip(observed.numbers, mean, spreads, strict=True)
            if spread > 0
        )
        self.facts = {
            "family": "norm" if len(mean) == 1 else "multivariate_normal",
            "parameters": {"loc": mean[0], "scale": spreads[0]} if len(mean) == 1 else {},
            "poor_fit": poor,
            "bounded": [False, False],
        }

    def closed_form(self, statistic: str) -> float | None:
        if len(self.root) > 1:
            return None
        mean, spread = self.mean.item(), abs(self.root.item())
        return {"mean": mean, "median": mean, "std": spread, "var": spread**2}.get(statistic)

    def standard_error(self, statistic: str, values: np.ndarray, n: int) -> np.ndarray | None:
        if statistic in ("var", "std"):
            return np.asarray(values ** (1 if statistic == "var" else 2) * math.sqrt(2 / (n - 1)))
        return np.full_like(values, max(n - 3, 1) ** -0.5) if statistic == "corr" else None


def fitted_normal(observed: Observed, held: dict[str, float]) -> Source:
    numbers = observed.numbers
    mean, root = numbers.mean(axis=1), covariance_root(numbers)
    if held:
        mean = np.array([held.get("loc", mean[0])])
        root = np.array([[held.get("scale", np.sqrt(np.mean((numbers - mean) ** 2)))]])
    return NormalSource(observed, mean, root, fitted=2 - len(held))


def given_normal(observed: Observed, family: Any) -> Source:
    if len(family.mean) != len(observed.numbers):
        raise InputError(
            f"family has {len(family.mean)} dimensions and the data have "
            f"{len(observed.numbers)} columns. Give a distribution with one for each column."
        )
    variances, axes = np.linalg.eigh(family.cov)
    return NormalSource(observed, family.mean, axes * np.sqrt(np.maximum(variances, 0)), fitted=0)


class LawSource(Source):
    """One column from a frozen scipy.stats distribution."""

    def __init__(
        self,
        label: str,
        observed: Observed,
        law: Any,
        parameters: dict[str, float],
        held: dict[str, float],
    ) -> None:
        super().__init__(observed)
        self.family, self.law, values = name_of(law), law, observed.numbers[0]
        _check_law(label, law, values)
        free = sorted(set(parameters) - set(held))
        self.origin = held.get("loc", 0.0)
        self.follows_mean = (self.family, *free) in (("expon", "scale"), ("poisson", "mu"))
        self.facts = {
            "family": self.family,
            "parameters": parameters,
            "poor_fit": _is_poor_fit(_uniform_scores(self.law, values), len(free)),
            "bounded": np.isfinite(self.law.support()).tolist(),
        }

    def draw(self, rng: np.random.Generator, replicates: range) -> list[Drawn]:
        values = self.law.rvs(size=(1, len(replicates), len(self.observed)), random_state=rng)
        return [_unrelated(np.asarray(values, dtype=float), len(self.observed), rng)]

    def stand_in(self, rng: np.random.Generator, copies: int) -> Drawn:
        size = copies * len(self.observed)
        values = self.law.ppf((rng.permutation(size) + 0.5) / size)
        return _unrelated(np.asarray(values, dtype=float)[None, None], len(self.observed), rng)

    def closed_form(self, statistic: str) -> float | None:
        if statistic in ("min", "max"):
            end = float(self.law.support()[statistic == "max"])
            return end if math.isfinite(end) else None
        if statistic in ("mean", "median", "std", "var"):
            value = float(getattr(self.law, statistic)())
        elif statistic in ("mse", "rms", "rmse"):
            value = math.hypot(self.law.mean(), self.law.std()) ** (2 if statistic == "mse" else 1)
        else:
            return None
        if not math.isfinite(value):
            raise InputError(
                f"The {self.family!r} population has no finite {statistic}. "
                "Choose another family, or a statistic such as the median."
            )
        return value

    def standard_error(self, statistic: str, values: np.ndarray, n: int) -> np.ndarray | None:
        if statistic != "mean" or not self.follows_mean:
            return None
        spread = (values - self.origin) ** (1 if self.family == "expon" else 0.5)
        return np.asarray(spread / math.sqrt(n))
