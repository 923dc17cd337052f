"""`nbboot export`."""

import runpy
from pathlib import Path

import pytest

import nbboot
from tests.final.conftest import FEW, make_table


def test_it_writes_the_saved_model_of_one_target(command):
    table = make_table(30)
    result = nbboot.select(nbboot.Linear(), table, ["effect", "age"], **FEW)
    result.nbboot.save("both.nc")
    for words, remedy in (([], "--target"), (["--target", "efect"], "Did you mean 'effect'")):
        done = command("export", "both.nc", *words)
        assert done.code == 2 and remedy in done.err and not Path("model.py").exists()

    assert command("export", "both.nc", "--target", "effect").out == "Wrote model.py.\n"
    expected = nbboot.final_model(result)["effect"].predict(table)
    assert runpy.run_path("model.py")["predict"](table) == pytest.approx(expected)

    nbboot.select(nbboot.Constant(7), table, "effect", **FEW).nbboot.save("one.nc")
    assert command("export", "one.nc", "-o", "seven.py").code == 0
    assert set(runpy.run_path("seven.py")["predict"](table)) == {7}
