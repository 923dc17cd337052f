"""Other processes draw the pictures that this one would."""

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
    monkeypatch.setattr(painter.Painters, "hired", two := painter.Painters(2))
    yield two.processes
    for process in two.processes:
        process.kill()
        process.wait()


def test_the_page_is_the_same_and_the_painters_end_with_their_input(mean, hired, monkeypatch):
    monkeypatch.delattr(painter.vl_convert, "vegalite_to_png")
    assert list(outputs(mean[0], None, False)) == mean[1]
    for process in hired:
        process.stdin.close()
        assert process.wait(60) == 0


@pytest.mark.parametrize("dead", [1, 2])
def test_a_dead_painter_costs_no_picture(mean, hired, dead):
    for process in hired[:dead]:
        process.kill()
    assert list(outputs(mean[0], None, False)) == mean[1]
