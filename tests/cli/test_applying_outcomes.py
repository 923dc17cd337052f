"""`nbboot predict` and `nbboot evaluate`, for survival, counts, ordered classes and weights."""

import json

import numpy as np
import pandas as pd
import pytest

import nbboot
from tests.final.test_outcomes import CASES, FEW, policies

COMMAS = {"sep": ";", "decimal": ",", "index": False}


def with_weights(table):
    table = table.assign(stands_for=np.resize([0.5, 1.25, 2.5], len(table))).round(3)
    return table.replace({"died": {0: "alive", 1: "dead"}})


@pytest.mark.parametrize("task", CASES)
def test_a_later_file_is_read_as_the_first_and_scored_as_in_python(task, command):
    family, make, target, options = CASES[task]
    first, new = with_weights(make()), with_weights(make(80, seed=1))
    first.to_csv("first.csv", **COMMAS)
    new.to_csv("new.csv", **COMMAS)
    table = nbboot.read_table("first.csv")
    result = nbboot.validate(family, table, target, weights="stands_for", **FEW, **options)
    result.nbboot.save("fit.nc")
    model = nbboot.final_model(result)

    assert command("predict", "fit.nc", "new.csv").code == 0
    written, expected = pd.read_csv("new-predictions.csv"), model.predict_interval(new)
    pd.testing.assert_frame_equal(written[expected.columns], expected, rtol=1e-4, check_dtype=False)
    if "held" in new:
        assert list(written.held) == list(new.held)

    loss = model.evaluate(new, target).performance.to_series()
    roles = {"target": target, "weights": "stands_for"}
    roles |= {role: options[role] for role in ("event", "exposure") if role in options}
    new.rename(columns={name: role for role, name in roles.items()}).to_csv("other.csv", **COMMAS)
    flags = [word for role in roles for word in (f"--{role}", role)]
    for words in (["new.csv"], ["other.csv", *flags]):
        done = command("evaluate", "fit.nc", *words, "--json", "--static")
        assert done.code == 0, done.err
        found = json.loads(done.out)["performance"]
        assert {name: found[name]["estimate"] for name in found} == pytest.approx(loss.to_dict())


def test_a_table_without_the_exposure_is_told_how_to_name_it(command):
    nbboot.select(nbboot.Poisson(0), policies(), "claims", exposure="held").nbboot.save("fit.nc")
    policies(5).rename(columns={"held": "term"}).to_csv("new.csv", index=False)
    done = command("predict", "fit.nc", "new.csv")
    assert done.code == 2 and "--exposure" in done.err
    assert command("predict", "fit.nc", "new.csv", "--exposure", "term").code == 0
