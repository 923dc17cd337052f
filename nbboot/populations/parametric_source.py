"""Draws from a fitted or a given distribution."""

import math
from typing import Any

import numpy as np

from nbboot.errors import InputError
from nbboot.populations.kernels import kernel_grid
from nbboot.populations.laws import check_support, fit_law, is_poor_fit, uniform_scores
from nbboot.populations.observed import Drawn, Observed, Source
from nbboot.populations.parametric import Parametric
from nbboot.populations.rows import with_replacement
from nbboot.populations.smoothed_source import covariance_root, mixed, require_numbers


def parametric_source(observed: Observed, population: Parametric) -> Source:
    require_numbers(observed, "parametric")
    if not (observed.all_numeric and observed.measured.all()):
        kept = np.array(observed.numeric)[observed.measured]
        other = observed.frame.columns.delete(kept)[0]
        raise InputError(
            f"population='parametric' cannot draw the categories in column {other!r}. Leave it "
            "out, give each category as a sample in a tuple, or use ModelBased."
        )
    numbers, family = observed.numbers, population.family
    if population.is_frozen and population.family_name == "multivariate_normal":
        return _given_normal(observed, family)
    if len(numbers) > 1 and (family != "norm" or population.fixed):
        raise InputError(
            f"{population!r} describes one column, and the data have {len(numbers)}. "
            "Use Parametric() for a multivariate normal."
        )
    if family != "norm":
        return LawSource(observed, population)
    held = population.held()
    mean, root = numbers.mean(axis=1), covariance_root(numbers)
    if held:
        mean = np.array([held.get("loc", mean[0])])
        root = np.array([[held.get("scale", np.sqrt(np.mean((numbers - mean) ** 2)))]])
    return NormalSource(observed, mean, root, fitted=2 - len(held))


def _given_normal(observed: Observed, family: Any) -> Source:
    if len(family.mean) != len(observed.numbers):
        raise InputError(
            f"family has {len(family.mean)} dimensions and the data have "
            f"{len(observed.numbers)} columns. Give a distribution with one for each column."
        )
    variances, axes = np.linalg.eigh(family.cov)
    return NormalSource(observed, family.mean, axes * np.sqrt(np.maximum(variances, 0)), fitted=0)


def _unrelated(values: np.ndarray, rows: int, rng: np.random.Generator) -> Drawn:
    """New values, each beside a random row, which supplies anything else that a row carries."""
    return Drawn(with_replacement(rng, rows, (values.shape[1], values.shape[2])), values)


class NormalSource(Source):
    def __init__(self, observed: Observed, mean: np.ndarray, root: np.ndarray, fitted: int) -> None:
        from scipy.special import ndtr

        super().__init__(observed)
        self.mean, self.root = mean[:, None, None], root
        spreads = np.sqrt((root**2).sum(axis=1))
        poor = any(
            is_poor_fit(ndtr(np.sort(values - centre) / spread), fitted, len(mean))
            for values, centre, spread in zip(observed.numbers, mean, spreads, strict=True)
            if spread > 0
        )
        self.facts = {
            "family": "norm" if len(mean) == 1 else "multivariate_normal",
            "parameters": {"loc": mean[0], "scale": spreads[0]} if len(mean) == 1 else {},
            "poor_fit": poor,
            "bounded": [False, False],
        }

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

    def closed_form(self, statistic: str) -> float | None:
        if len(self.root) > 1:
            return None
        mean, spread = self.mean.item(), abs(self.root.item())
        return {"mean": mean, "median": mean, "std": spread, "var": spread**2}.get(statistic)

    def standard_error(self, statistic: str, values: np.ndarray, n: int) -> np.ndarray | None:
        if statistic in ("var", "std"):
            return np.asarray(values ** (1 if statistic == "var" else 2) * math.sqrt(2 / (n - 1)))
        return np.full_like(values, max(n - 3, 1) ** -0.5) if statistic == "corr" else None


class LawSource(Source):
    """One column from a frozen scipy.stats distribution."""

    def __init__(self, observed: Observed, population: Parametric) -> None:
        super().__init__(observed)
        values = observed.numbers[0]
        self.family = population.family_name
        self.law = population.family
        parameters: dict[str, float] = {}
        held: dict[str, float] = {}
        if not population.is_frozen:
            (self.law, parameters), held = fit_law(population, values), population.held()
        elif not hasattr(self.law, "ppf"):
            raise InputError(
                f"family={self.family!r} has no ppf method. Give a one-dimensional scipy.stats "
                "distribution, or a multivariate normal."
            )
        check_support(population, self.law, values)
        free = sorted(set(parameters) - set(held))
        self.origin = held.get("loc", 0.0)
        self.follows_mean = (self.family, *free) in (("expon", "scale"), ("poisson", "mu"))
        self.facts = {
            "family": self.family,
            "parameters": parameters,
            "poor_fit": is_poor_fit(uniform_scores(self.law, values), len(free)),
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
