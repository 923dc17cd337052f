"""A result holds codes, which are worded when it is read."""

import numpy as np
import pytest

import nbboot
from nbboot.present.reasons import REASONS, pilot_name, reason
from nbboot.present.result import Result
from tests.recorded.make import RUNS


@pytest.mark.parametrize("name", ["validate time", "validate an estimator"])
def test_every_stored_reason_is_a_code_with_words(name):
    facts = Result(RUNS[name]()).facts
    codes = {*facts["absent"].values(), *facts["misleading"].values()}
    assert len(codes) > 2
    assert codes <= set(REASONS)


def test_the_pilot_is_stored_in_parts_and_older_words_stay():
    x = np.linspace(-2, 2, 40)
    population = nbboot.ModelBased(model=nbboot.Polynomial([1, 2]))
    result = Result(nbboot.decompose(nbboot.Linear(), x, x**2, population=population, rng=0))
    assert [result.facts["pilot"][key] for key in ("name", "level")] == ["Polynomial", "2"]
    assert pilot_name(result) == "Polynomial with degree = 2"
    result.facts["pilot"] = {"name": "Auto's 'trees' model, recalibrated"}
    assert pilot_name(result) == "Auto's 'trees' model, recalibrated"
    assert reason("It has {no} code.") == "It has {no} code."
