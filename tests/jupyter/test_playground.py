import numpy as np
import pytest

import nbboot
from nbboot.analyses.options import POPULATIONS
from nbboot.jupyter.playground import FAMILIES, FUNCTIONS


@pytest.fixture
def playground():
    return nbboot.playground()


def test_truth_and_estimate_near_the_closed_form(playground):
    for name, value in {"Truth": "4x", "Rows": 500, "Noise SD": 3, "Complexity": 1}.items():
        playground.control(name).value = value
    for cube in (playground.truth, playground.estimate):
        bias2, variance, noise = cube.result.parts[1]
        assert bias2 < 0.05
        assert variance == pytest.approx(9 * 2 / 500, rel=0.25)
        assert noise == pytest.approx(9, rel=0.15)


def test_the_truth_answers_the_populations_own_question(playground):
    for population in POPULATIONS:
        playground.control("Population").value = population
        truth, estimate = playground.truth, playground.estimate
        assert truth.result.facts["fixed_inputs"] == estimate.result.facts["fixed_inputs"]
        np.testing.assert_array_equal(truth.x, estimate.x)


def test_every_family_and_function_works_on_the_fewest_rows(playground):
    playground.control("Rows").value = 20
    playground.control("Population").value = "nonparametric"
    playground.control("Complexity").value = 12
    for name, values in {"Truth": FUNCTIONS, "Family": FAMILIES}.items():
        for value in values:
            playground.control(name).value = value
            assert not playground.message.value
    assert "hidden unit" in playground.control("Complexity").label


def test_a_new_sample_keeps_the_level(playground):
    playground.control("Complexity").value = 2
    before = playground.estimate.targets
    playground.control("New sample").click()
    assert not np.allclose(playground.estimate.targets, before)
    assert playground.control("Complexity").value == 2


def test_the_bias_that_is_drawn_is_the_bias_that_is_counted(playground):
    playground.control("Rows").value = 100  # on fewer, the pilot is too unsure to draw a bias
    for level in (0, 3, 12):
        playground.control("Complexity").value = level
        for bars, cube in zip(
            playground.panels(), (playground.truth, playground.estimate), strict=False
        ):
            drawn = ((bars.table["end"] - bars.table["y"]) ** 2).mean()
            assert drawn == pytest.approx(cube.result.parts[level, 0], abs=0.05)
