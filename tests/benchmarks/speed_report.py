"""A default `nbboot report` on 300 rows, over papermill running a notebook that only imports.

    python -m tests.benchmarks.speed_report [ROUNDS]

Both are timed by the wall clock, in turns, so use a quiet machine. A first report, which is not
timed, fills the cache of the chart library.
"""

import sys
import tempfile
from pathlib import Path

import nbformat

from tests.benchmarks.commands import in_turns, nbboot, seconds, table

TARGET = 1.3
PAPERMILL = ["-m", "papermill", "empty.ipynb", "out.ipynb", "--kernel", "python3"]
COMMANDS = {
    "papermill": PAPERMILL,
    "report": nbboot("report table.csv --target y"),
    "report --model spline": nbboot("report table.csv --target y --model spline"),
}


def main(rounds=3):
    with tempfile.TemporaryDirectory() as folder:
        table(300).round(3).to_csv(Path(folder, "table.csv"), index=False)
        cell = nbformat.v4.new_code_cell("import pandas, xarray, scipy.linalg, altair")
        empty = nbformat.v4.new_notebook(
            cells=[cell], metadata={"language_info": {"name": "python"}}
        )
        nbformat.write(empty, Path(folder, "empty.ipynb"))
        seconds(COMMANDS["report --model spline"], folder)
        ratio = in_turns(COMMANDS, folder, rounds)["report"]
    print(f"ratio {ratio:.2f}; the target is at most {TARGET}")
    sys.exit(bool(ratio > TARGET))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
