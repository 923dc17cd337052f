"""What all populations share, and that a new one needs nothing but its own class."""

import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import nbboot
from nbboot import Linear, ModelBased, Nonparametric, Parametric, Smoothed, Sweep, bootstrap
from nbboot.data.sample import Resamples, fit_seeds
from nbboot.populations.base import Population, Source
from nbboot.populations.observed import Drawn
from nbboot.results.schema import facts_of, settings_of
from nbboot.stats.error_interval import memorises
from tests.present.pages import Read


@dataclass(frozen=True)
class Shuffled(Population):
    """The first column, or a model's targets, in a random order."""

    name = "shuffled"

    def check(self, sample):
        pass

    def world(self, sample, truth, rng):
        return ShuffledWorld(sample.y, len(sample))

    def source(self, observed, design, seed, find_pilot):
        return ShuffledSource(observed)


@dataclass(frozen=True)
class ShuffledWorld:
    y: np.ndarray
    size: int

    def draw(self, rng, replicates):
        y = rng.permuted(np.tile(self.y, (len(replicates), 1)), axis=1)
        return Resamples(fit_seeds(rng, len(replicates)), y=y)


class ShuffledSource(Source):
    def draw(self, rng, replicates):
        rows = np.tile(np.arange(len(self.observed)), (len(replicates), 1))
        values = self.observed.numbers[:, rows]
        values[0] = rng.permuted(values[0], axis=1)
        return [Drawn(rows, values)]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 50)
    return pd.DataFrame({"x": x, "y": 2 * x + rng.normal(0, 0.3, 50)})


def test_a_new_population_serves_a_statistic(data):
    ds = bootstrap(data, "corr", population=Shuffled(), side_by_side=True, rng=0)
    assert ds.se == pytest.approx(49**-0.5, rel=0.05)  # the permutation variance is 1 / (n - 1)
    assert ds.side_se.sel(population="shuffled") == ds.se
    page = Read(ds)
    assert "Shuffled()" in page.methods
    assert "shuffled" in set(page.figures[1].table["population"])


def test_a_new_population_serves_a_model(data):
    ds = nbboot.decompose(Linear(), data, "y", population=Shuffled(), rng=0)
    assert ds.variance.mean() == pytest.approx(data.y.var() / 50, rel=0.2)


@pytest.mark.parametrize(
    "population",
    [
        "smoothed",
        Nonparametric(size=70, refresh=3),
        Parametric("gamma", floc=0.123456789),
        Parametric(scipy.stats.expon(0.5, scale=np.float64(2.25))),
        Smoothed(0.4, "uniform", bounds=(0, None)),
        ModelBased(nbboot.Constant(), errors="smoothed"),
    ],
    ids=str,
)
def test_the_recorded_call_repeats_the_figures(population, data):
    ds = bootstrap(data.y, "median", population=population, replicates=20, confidence=0.9)
    again = eval(settings_of(ds)["call"], {"nbboot": nbboot, "scipy": scipy, "data": data.y})
    assert again.identical(ds)
    assert all(variable.attrs["long_name"] for variable in ds.variables.values())


def test_a_model_based_statistic_keeps_groups_whole():
    """A group's rows are near copies, so folds that part them make one neighbour look perfect."""
    rng = np.random.default_rng(0)
    group = np.arange(120) // 4
    table = pd.DataFrame({"x": rng.normal(size=30)[group], "y": rng.normal(size=30)[group]})
    table += rng.normal(0, 0.001, table.shape)
    truth = table.y.std() / 30**0.5
    sweep = Sweep(KNeighborsRegressor(), "n_neighbors", [60, 1])
    ds = bootstrap(table, "mean", population=ModelBased(sweep, "y"), groups=group, rng=0)
    assert facts_of(ds)["fitted"][0]["level"] == 60
    assert ds.se == pytest.approx(truth, rel=0.15)
    memoriser = ModelBased(KNeighborsRegressor(1), "y")
    assert bootstrap(table, "mean", population=memoriser, groups=group, rng=0).se > truth


@pytest.mark.parametrize("model", [Linear(), LinearRegression()])
def test_a_row_that_the_fit_is_forced_through_takes_a_typical_error(model, data):
    table = data.assign(lone=np.arange(50) == 0).astype(float).to_numpy()
    ds = bootstrap(table, lambda t: t[0, 1], population=ModelBased(model, 1), replicates=100, rng=0)
    assert ds.se == pytest.approx(0.3, rel=0.2)


def test_smoothing_leaves_a_column_of_two_values_alone(data):
    table = data.assign(arm=np.arange(50) % 2 + 1)
    ds = bootstrap(table, "max", population="smoothed", replicates=50, rng=0)
    assert (ds.draws.sel(statistic="arm") == 2).all()
    assert len(np.unique(ds.draws.sel(statistic="y"))) == 50


def test_a_population_that_cannot_draw_labels_is_left_out(data):
    table = data.assign(**{"St. no": list("ab") * 25})
    ds = bootstrap(table, lambda t: t.y.mean(), side_by_side=True, replicates=5, rng=0)
    assert facts_of(ds)["side_absent"] == {"parametric": "needs_numbers", "model": "needs_numbers"}


@pytest.mark.parametrize("kind", [Nonparametric, Parametric, Smoothed, ModelBased])
def test_a_released_pickle_finds_its_class(kind):
    module = "model_based" if kind is ModelBased else kind.name
    assert pickle.loads(f"cnbboot.populations.{module}\n{kind.__name__}\n.".encode()) is kind


def test_memorising_starts_at_half_the_held_out_loss():
    assert [memorises(loss, 2.0) for loss in (0.0, 0.99, 1.0, np.nan)] == [True, True, False, False]
