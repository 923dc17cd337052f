"""The error in each group of a column."""

import numpy as np
import pandas as pd
import pytest

import nbboot
from nbboot.questions.subgroups import worst_of_many
from nbboot.report.printing import as_record
from nbboot.stats.units import Units
from tests.present.pages import QUICK, Read


def table(sites):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=len(sites)), "site": sites})
    rows["y"] = rng.normal(0, np.where(rows["site"] == "<b>noisy", 4, 1))
    return rows


def validated(rows, **options):
    return nbboot.validate(nbboot.Constant(0), rows, "y", **QUICK, **options)


def test_each_group_has_its_own_error_and_the_worst_is_named():
    rows = table(["calm", "<b>noisy", None] * 30 + ["tiny"] * 3 + ["wee"] * 3)
    rows.loc[0, "y"] = np.nan
    page = Read(validated(rows, by="site"))
    names = rows["site"].fillna("(empty)").replace(["tiny", "wee"], "(small groups)")
    found = page.ds["subgroup_performance"].sel(metric="mae").to_series()
    assert found.to_dict() == pytest.approx(rows["y"].abs().groupby(names).mean().to_dict())
    assert page.ds["subgroup_rows"].values.tolist() == [30, 29, 30, 6]
    lower, upper = page.ds["subgroup_performance_interval"].sel(subgroup="<b>noisy", metric="rmse")
    assert 2 < lower < 4 < upper < 7
    assert page.found["served_worse"]["group"] == "<b>noisy"
    assert page.table("Each group")[1][:2] == ["<b>noisy", "30"]
    assert page.ds["input"].values.tolist() == ["x", "site"]
    assert as_record(page.ds)["subgroups"]["calm"]["rows"] == 29
    assert "Groups" in page.ds.nbboot.explore().children[-2].titles


def test_a_small_pool_is_not_shown_and_an_array_will_do():
    rows = table(["a", "b"] * 20 + ["tiny"] * 4)
    page = Read(validated(rows[["x", "y"]], by=rows["site"].to_numpy(), holdout=0.2))
    kept = rows["site"][~page.ds["is_test"].values].value_counts()
    assert page.ds["subgroup_rows"].to_series().to_dict() == {"a": kept["a"], "b": kept["b"]}
    assert "tiny" not in page.text and "served_worse" not in page.found
    with pytest.raises(nbboot.InputError, match="by has 3 values"):
        validated(rows, by=[1.5, 2.5, 3.5])


@pytest.mark.parametrize("rows_a_unit", [1, 4])
def test_the_worst_of_many_groups_seldom_stands_out_by_chance(rows_a_unit, monkeypatch):
    monkeypatch.setattr("nbboot.questions.subgroups.SHUFFLES", 199)
    rng, unit, alarms = np.random.default_rng(0), np.arange(480) // rows_a_unit, 0
    for _ in range(100):
        sizes = rng.exponential(size=480)[unit] + rng.exponential(0.3, 480)
        alarms += worst_of_many(sizes, np.arange(480) // 40, Units(unit), rng)[1] <= 0.05
    assert 1 <= alarms <= 12
