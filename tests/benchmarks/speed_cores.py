"""A long `nbboot report`, which starts workers by itself, over the same with `--n-jobs 1`.

    python -m tests.benchmarks.speed_cores [ROWS]

Both are timed by the wall clock, so use a quiet machine. The results must be equal.
"""

import sys
import tempfile
from pathlib import Path

import joblib

from nbboot import load
from tests.benchmarks.commands import in_turns, nbboot, table

COMMANDS = {
    "report --n-jobs 1": nbboot("report table.csv --target y -o one.html --n-jobs 1"),
    "report": nbboot("report table.csv --target y -o all.html"),
}


def main(rows=2_000):
    with tempfile.TemporaryDirectory() as folder:
        table(rows).round(3).to_csv(Path(folder, "table.csv"), index=False)
        ratio = in_turns(COMMANDS, folder, 1)["report"]
        same = load(Path(folder, "one.nc")).identical(load(Path(folder, "all.nc")))
    print(f"ratio {ratio:.2f} on {joblib.cpu_count()} cores; the target is under 1")
    print(f"the results are {'identical' if same else 'NOT identical'}")
    sys.exit(bool(ratio >= 1 or not same))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
