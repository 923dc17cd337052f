"""A reference category changes how the coefficients read, and no prediction."""

import numpy as np
import pandas as pd
import pytest

import nbboot
from nbboot.errors import InputError
from nbboot.options.validation import ValidationRun
from nbboot.present import findings
from nbboot.present.result import Result

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"race": ["asian", "black", "white"] * 12, "grade": [1, 2] * 18})
TABLE["y"] = (TABLE.race == "white") + RNG.normal(size=36)
QUICK = {"folds": 3, "repeats": 1, "rng": 0}


@pytest.mark.parametrize("model", [nbboot.Linear(), nbboot.Ridge(5)])
def test_it_is_stored_and_moves_only_the_coefficients(model, tmp_path):
    plain = nbboot.final_model(nbboot.select(model, TABLE, "y", **QUICK))
    ds = nbboot.select(model, TABLE, "y", reference={"race": "white"}, **QUICK)
    ds.nbboot.save(tmp_path / "a.nc")
    own = nbboot.final_model(nbboot.load(tmp_path / "a.nc"))
    assert Result(ds).settings["reference"] == {"race": "white"}
    assert "reference={'race': 'white'}" in findings.command(Result(ds))
    np.testing.assert_array_equal(own.predict(TABLE), plain.predict(TABLE))
    before, after = (one.coefficients()["estimate"] for one in (plain, own))
    assert "race = white" not in after
    assert after["race = asian"] == pytest.approx(-before["race = white"])


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"reference": "white"}, "such as race=white"),
        ({"reference": {"rase": "white"}}, "no input.*'race'"),
        ({"reference": {"race": "wite"}}, "no row.*'white'"),
        ({"reference": {"grade": 2}}, "holds no categories"),
        ({"reference": "race=white,race=black"}, "twice"),
        ({"reference": {"race": "white"}, "formula": "race"}, "contr.treatment"),
    ],
)
def test_a_mistake_is_named(options, problem):
    with pytest.raises(InputError, match=problem):
        nbboot.select(nbboot.Linear(), TABLE, "y", **options)


def test_the_flag_takes_several_and_a_page_does_not_name_a_rare_one(tmp_path):
    table = TABLE.assign(race=["sami", *TABLE.race[1:]])
    table.to_csv(tmp_path / "t.csv", index=False)
    words = "--target y --model linear --replicates 2 --categories grade --reference race=sami"
    run = ValidationRun.from_args(
        [str(tmp_path / "t.csv"), *words.split(), "--reference", "grade=2"]
    )
    assert "--reference race=sami,grade=2" in run.command()
    ds = run.call(run.read())
    assert {"race = asian", "grade = 1"} <= {*ds.coefficient_term.values}
    assert "sami" not in findings.command(Result(ds))
    ds = nbboot.select(nbboot.Linear(), table, "y", reference={"race": "sami"}, **QUICK)
    assert "sami" not in findings.command(Result(ds))
