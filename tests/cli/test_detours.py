"""An output that is spelt through a folder that does not exist gets past no guard."""

from pathlib import Path

import pytest

import nbboot

RUNS = '[[run]]\nname = "a"\ntable = "t.csv"\ncolumn = "y"\n'


@pytest.mark.usefixtures("no_kernel")
@pytest.mark.parametrize(
    "line",
    [
        "report t.csv --target y -o out/../index.html",
        "report t.csv --target y --email a@example.org --eml out/../t.csv",
        "bootstrap t.csv --column y -o out/../index.html",
        "compare t.csv --target y --model linear --model constant -o out/../index.html",
        "predict fit.nc t.csv -o out/../t.csv",
        "evaluate fit.nc t.csv -o out/../index.html",
        "batch runs.toml -o out/..",
    ],
)
def test_nothing_is_replaced(command, parabola, line):
    parabola.to_csv("t.csv", index=False)
    nbboot.select(nbboot.Linear(), parabola, "y", rng=0).nbboot.save("fit.nc")
    Path("index.html").write_text("<p>Mine</p>")
    Path("runs.toml").write_text(RUNS)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = command(*line.split())
    assert done.code == 2 and ("output" in done.err or "eml" in done.err)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
