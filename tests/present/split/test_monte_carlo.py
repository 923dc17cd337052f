"""What a finite number of refits adds to the squared bias is taken out, or owned up to."""

import numpy as np
import pytest

import nbboot
from nbboot.present.findings import figures
from nbboot.present.result import Result
from nbboot.stats.decomposition import Moments, monte_carlo_errors
from tests.present.pages import Read


def simulate(seed):
    model = nbboot.Polynomial([0, 5, 10])
    return nbboot.simulate(model, lambda x: 4 * np.sin(1.5 * x), n=30, rng=seed)


def test_few_refits_give_the_true_parts_on_average_and_their_own_error():
    """Each of 400 levels has ten refits with a squared bias of 1 and a variance of 4."""
    refits, moments = np.random.default_rng(0).normal(1, 2, (10, 400, 30, 1)), Moments()
    moments.add(refits)
    bias2, variance = (part.mean(axis=1) for part in moments.split(np.zeros((30, 1))))
    assert (bias2.mean(), variance.mean()) == pytest.approx((1, 4), rel=0.03)
    errors = np.array([monte_carlo_errors(one, np.zeros((30, 1))) for one in refits.swapaxes(0, 1)])
    assert bias2.std() <= errors[:, 0].mean() < 2 * bias2.std()
    assert errors[:, 1].mean() == pytest.approx(variance.std(), rel=0.2)


@pytest.mark.parametrize("seed", range(4))
def test_wild_refits_are_not_taken_for_bias(seed):
    ds = simulate(seed)
    constant, _, wild = ds.bias2.mean("point").values
    assert constant == pytest.approx(7.53, abs=0.02) and 0 <= wild < 1
    assert (ds.bias2 >= 0).all()
    np.testing.assert_allclose(ds.bias2 + ds.variance + ds.noise, ds.expected_loss)


def test_an_unresolved_bias_is_shown_as_such_everywhere():
    ds = simulate(2)
    page = Read(ds)
    assert page.found["split.unresolved"] == {"levels": "degree 10"}
    assert [row[1] == "unresolved" for row in page.table("Parts of")[1:]] == [False, False, True]
    bars = figures(Result(ds), "split")[0].table.query("level == '10'").set_index("series")
    assert "Bias², unresolved" in bars.index and bars.loc["Noise", ["start", "end"]].tolist() == [
        0,
        1,
    ]
    explorer = ds.nbboot.explore()
    explorer.control("Complexity").value = 2
    assert any(panel.caption.startswith("Bias² unresolved") for panel in explorer.panels())
