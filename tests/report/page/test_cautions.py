import numpy as np
import pandas as pd
import pytest

import nbboot
from nbboot.results import schema


def messages(ds):
    return {caution.code: caution.message for caution in ds.nbboot.cautions}


def select(rows, model=None, **options):
    return nbboot.select(model or nbboot.Linear(), rows, "effect", repeats=1, rng=0, **options)


def test_sound_data_raise_none(result):
    assert messages(result("regression")) == {}
    assert messages(result("cube")) == {}


def test_dropped_rows_are_counted(table):
    rows = table()
    rows.loc[[3, 5, 8], "dose"] = np.nan
    assert messages(select(rows, missing="drop"))["rows_dropped"].startswith(
        "3 rows of 100 had missing cells"
    )


def test_few_rows(table):
    assert "only 29 rows" in messages(select(table(29)))["few_rows"]
    assert "few_rows" not in messages(select(table(30)))
    assert "only 20 rows" in messages(select(table(40), holdout=0.5))["few_rows"]
    wide = table(40).join(pd.DataFrame(np.random.default_rng(1).normal(size=(40, 9))))
    assert "40 rows are few for 10 inputs" in messages(select(wide))["few_rows"]


def test_grid_edge(table):
    assert "most complex" in messages(select(table(), nbboot.Polynomial([1, 2, 3])))["grid_edge"]


def test_three_groups(table):
    said = messages(select(table(), groups=np.arange(100) % 3))["few_groups"]
    assert "three groups cannot tell how a new group will do" in said
    assert "few_groups" not in messages(select(table(), groups=np.arange(100) % 10))


def test_copies_but_not_a_chance_repeat(table):
    rows = table(50)
    assert "50 of the 100 rows" in messages(select(pd.concat([rows, rows])))["duplicate_rows"]
    assert "duplicate_rows" not in messages(select(pd.concat([rows, rows[:1]])))


def test_a_leak_is_named_and_reaches_the_verdict(table, validate):
    rows = table()
    ds = validate(nbboot.Linear(), rows.assign(later=rows["effect"].round(1)), "effect")
    assert "'later'" in messages(ds)["leak"]
    assert "Do not rely on this" in ds.nbboot.verdict().splitlines()[0]
    assert "'id'" in messages(select(rows.assign(id=range(100))))["leak"]


def test_noise_has_no_signal(validate):
    x, y = np.random.default_rng(2).normal(size=(2, 80))
    ds = validate(nbboot.Polynomial([0, 1, 2]), x, y)
    assert "no_signal" in messages(ds)
    assert "not shown to do better" in ds.nbboot.verdict()
    models = {"line": nbboot.Linear(), "bend": nbboot.Polynomial([2])}
    assert "no_signal" in messages(nbboot.compare(models, x, y, repeats=1, rng=0))


def test_two_positives_in_twenty(validate, tmp_path):
    x = np.random.default_rng(3).normal(size=20)
    ds = validate(nbboot.Logistic([1]), x, np.where(np.arange(20) < 2, "sick", "well"))
    assert "'sick' has very few rows" in messages(ds)["rare_class"]
    assert "very few rows" in ds.nbboot.report(tmp_path / "page.html", static=True).read_text()


def test_points_outside_the_data(table):
    ds = nbboot.decompose(nbboot.Linear(), table(), "effect", at=[-9, 2, 9], replicates=9, rng=0)
    assert "Of the 3 points asked for, 2 fell outside" in messages(ds)["extrapolation"]
    assert "extrapolation" not in messages(ds.isel(point=[1]))


@pytest.mark.parametrize(
    ("facts", "code", "words"),
    [
        ({"failed_fits": 3, "first_error": "cannot read 'Ann'"}, "failed_fits", "3 of 100 fits"),
        ({"unconverged_fits": 20}, "unconverged", "20% of the fits"),
        ({"output": "label"}, "not_probabilities", "gives labels"),
    ],
)
def test_trouble_in_fitting(result, facts, code, words):
    ds = result("binary")
    schema.add_facts(ds, fits=100, **facts)
    assert words in messages(ds)[code]
    assert "Ann" not in messages(ds)[code]
