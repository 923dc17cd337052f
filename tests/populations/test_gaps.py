"""New inputs have gaps as often, and as related to the rest, as the sample's."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from nbboot.data.prepare import prepare
from nbboot.populations.kinds import NAMES, as_population
from nbboot.populations.noise import covariance_root

ROWS = 300


@pytest.fixture(scope="module")
def table():
    """`a` is empty where `b` is high, `c` and `d` together, and `e` for the middle category."""
    rng = np.random.default_rng(0)
    b, c, e, noise = rng.normal(size=(4, ROWS))
    kind = pd.Series(rng.choice(list("pqr"), ROWS))
    together = rng.random(ROWS) < 0.2
    return pd.DataFrame(
        {
            "a": np.where(b > 0.6, np.nan, 0.8 * b + 0.6 * noise),
            "b": b,
            "c": np.where(together, np.nan, c),
            "d": pd.Series(rng.choice(["u", "v"], ROWS)).mask(together),
            "e": np.where(kind == "q", np.nan, e),
            "kind": kind,
            "y": b + rng.normal(size=ROWS),
        }
    )


def drawn_inputs(name, sample):
    """The rows of 40 training sets, one after another."""

    def predict(x):
        return np.nan_to_num(x[:, 1:2])

    fitted = predict(sample.x)
    truth = SimpleNamespace(
        fitted=fitted,
        residuals=sample.y - fitted[:, 0],
        predict=predict,
        noise=lambda x, truth, exposure: np.ones(len(x)),
    )
    rng = np.random.default_rng(1)
    drawn = as_population(name).world(sample, truth, rng).draw(rng, range(40))
    assert drawn.y is None or np.isfinite(drawn.y).all()
    x = np.broadcast_to(sample.x if drawn.x is None else drawn.x, (40, *sample.x.shape))
    x = x.reshape(-1, x.shape[-1])
    return x if drawn.counts is None else np.repeat(x, drawn.counts.ravel().astype(int), axis=0)


@pytest.mark.parametrize("groups", [None, np.arange(ROWS) // 5], ids=["rows", "groups"])
@pytest.mark.parametrize("name", NAMES)
def test_gaps_keep_their_share_and_their_company(name, groups, table):
    sample = prepare(table, "y", missing="keep", groups=groups)
    new, old = (
        pd.DataFrame(x, columns=table.columns[:-1]) for x in (drawn_inputs(name, sample), sample.x)
    )
    np.testing.assert_allclose(new.isna().mean(), old.isna().mean(), atol=0.025)
    assert new.b[new.a.isna()].mean() == pytest.approx(old.b[old.a.isna()].mean(), abs=0.12)
    assert (new.c.isna() == new.d.isna()).all()
    assert (new.e.isna() == (new.kind == 1)).mean() > 0.97
    assert new.a.corr(new.b) == pytest.approx(old.a.corr(old.b), abs=0.08)
    np.testing.assert_allclose(new.mean(), old.mean(), atol=0.08)
    np.testing.assert_allclose(new.std(), old.std(), rtol=0.08)
    assert (new.min() >= old.min()).all()
    assert (new.max() <= old.max()).all()
    assert set(new.d.dropna()) == {0, 1}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("known", [0, 1, 3])
def test_an_input_that_is_all_but_empty(name, known, table):
    sample = prepare(table[["c", "b", "y"]].dropna()[:30], "y", missing="keep")
    sample.x[known:, 0] = np.nan
    x = drawn_inputs(name, sample)
    assert np.isfinite(x[:, 0]).mean() == pytest.approx(known / 30, abs=0.03)
    assert x[:, 1].std() == pytest.approx(sample.x[:, 1].std(), rel=0.15)


def test_moments_that_contradict_each_other_keep_the_variances():
    z, gap = np.linspace(-1, 1, 10), np.full(10, np.nan)
    columns = np.array([[*z, *z, *gap], [*z, *gap, *z], [*gap, *z, *-z]])
    root = covariance_root(columns)
    np.testing.assert_allclose(np.diag(root @ root.T), np.nanvar(columns, axis=1))
