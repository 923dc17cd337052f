import numpy as np
import pandas as pd
import pytest

import nbboot
from nbboot.present.privacy import UNNAMED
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
