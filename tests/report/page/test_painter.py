"""A second process draws the pictures that this one would."""

import pytest

import nbboot
from nbboot.charts import painter
from nbboot.report.page import outputs


@pytest.fixture(scope="module")
def mean():
    ds = nbboot.bootstrap([3, 1, 4, 1, 5, 9, 2, 6], "mean", rng=0)
    return ds, list(outputs(ds, None, False))


@pytest.fixture
def hired(mean, monkeypatch):
    monkeypatch.setattr(painter.Painter, "hired", one := painter.Painter())
    yield one
    one.process.kill()
    one.process.wait()


def test_the_page_is_the_same_and_the_painter_ends_with_its_input(mean, hired, monkeypatch):
    monkeypatch.delattr(painter.vl_convert, "vegalite_to_png")
    assert list(outputs(mean[0], None, False)) == mean[1]
    hired.process.stdin.close()
    assert hired.process.wait(60) == 0


def test_a_dead_painter_costs_no_picture(mean, hired):
    hired.process.kill()
    assert list(outputs(mean[0], None, False)) == mean[1]
