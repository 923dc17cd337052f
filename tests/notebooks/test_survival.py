"""Tutorial 6 runs once, and its outputs bear out each claim of its text."""

import nbformat
import numpy as np
import pytest

from nbboot.report.resources import resource

TUTORIAL = resource("notebooks") / "tutorials" / "6-survival.ipynb"


@pytest.fixture(scope="module")
def seen():
    cells, seen = nbformat.read(TUTORIAL, as_version=4).cells, {}
    exec("\n".join(cell.source for cell in cells if cell.cell_type == "code"), seen)
    return seen


def test_the_model_is_fit_to_use_and_calibrated(seen):
    result = seen["result"]
    assert result.nbboot.decision.code == "use" and not result.nbboot.cautions
    lower, upper = result.performance_interval.sel(metric="calibration_slope")
    assert lower < 1 < upper


def test_the_intervals_hold_the_true_hazard_ratios(seen):
    ratios = seen["ratios"]
    assert (ratios.lower < [1.5, 2.5]).all() and (ratios.upper > [1.5, 2.5]).all()


def test_the_new_patients_intervals_hold_their_true_risks(seen):
    ratio = np.array([1.5, 1.5**4 * 2.5 * np.exp((17 / 25) ** 2)])
    truth = 1 - np.exp(-0.015 * 5 * ratio)
    assert (seen["risks"].lower < truth).all() and (seen["risks"].upper > truth).all()


def test_it_passes_at_the_second_hospital_and_only_ranks_at_the_third(seen):
    assert seen["second"].nbboot.decision.code == "use"
    assert seen["third"].nbboot.decision.code == "do_not_use"
    assert seen["third"].performance_interval.sel(metric="auc")[0] > 0.6
