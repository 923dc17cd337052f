import numpy as np
import pandas as pd
import pytest

import nbboot
from nbboot.present.privacy import UNNAMED, public
from tests.present.pages import QUICK, Read


@pytest.mark.parametrize("rare", ["a", "z"])
@pytest.mark.parametrize("model", [nbboot.Logistic(0.1), nbboot.Neighbors(15)], ids=repr)
def test_no_chart_draws_a_class_of_three_people(model, rare):
    rng = np.random.default_rng(0)
    age = np.r_[rng.uniform(20, 70, 97).round(), 71, 72, 73]
    common = np.where(age[:97] + rng.normal(0, 8, 97) > 45, "flu", "cold")
    table = pd.DataFrame({"age": age, "illness": [*common, *[rare] * 3]})
    figures = Read(nbboot.validate(model, table, "illness", **QUICK)).figures
    assert len(figures) > 3
    assert [figure.title for figure in figures if UNNAMED in str(figure.spec)] == []


def test_a_threshold_is_given_as_it_was_typed():
    x = np.linspace(-1, 1, 40)
    ds = nbboot.validate(nbboot.Logistic(1), x, x > 0, threshold=0.9996, **QUICK)
    page = Read(ds)
    assert "0.9996" in page.verdict and "0.9996" in page.methods


def test_a_class_of_three_is_small_however_much_it_weighs():
    x = np.random.default_rng(0).normal(size=(2, 80))
    y = np.where(x > 0, "flu", "cold")
    y[0, :20] = y[1, :3] = "kuru"
    model = nbboot.final_model(nbboot.select(nbboot.Logistic(1), x[0], y[0], rng=0))
    ds = model.evaluate(x[1], y[1], weights=np.where(y[1] == "kuru", 20, 1))
    assert public(ds).labels == ["cold", "flu", UNNAMED]
