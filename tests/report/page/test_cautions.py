import numpy as np
import pandas as pd
import pytest

import nbboot
from nbboot.results import schema
from tests.present.pages import found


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
    assert found(select(rows, missing="drop"))["rows_dropped"] == {"n": 3, "rows": 100}


def test_few_rows(table):
    assert found(select(table(29)))["few_rows"]["rows"] == 29
    assert "few_rows" not in messages(select(table(30)))
    assert found(select(table(40), holdout=0.5))["few_rows"]["rows"] == 20
    wide = table(40).join(pd.DataFrame(np.random.default_rng(1).normal(size=(40, 9))))
    assert found(select(wide))["few_rows.inputs"] == {"rows": 40, "inputs": 10}


def test_grid_edge(table):
    assert "grid_edge.complex" in found(select(table(), nbboot.Polynomial([1, 2, 3])))


def test_three_groups(table):
    assert found(select(table(), groups=np.arange(100) % 3))["few_groups"]["groups"] == 3
    assert "few_groups" not in messages(select(table(), groups=np.arange(100) % 10))


def test_one_large_group_counts_for_few(table):
    said = found(select(table(), groups=np.maximum(np.arange(100), 69)))
    assert said["few_groups.uneven"] == {"groups": 31, "effective": 2}


def test_a_rare_class_is_counted_without_the_test_set(table):
    rows = table().assign(effect=np.arange(100) % 5 == 0)
    ds = select(rows, nbboot.Logistic([1]), holdout=0.6)
    left = rows["effect"][~ds.is_test.values].sum()
    assert found(ds)["rare_class"]["classes"] == [f"'True' ({left})"]


def test_copies_but_not_a_chance_repeat(table):
    rows = table(50)
    twice, once = (select(pd.concat([rows, more]), groups=False) for more in (rows, rows[:1]))
    assert found(twice)["duplicate_rows"] == {"copies": 50, "rows": 100}
    assert "duplicate_rows" not in messages(once)


def test_a_leak_is_named_and_reaches_the_verdict(table, validate):
    rows = table()
    ds = validate(nbboot.Linear(), rows.assign(later=rows["effect"].round(1)), "effect")
    assert "'later'" in messages(ds)["leak"]
    assert list(found(ds))[:2] == ["decision.invalid", "given_away"]
    assert "'id'" in messages(select(rows.assign(id=range(100)), inputs=["dose", "id"]))["leak"]


def test_noise_has_no_signal(validate):
    x, y = np.random.default_rng(2).normal(size=(2, 80))
    ds = validate(nbboot.Polynomial([0, 1, 2]), x, y)
    assert "no_signal" in messages(ds)
    assert ds.nbboot.decision.code in ("unproven", "do_not_use")
    models = {"line": nbboot.Linear(), "bend": nbboot.Polynomial([2])}
    assert "no_signal" in messages(nbboot.compare(models, x, y, repeats=1, rng=0))


def test_two_positives_in_twenty(validate, tmp_path):
    x = np.random.default_rng(3).normal(size=20)
    ds = validate(nbboot.Logistic([1]), x, np.where(np.arange(20) < 2, "sick", "well"))
    assert found(ds)["rare_class"]["classes"] == ["'sick'"]
    assert "very few rows" in ds.nbboot.report(tmp_path / "page.html", static=True).read_text()


def test_points_outside_the_data(table):
    ds = nbboot.decompose(nbboot.Linear(), table(), "effect", at=[-9, 2, 9], replicates=9, rng=0)
    assert found(ds)["extrapolation"] == {"outside": 2, "points": 3}
    assert "extrapolation" not in messages(ds.isel(point=[1]))


@pytest.mark.parametrize(
    ("facts", "code", "numbers"),
    [
        (
            {"failed_fits": 3, "first_error": "cannot read 'Ann'"},
            "failed_fits",
            {"failed": 3, "fits": 100},
        ),
        ({"unconverged_fits": 20}, "unconverged", {"share": 0.2}),
        ({"output": "label"}, "not_probabilities", {}),
    ],
)
def test_trouble_in_fitting(result, facts, code, numbers):
    ds = result("binary")
    schema.add_facts(ds, fits=100, **facts)
    assert found(ds)[code] == numbers
    assert "Ann" not in messages(ds)[code]
