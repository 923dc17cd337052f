"""`nbboot predict` of 200,000 rows, over pandas reading that CSV and writing the same output.

    python -m tests.benchmarks.speed_predict [ROUNDS]

Whole processes are timed by the wall clock, in turns, so use a quiet machine. The models learnt
from 300 rows. The other short commands follow, over `nbboot --help`.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

import nbboot as library
from tests.benchmarks.commands import in_turns, nbboot, seconds, table

TARGET = 2
ROWS = 200_000
PANDAS = """
import pandas as pd
pd.read_csv("new.csv").join(pd.read_pickle("added.pickle")).to_csv("plain.csv", index=False)
"""
PREDICT = {
    "pandas": ["-c", PANDAS],
    "predict, Auto": nbboot("predict Auto.nc new.csv"),
    "predict, Spline": nbboot("predict Spline.nc new.csv"),
}
OTHERS = {
    "--help": nbboot("--help"),
    "predict of 100 rows, Auto": nbboot("predict Auto.nc small.csv"),
    "evaluate of 100 rows, Auto": nbboot("evaluate Auto.nc small.csv"),
    "export, Spline": nbboot("export Spline.nc"),
}


def main(rounds=3):
    worst = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for family in (library.Auto(), library.Spline()):
            result = library.validate(family, table(300).round(3), "y", rng=0, progress=False)
            result.nbboot.save(folder / f"{type(family).__name__}.nc")
        for decimals in (3, 17):
            new = table(ROWS, seed=1).drop(columns="y").round(decimals)
            new.to_csv(folder / "new.csv", index=False)
            seconds(PREDICT["predict, Auto"], folder)
            added = pd.read_csv(folder / "new-predictions.csv").drop(columns=new.columns)
            added.to_pickle(folder / "added.pickle")
            print(f"With {decimals} decimals")
            worst = max(worst, *in_turns(PREDICT, folder, rounds).values())
        print(f"worst ratio {worst:.2f}; the target is at most {TARGET}")
        table(100, seed=2).round(3).to_csv(folder / "small.csv", index=False)
        in_turns(OTHERS, folder, rounds)
    sys.exit(bool(worst > TARGET))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
