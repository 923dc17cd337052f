"""JupyterLab in Chromium, with every request to another place blocked."""

import re
import shutil

import nbformat
import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

import nbboot
from nbboot.charts import theme
from nbboot.jupyter.playground import Scenario
from nbboot.report.resources import resource
from nbboot.results.bootstrap_intervals import intervals_at
from tests.jupyter.examples import HOSTILE, NAMES, example, family, sine
from tests.jupyter.lab import Lab, eventually, serving, write_notebook

BUNDLE_BYTES = 800_000
FITS, PARTS, SPREAD = "refits of", "Bias, variance and noise", "refits at"
AT_REST = """async (panels) => {
  const read = () => panels.map((panel) => panel.innerHTML).join();
  for (let before; before !== read(); await new Promise((done) => setTimeout(done, 60))) {
    before = read();
  }
  return read();
}"""
# The colours in a chart that would not show on a dark page.
TOO_DARK = """(svg) => [...svg.querySelectorAll('text, .role-mark > *, .role-legend-symbol > *')]
  .flatMap((node) => ['fill', 'stroke'].filter((paint) => node.hasAttribute(paint))
    .map((paint) => getComputedStyle(node)[paint]))
  .filter((colour) => colour.startsWith('rgb(') && Math.max(...colour.match(/\\d+/g)) < 100)"""
# However quick this machine is, each widget's script then starts after anywidget's limit.
LATE_SCRIPTS = """{
  const address = URL.createObjectURL, wait = 'await new Promise((go) => setTimeout(go, 2100));';
  URL.createObjectURL = (blob) =>
    address(blob.type === 'text/javascript' ? new Blob([wait, blob], { type: blob.type }) : blob);
}"""


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with serving(folder) as server:
        lab = Lab(browser, folder / "root", *server)
        lab.count_bytes()
        lab.open("scratch.ipynb")
        lab.run("%load_ext nbboot\nimport nbboot\nfrom tests.jupyter.examples import *")
        yield lab
        lab.context.close()


@pytest.fixture
def lab(opened):
    opened.problems.clear()
    opened.switch_to("scratch.ipynb")
    yield opened
    assert opened.problems == []


def explore(lab, name):
    """The same seeds give the kernel and the test the same result."""
    lab.run(f"example({name!r}).nbboot.explore()")
    return example(name)


def parts_at(ds, level):
    at = ds.isel(complexity=level)
    return [at[name].mean().item() for name in ("bias2", "variance", "noise", "expected_loss")]


def curves_at(lab, ds, **where):
    """The first refits, at the steps that are drawn."""
    steps = [p["x"] for p in eventually(lambda: lab.marks(FITS, "truth")[0])["path"]]
    view = ds.isel(where).dropna("step", subset=["curve_x"])
    return np.array([np.interp(steps, view.curve_x, curve) for curve in view.curves])


def test_the_cubes_sliders_move_the_marks_of_one_view(lab):
    ds = explore(lab, "validation")
    lab.drawn(3)
    lab.chart(FITS).locator("svg").evaluate("svg => svg.dataset.first = 'yes'")
    lab.slide("Complexity", -3)
    level = ds.chosen.item() - 3
    curves = curves_at(lab, ds, complexity=level, input=0)
    lab.shows(FITS, "refits", "path.y", curves[:12], 0.03)
    lab.shows(PARTS, "here", "at.y", parts_at(ds, level))
    lab.slide("Refits", 2)
    lab.shows(FITS, "refits", "path.y", curves[:14], 0.03)
    lab.shows(FITS, "centre", "path.y", [curves.mean(axis=0)], 0.03)
    lab.slide("Replicate", 2)
    lab.shows(FITS, "replicate", "path.y", curves[2:3], 0.03)
    lab.slide("Point", 1)
    point = np.argsort(ds.x.values[:, 0])[40 // 3 + 1]
    lab.shows(FITS, "point", "at.x", [ds.x[point, 0]], 0.01)
    lab.shows(SPREAD, "centre", "at.x", [ds.prediction[:, level, point].mean()], 0.01)
    expect(lab.chart(FITS).locator("svg")).to_have_attribute("data-first", "yes")


def test_a_click_picks_a_point_or_a_level(lab):
    ds = explore(lab, "validation")
    lab.drawn(3)
    lab.chart(FITS).locator(".rows_marks > *").last.click(force=True)
    lab.shows(SPREAD, "target", "at.x", [ds.truth[ds.x.values.argmax()]], 0.01)
    lab.chart(PARTS).locator(".parts_marks > *").last.click(force=True)
    lab.shows(PARTS, "cursor", "middle.x", ["9"])
    lab.shows(PARTS, "here", "at.y", parts_at(ds, 9), 0.01)
    lab.notebook.get_by_text("Log scale").click()
    eventually(
        lambda: lab.chart(PARTS).locator(".role-axis-label text").all_text_contents().index("0.1")
    )

    def on_the_log_scale():
        bias2, *others = (mark["at"]["y"] for mark in lab.marks(PARTS, "here"))
        np.testing.assert_allclose(others, parts_at(ds, 9)[1:], atol=0.01)
        assert parts_at(ds, 9)[0] == 0 < bias2 < min(others)  # zero sits on the axis's floor

    eventually(on_the_log_scale)


def test_another_input_and_hostile_names(lab):
    ds = explore(lab, "mixed")
    lab.choose("Along", NAMES["z"])
    expect(lab.chart(SPREAD)).to_contain_text(NAMES["z"])
    level = ds.complexity.values.tolist().index(ds.chosen)
    lab.shows(FITS, "refits", "path.y", curves_at(lab, ds, complexity=level, input=1)[:12], 0.03)
    lab.choose("Along", NAMES["g"])
    lab.shows(FITS, "truth", "middle.y", ds.curve_truth[2, :3], 0.06)
    lab.chart(FITS).locator(".truth_marks > *").first.click(force=True)
    expect(lab.chart(SPREAD)).to_contain_text(f"{NAMES['g']} is $a$")
    lab.choose("Along", "day")
    expect(lab.chart(FITS)).to_contain_text("2021")
    expect(lab.chart(SPREAD)).to_contain_text(HOSTILE[:10])
    expect(lab.notebook.locator("img[src=x], mjx-container")).to_have_count(0)


def test_failed_and_wild_refits(lab):
    ds = explore(lab, "moody")
    lab.drawn(3)
    for level in (1, 2):
        lab.chart(PARTS).locator(".parts_marks > *").nth(4 * level).click(force=True)
        expect(lab.chart(FITS)).to_contain_text(ds.complexity.values[level])
        expect(lab.chart(SPREAD)).to_contain_text(["failed", "Beyond the scale"][level - 1])


def test_the_penalty_and_the_prior(lab):
    ds = explore(lab, "selection")
    for name, value in {"Penalty": "0.7", "Prior": "1000"}.items():
        readout = lab.control(name).locator(".widget-readout")
        readout.fill(value)
        readout.press("Enter")
    cost = ds.score.sel(criterion="train") + 0.7 * ds.effective_df
    lab.shows("Regularised", "pick", "at.x", [str(cost.values.argmin())])
    odds = ds.posterior / 1000.0**ds.complexity
    lab.shows("Bayesian", "thin", "end.y", odds / odds.sum(), 0.005)


def test_the_threshold(lab):
    ds = explore(lab, "two classes").sel(complexity=example("two classes").chosen)
    lab.tab("Decisions")
    lab.slide("Threshold", -5)
    lab.shows("could move", "threshold", "at.y", [0.45])
    lab.shows("honest", "cursor", "at.x", [0.45])
    found = ds.sensitivity_curve.sel(threshold=0.45).item()
    assert lab.marks("finds and clears", "here")[0]["at"]["y"] == pytest.approx(found, abs=1e-3)
    lower, upper = ds.prediction.quantile([0.05, 0.95], "replicate")
    amber = [mark for mark in lab.marks("could move", "spans") if mark["colour"] == theme.WARNING]
    assert len(amber) == ((lower <= 0.45) & (upper > 0.45)).sum() > 0


def test_a_bootstraps_method_confidence_and_replicates(lab):
    ds = explore(lab, "bootstrap")
    lab.shows("The distribution", "bounds", "at.x", ds.interval, 0.01)
    lab.choose("Method", "BCa")
    lab.slide("Confidence", -1)
    lab.slide("Replicates", -2)
    expected = intervals_at(ds, 0.9, 1000)
    lab.shows("The distribution", "bounds", "at.x", expected.sel(interval_type="bca"), 0.01)
    lab.shows("Each method", "spans", "end.x", expected.sel(bound="upper"), 0.01)
    lab.control("Replicates").locator(".noUi-handle").press("Home")
    lab.control("Confidence").locator(".noUi-handle").press("End")
    expect(lab.chart("The distribution")).to_contain_text("no 99.5% interval")
    lab.shows("The distribution", "bounds", "at.x", [])


def test_each_tab_opens_on_what_the_result_says_and_follows_its_menus(lab):
    ds = explore(lab, "sites")
    lead = lab.notebook.locator(".nbboot-board .nbboot-text").first
    expect(lead.locator("b")).to_contain_text(ds.nbboot.decision.reason)
    lab.choose("Along", "year")
    expect(lab.chart(SPREAD).locator(".nbboot-title")).to_have_text(re.compile(r"year is 200\d$"))
    ticks = lab.chart(FITS).locator(".role-axis-label text").filter(has_text="200")
    expect(ticks).to_have_text(["2007", "2008", "2009"])

    lab.tab("Decisions")
    for label in "ac":
        lab.choose("Class", label)
        own = ds.sel(label=label)
        expect(lab.chart("finds and clears")).to_contain_text(f"finds {own.sensitivity.item():.0%}")
        expect(lab.chart("honest")).to_contain_text(f"probabilities of '{label}'")

    lab.tab("What drives it")
    expect(lab.chart("Effect of x")).not_to_contain_text("not shown to help")
    lab.choose("Input", "year")
    expect(lab.chart("Effect of year")).to_contain_text("not shown to help")

    lab.tab("Groups")
    lab.choose("Metric", "Brier score")
    groups = lab.chart("Brier score by site")
    worst = ds.subgroup_performance.sel(metric="brier", subgroup="q").item()
    expect(groups.locator("svg")).to_contain_text(f"{worst:.2f}")
    expect(groups).to_contain_text("clearly worse where 'site' is 'q'")


def test_a_value_typed_beside_a_slider_moves_it(lab):
    ds = explore(lab, "two classes")
    expect(lab.notebook.locator(".nbboot-board")).to_contain_text(ds.nbboot.verdict()[:30])
    lab.drawn(3)
    lab.type_beside("Refits", "5")
    expect(lab.chart(FITS)).to_contain_text("5 refits")
    lab.tab("Decisions")
    lab.shows("honest", "cursor", "at.x", [0.5])
    expect(lab.type_beside("Threshold", "0.3")).to_have_text("30%")
    lab.shows("honest", "cursor", "at.x", [0.3])
    expect(lab.type_beside("Threshold", "nonsense")).to_have_text("30%")
    expect(lab.type_beside("Threshold", "62", "Tab")).to_have_text("62%")
    lab.shows("honest", "cursor", "at.x", [0.62])


def test_a_notebook_without_its_kernel_shows_the_saved_picture(lab):
    caution = explore(lab, "exact").nbboot.cautions[0].message
    expect(lab.notebook.locator(".nbboot-board")).to_contain_text(caution)
    picture_of(lab)
    expect(lab.notebook.locator(".nbboot-saved")).to_be_hidden()
    lab.command("docmanager:save")
    shutil.copy(lab.root / "scratch.ipynb", lab.root / "reopened.ipynb")
    lab.switch_to("reopened.ipynb")
    error = lab.notebook.get_by_text("model not found")
    expect(error).to_be_attached()
    expect(error).to_be_hidden()
    expect(lab.notebook.locator("img:visible")).to_have_count(1)
    expect(lab.notebook.locator(".nbboot-saved")).to_contain_text(caution)
    lab.problems.clear()  # JupyterLab logs the model that it could not find


def test_a_comparisons_metric(lab):
    explore(lab, "comparison")
    lab.choose("Metric", "Mean absolute error")
    expect(lab.chart("Difference")).to_contain_text("Mean absolute error")


def test_the_playground_recomputes(lab):
    lab.run("nbboot.playground()")
    lab.choose("Truth", "A step")
    lab.choose("Population", "Smoothed")
    lab.type_beside("Rows", "41")
    lab.click("New sample")
    lab.control("Complexity").locator(".noUi-handle").press("Home")
    lab.slide("Complexity", 3)
    cubes = Scenario("A step", "Polynomial", "smoothed", rows=40, noise=2, seed=2).cubes()
    for title, cube in zip(("True bias", "Estimated bias"), cubes, strict=True):
        lab.shows(title, "here", "at.y", parts_at(cube.result.ds, 3), 0.01)
    for title, cube in zip(("The truth", "The estimate"), cubes, strict=True):
        bars = [bar["end"]["y"] - bar["start"]["y"] for bar in lab.marks(title, "gap")]
        assert np.mean(np.square(bars)) == pytest.approx(cube.result.parts[3, 0], abs=0.05)


def picture_of(lab):
    """All that the open tab's panels hold, once each is drawn and has come to rest."""
    panels = lab.notebook.locator(".nbboot-panel:visible")
    expect(panels.first).to_be_visible()
    lab.drawn(panels.count())
    return panels.evaluate_all(AT_REST)


def nudge(control):
    """Give a control another value, as a user would."""
    if (handle := control.locator(".noUi-handle")).count():
        low, now, high = (
            float(handle.get_attribute(f"aria-value{n}")) for n in ("min", "now", "max")
        )
        handle.press("End" if high - now > now - low else "Home")
    elif (menu := control.locator("select")).count():
        menu.select_option(index=0 if menu.evaluate("menu => menu.selectedIndex") else 1)
    else:
        control.locator("input").click()


@pytest.mark.parametrize("name", ["three classes", "ranked", "vector"])
def test_every_control_of_every_tab_changes_what_is_shown(lab, name):
    ds = explore(lab, name)
    expect(lab.notebook.locator(".nbboot-panel svg.marks").first).to_be_visible()
    moved = []
    for title in lab.notebook.locator(".lm-TabBar-tabLabel").all_text_contents() or [None]:
        if title:
            lab.tab(title)
        before = picture_of(lab)
        for control in lab.notebook.locator(".nbboot-controls > :visible").all():
            moved.append(label := control.locator("label").first.text_content())
            nudge(control)

            def changed(before=before, where=(title, label)):
                after = picture_of(lab)
                assert after != before, where
                return after

            before = eventually(changed)
    assert len(moved) == sum(
        bool(getattr(w, "description", "")) for w in family(ds.nbboot.explore())
    )


def test_every_chart_follows_the_theme(lab):
    lab.run(
        "import altair as alt\n"
        "from nbboot.jupyter.frontend import enable_offline_altair\n"
        "enable_offline_altair()\n"
        "display(example('bootstrap'), alt.Chart(sine()).mark_point().encode(x='x'))\n"
        "example('two classes').nbboot.explore()"
    )
    own = lab.notebook.locator(".jp-RenderedVegaCommon5 svg.marks")
    lab.theme("Dark")
    expect(lab.notebook.locator(".nbboot-card img:visible")).to_have_class("nbboot-dark")
    expect(own).to_have_css("background-color", "rgb(17, 17, 17)")
    assert own.evaluate(TOO_DARK) == []
    for title in lab.notebook.locator(".lm-TabBar-tabLabel").all_text_contents():
        lab.tab(title)
        picture_of(lab)
        for chart in lab.notebook.locator(".nbboot-panel:visible svg.marks").all():
            eventually(lambda chart=chart: np.testing.assert_equal(chart.evaluate(TOO_DARK), []))
    lab.theme("Light")
    expect(lab.notebook.locator(".nbboot-card img:visible")).to_have_class("nbboot-light")
    expect(own).to_have_css("background-color", "rgb(255, 255, 255)")
    label = lab.notebook.locator(".nbboot-panel:visible .role-axis-title text").first
    expect(label).to_have_attribute("fill", theme.ink())


def test_sliders_can_be_dragged_in_a_narrow_window(lab):
    wide = lab.page.viewport_size
    ds = explore(lab, "validation")
    lab.page.set_viewport_size({"width": 390, "height": 900})
    try:
        lab.drawn(3)
        track = lab.control("Complexity").locator(".noUi-base")
        eventually(lambda: np.testing.assert_array_less(track.bounding_box()["width"], 390))
        for part in lab.notebook.locator(".noUi-base:visible, .lm-TabBar-tab").all():
            box = part.bounding_box()
            assert box["x"] + box["width"] <= 390
        for each in lab.notebook.locator(".noUi-base:visible").all():
            assert each.bounding_box()["width"] > 150
        handle = lab.control("Complexity").locator(".noUi-handle")
        handle.drag_to(track, target_position={"x": 1, "y": 1})
        lab.shows(PARTS, "here", "at.y", parts_at(ds, 0), 0.01)
    finally:
        lab.page.set_viewport_size(wide)


def test_the_app_from_upload_to_report(lab, tmp_path):
    table = sine(120).assign(remark="a" * 100_000)
    table[["x", "remark", "y"]].to_csv(tmp_path / "rows.csv", index=False)
    assert (tmp_path / "rows.csv").stat().st_size > 11e6
    output = lab.run("app = nbboot.app()\napp")
    lab.upload("Upload", tmp_path / "rows.csv")
    expect(output).to_contain_text("rows.csv: 120 rows and 3 columns")
    sine().to_csv(tmp_path / "rows.csv", index=False)
    lab.upload("Upload", tmp_path / "rows.csv")
    expect(output).to_contain_text("rows.csv: 40 rows and 2 columns")
    lab.choose("Family", "Logistic")
    lab.click("Run")
    expect(output.get_by_role("alert")).to_contain_text("class")
    expect(output).not_to_contain_text("Traceback")

    lab.choose("Family", "Network")
    lab.click("Run")
    expect(output.locator(".progress-bar").first).not_to_have_css("width", "0px")
    lab.click("Stop")
    expect(output).to_contain_text("Stopped.")

    lab.choose("Family", "Spline")
    lab.click("Run")
    ds = nbboot.validate(nbboot.Spline(), nbboot.read_table(tmp_path / "rows.csv"), "y", rng=0)
    lab.shows(PARTS, "here", "at.y", parts_at(ds, ds.complexity.values.tolist().index(ds.chosen)))
    line = output.locator("pre").first.text_content()

    page = lab.root / "rows-report.html"
    page.write_text('<meta name="generator" content="nbboot">Another run')
    lab.click("Save report")
    expect(output).to_contain_text("already exists")
    lab.click("Replace it")
    expect(output).to_contain_text("Saved")
    assert "Predicting y" in page.read_text()
    output.get_by_text("Score a second table").click()
    lab.upload("Upload second", tmp_path / "rows.csv")
    expect(output).to_contain_text("Press Score")
    lab.click("Score")
    expect(output).to_contain_text("Predicted 40 rows")
    output.get_by_text("More options").click()
    expect(lab.run(f"again = {line}\nagain.equals(app.result)")).to_contain_text("True")


def test_a_magics_error_has_no_traceback(lab):
    output = lab.run("table = sine()\n%validate table --target why", fails=True)
    expect(output).to_contain_text("InputError: target='why'")
    expect(output).not_to_contain_text("Traceback")


def test_vega_is_sent_once_a_kernel(lab):
    for _ in range(2):
        lab.received.clear()
        explore(lab, "validation")
        lab.drawn(3)
    assert max(lab.received) < BUNDLE_BYTES / 4
    lab.received.clear()
    lab.slide("Complexity", 1)
    expect(lab.chart(FITS)).to_contain_text(f"degree {example('validation').chosen.item() + 1}")
    assert 0 < sum(lab.received) < 60_000


def test_a_plot_and_an_explorer_survive_a_reload_on_a_slow_machine(lab):
    lab.run("ds = example('validation')\ndisplay(ds.nbboot.plot())\nds.nbboot.explore()")
    lab.drawn(3)
    lab.command("docmanager:save")
    saved = lab.root / "scratch.ipynb"
    outputs = nbformat.read(saved, as_version=4).cells[0].outputs
    assert ["image/png" in output.data for output in outputs] == [True, True, False]
    assert saved.stat().st_size < BUNDLE_BYTES / 2
    before = lab.late_starts
    lab.page.add_init_script(LATE_SCRIPTS)
    devtools = lab.context.new_cdp_session(lab.page)
    devtools.send("Emulation.setCPUThrottlingRate", {"rate": 4})
    try:
        lab.open("scratch.ipynb")
        lab.drawn(3)
    finally:
        devtools.send("Emulation.setCPUThrottlingRate", {"rate": 1})
    expect(lab.notebook.locator(".jp-RenderedVegaCommon5 .marks")).to_be_visible()
    lab.slide("Complexity", -1)
    ds = example("validation")
    lab.shows(PARTS, "here", "at.y", parts_at(ds, ds.chosen.item() - 1))
    assert lab.late_starts > before


def test_the_first_tutorial(lab):
    name = "1-first-steps.ipynb"
    shutil.copy(resource("notebooks") / "tutorials" / name, lab.root)
    lab.switch_to(name)
    lab.received.clear()
    lab.command("notebook:run-all-cells")
    assert lab.errors() == []
    expect(lab.notebook.locator(".nbboot-card")).to_contain_text("Predicting response")
    expect(lab.notebook).to_contain_text("Wrote first-report.html")
    lab.control("Complexity").locator(".noUi-handle").press("Home")
    lab.shows(PARTS, "cursor", "middle.x", ["0"])
    expect(lab.chart(PARTS)).to_contain_text("Too simple")
    left = [mark["at"]["y"] for mark in lab.marks(PARTS, "here")]
    lab.control("Complexity").locator(".noUi-handle").press("End")
    expect(lab.chart(PARTS)).to_contain_text("Too complex")
    right = [mark["at"]["y"] for mark in lab.marks(PARTS, "here")]
    assert left[0] > 5 * left[1] and right[1] > 5 * right[0]  # bias², then variance
    lab.click("Run")
    expect(lab.notebook).to_contain_text("nbboot.validate(nbboot.Spline(), table, 'response'")
    assert sum(size > BUNDLE_BYTES for size in lab.received) == 1


def test_a_kernel_that_is_busy_restarted_or_dead_is_named(lab):
    write_notebook(lab.root / "mortal.ipynb")
    lab.switch_to("mortal.ipynb")
    lab.run(
        "import os, pathlib, nbboot\npathlib.Path('pid').write_text(str(os.getpid()))\n"
        "nbboot.bootstrap([3, 1, 4, 1, 5, 9, 2, 6], 'mean', replicates=50, rng=0).nbboot.explore()"
    )
    lab.drawn(4)
    notice = lab.notebook.locator(".nbboot-lifeline .nbboot-text")
    kernel = psutil.Process(int((lab.root / "pid").read_text()))
    kernel.suspend()
    try:
        lab.slide("Confidence", -1)
        expect(notice).to_contain_text("not answering")
    finally:
        kernel.resume()
    expect(lab.chart("Each method")).to_contain_text("90%")
    expect(notice).to_be_hidden()
    for ending in ("session.kernel.restart()", "shutdown()"):
        notice.evaluate("notice => notice.replaceChildren()")
        lab.page.evaluate(
            f"async () => await jupyterapp.shell.currentWidget.sessionContext.{ending}"
        )
        lab.slide("Confidence", -1)
        expect(notice).to_contain_text("stopped or restarted")
    lab.problems.clear()  # JupyterLab logs each message that it could not send
