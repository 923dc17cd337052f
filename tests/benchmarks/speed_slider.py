"""From a slider's move to the repaint, in JupyterLab, against a bare chart driven by one param.

python -m tests.benchmarks.speed_slider
"""

import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from tests.jupyter.lab import Lab, serving

TARGET = 1.5
ROUNDS, MOVES = 4, 12
SETUP = """
import altair as alt, ipywidgets, numpy as np, pandas as pd, nbboot
from tests.jupyter.examples import example

alt.JupyterChart.enable_offline()

def bare():
    points = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["x", "y"])
    power = alt.param(name="power", value=5)
    chart = alt.Chart(points).transform_calculate(z="pow(datum.y, power / 5)").mark_point()
    chart = chart.encode(x="x:Q", y=alt.Y("z:Q").scale(domain=[0, 1])).add_params(power)
    view = alt.JupyterChart(chart, embed_options={"renderer": "svg"})
    slider = ipywidgets.IntSlider(5, 1, 9, description="Power")
    slider.observe(lambda change: setattr(view.params, "power", change.new), "value")
    return ipywidgets.VBox([slider, view])

wave = lambda x: 4 * np.sin(1.5 * x)
small = nbboot.simulate(nbboot.Polynomial(range(10)), wave, x=np.linspace(0, 5, 50), rng=0)
large = nbboot.simulate(
    nbboot.Polynomial(range(20)), wave, x=np.linspace(0, 5, 1000), replicates=2000, rng=0
)
assert large.prediction.shape == (2000, 20, 1000)
"""
# What to show, the tab to open, the slider to move, and how many charts must then change.
CASES = {
    "bare chart": ("bare()", None, "Power", 1),
    "cube 500 x 10 x 50": ("small.nbboot.explore()", None, "Complexity", 3),
    "cube 2,000 x 20 x 1,000": ("large.nbboot.explore()", None, "Complexity", 3),
    "its points": ("large.nbboot.explore()", None, "Point", 2),
    "confidence": ("example('bootstrap').nbboot.explore()", None, "Confidence", 3),
    "penalty": ("example('selection').nbboot.explore()", None, "Penalty", 1),
    "threshold": ("example('two classes').nbboot.explore()", "Decisions", "Threshold", 3),
}
# From the key press until the frame that follows the last chart's change has been painted.
MOVE = """async (handle, [key, charts]) => {
  const area = handle.closest('.jp-OutputArea'), changed = new Set();
  await new Promise((idle) => setTimeout(idle, 150));
  const done = new Promise((resolve) => {
    const watcher = new MutationObserver((records) => {
      for (const { target } of records) {
        const chart = target.closest?.('.nbboot-panel, .vega-embed');
        if (chart) changed.add(chart.closest('.nbboot-panel') ?? chart);
      }
      if (changed.size < charts) return;
      watcher.disconnect();
      requestAnimationFrame(() => setTimeout(resolve));
    });
    watcher.observe(area, { subtree: true, attributes: true, childList: true });
  });
  const start = performance.now();
  handle.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
  await done;
  return performance.now() - start;
}"""


@contextmanager
def new_notebook():
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder)) as server,
        sync_playwright() as playwright,
    ):
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        lab = Lab(browser, Path(folder, "root"), *server)
        lab.open("speed.ipynb")
        yield lab


def milliseconds(lab, source, tab, slider, charts):
    output = lab.run(source)
    if tab:
        lab.tab(tab)
    output.locator("svg.marks:visible").nth(charts - 1).wait_for()
    lab.page.wait_for_timeout(1000)
    handle = lab.control(slider).locator(".noUi-handle")
    keys = ["ArrowLeft", "ArrowLeft", "ArrowRight", "ArrowRight"] * (1 + MOVES // 4)
    return [handle.evaluate(MOVE, [key, charts]) for key in keys][4:]


def main():
    times = {name: [] for name in CASES}
    with new_notebook() as lab:
        lab.run(SETUP)
        for _ in range(ROUNDS):
            for name, case in CASES.items():
                times[name] += milliseconds(lab, *case)
    medians = {name: float(np.median(found)) for name, found in times.items()}
    ratios = {name: median / medians["bare chart"] for name, median in medians.items()}
    for name, ratio in ratios.items():
        print(f"{name:24} {medians[name]:5.0f} ms  {ratio:.2f}x  (target: at most {TARGET}x)")
    return max(ratios.values()) > TARGET


if __name__ == "__main__":
    sys.exit(main())
