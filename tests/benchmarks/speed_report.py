"""A whole `nbboot report` on mcycle, against an empty papermill run with the usual imports.

    python -m tests.benchmarks.speed_report

Both are timed by the wall clock, in turns, so use a quiet machine. The target is at most 2.5.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat

TABLE = Path(__file__).resolve().parents[3] / "shared" / "reference" / "mcycle.csv"
TARGET_RATIO = 2.5
ROUNDS = 5
COMMANDS = {
    "empty papermill run": ["papermill", "empty.ipynb", "out.ipynb", "--kernel", "python3"],
    "nbboot report": ["nbboot", "report", TABLE, "--target", "accel", "--model", "polynomial"],
}


def seconds(words, folder):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", *words], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def main():
    if not TABLE.exists():
        sys.exit("This benchmark needs ../shared/reference/mcycle.csv.")
    with tempfile.TemporaryDirectory() as folder:
        cell = nbformat.v4.new_code_cell("import altair, xarray")
        empty = nbformat.v4.new_notebook(
            cells=[cell], metadata={"language_info": {"name": "python"}}
        )
        nbformat.write(empty, Path(folder, "empty.ipynb"))
        rounds = [[seconds(words, folder) for words in COMMANDS.values()] for _ in range(ROUNDS)]
    for name, times in zip(COMMANDS, zip(*rounds, strict=True), strict=True):
        print(f"{name:20} {statistics.median(times):5.1f} s ({min(times):.1f} to {max(times):.1f})")
    ratio = statistics.median(report / empty for empty, report in rounds)
    print(f"ratio {ratio:.2f}; the target is at most {TARGET_RATIO}")
    sys.exit(ratio > TARGET_RATIO)


if __name__ == "__main__":
    main()
