"""Each feature through each way of calling it, on a small and a large table.

    python -m tests.benchmarks.speed_interfaces [ROWS ...]

Times are by the wall clock, so use a quiet machine. Python, the magics and the app share one warm
kernel in JupyterLab, and each is timed until its answer is on the screen. A command starts cold,
and all but `predict` and `export` write a page. The second table has ten times the rows.
"""

import sys
import time

import pandas as pd
from playwright.sync_api import expect

from tests.benchmarks.commands import nbboot, seconds, table
from tests.benchmarks.speed_slider import new_notebook

SETUP = """
%load_ext nbboot
import nbboot
table, second = nbboot.read_table("table.csv"), nbboot.read_table("second.csv")
"""
# Each call makes its model anew, as a command must.
PYTHON = {
    "validate": "ds = nbboot.validate(nbboot.Auto(), table, 'y', rng=0)\nds",
    "page": "ds.nbboot.report('python.html')",
    "select": "line = nbboot.select(nbboot.Spline(), table, 'y', rng=0)\nline",
    "decompose": "nbboot.decompose(nbboot.Spline(), table, 'y', rng=0)",
    "export": "line.nbboot.save('line.nc')\nnbboot.final_model(line).export('python_model.py')",
    "bootstrap": "nbboot.bootstrap(table.y, 'median', rng=0)",
    "compare": "nbboot.compare({'a': nbboot.Ridge(), 'b': nbboot.Spline()}, table, 'y', rng=0)",
    "predict": "nbboot.final_model(ds).predict_interval(second.drop(columns='y'))",
    "evaluate": "nbboot.final_model(ds).evaluate(second, 'y')",
    "explore": "ds.nbboot.explore()",
}
MAGICS = {
    "validate": "%validate table --target y --seed 0",
    "page": "%report ds -o magic.html",
    "bootstrap": "%bootstrap table --column y --statistic median --seed 0",
}
COMMANDS = {
    "validate": "report table.csv --target y --seed 0",
    "bootstrap": "bootstrap table.csv --column y --statistic median --seed 0",
    "compare": "compare table.csv --target y --model ridge --model spline --seed 0",
    "export": "export line.nc",
    "batch of two": "batch runs.toml",
    "predict": "predict table-report.nc second.csv",
    "evaluate": "evaluate table-report.nc second.csv",
}
RUNS = """
[[run]]
name = "lines"
table = "table.csv"
target = "y"
grid = { model = ["spline", "ridge"] }
"""
# The button, and the words that show that its work is done. Score predicts too.
APP = {
    "validate": ("Run", "To repeat this run"),
    "page": ("Save report", "Saved"),
    "evaluate": ("Score", "with 95% intervals"),
}


def in_cells(lab, sources):
    for feature, source in sources.items():
        started = time.perf_counter()
        output = lab.run(source)
        if feature == "explore":
            output.locator("svg.marks:visible").first.wait_for()
        yield feature, time.perf_counter() - started


def in_the_app(lab):
    output = lab.run("nbboot.app('table.csv')")
    for feature, (button, done) in APP.items():
        if button == "Score":
            output.get_by_text("Score a second table").click()
            lab.type("Second path", "second.csv")
            expect(output).to_contain_text("Press Score")
        started = time.perf_counter()
        lab.click(button)
        output.get_by_text(done).first.wait_for()
        yield feature, time.perf_counter() - started


def measure(lab, rows):
    for file in [*lab.root.glob("*.html"), *lab.root.glob("*.csv")]:
        file.unlink()
    table(rows).round(3).to_csv(lab.root / "table.csv", index=False)
    table(10 * rows, seed=1).round(3).to_csv(lab.root / "second.csv", index=False)
    (lab.root / "runs.toml").write_text(RUNS)
    lab.run(SETUP)
    found = {
        "Python": in_cells(lab, PYTHON),
        "magic": in_cells(lab, MAGICS),
        "app": in_the_app(lab),
    }
    found["command"] = ((k, seconds(nbboot(line), lab.root)[0]) for k, line in COMMANDS.items())
    return pd.DataFrame({interface: dict(times) for interface, times in found.items()})


def main(*sizes):
    with new_notebook() as lab:
        measure(lab, 50)  # pays for the imports
        for rows in sizes or (300, 5_000):
            times = measure(lab, rows).round(1).to_string(na_rep="")
            print(f"Seconds on {rows:,} rows\n{times}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
