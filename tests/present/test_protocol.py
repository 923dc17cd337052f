"""What holds for every topic."""

import subprocess
import sys

import pytest

import nbboot
from nbboot.jupyter.explore import explore
from nbboot.present.result import Result
from nbboot.report.page import sections
from nbboot.results import schema
from tests.results.fixtures.make import FOLDER

STORED = sorted(FOLDER.glob("v1-*.nc"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_format_1_result_gives_a_verdict_a_page_and_an_explorer(path):
    ds = nbboot.load(path)
    pieces = list(sections.pieces(Result(ds)))
    words = " ".join(piece for piece in pieces if isinstance(piece, str))
    assert len(ds.nbboot.verdict().split()) > 10
    assert any(isinstance(piece, sections.Picture) for piece in pieces)
    assert 'id="methods"' in words and "To repeat" not in words and "None" not in words
    assert all(panel.title and panel.caption for panel in explore(ds).panels())


def test_a_verdict_loads_no_chart_library_and_no_widgets():
    code = (
        "import sys, nbboot\n"
        f"for path in {[str(path) for path in STORED]}: nbboot.load(path).nbboot.verdict()\n"
        "sys.exit(bool({'altair', 'vl_convert', 'ipywidgets', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_cautions_of_different_topics_come_gravest_first():
    ds = nbboot.load(FOLDER / "v1-validation.nc")
    schema.add_facts(ds, rows_dropped=2, grid_edge="complex", leaks=["x"])
    codes = [caution.code for caution in ds.nbboot.cautions]
    assert codes == ["leak", "few_rows", "grid_edge", "rows_dropped"]
