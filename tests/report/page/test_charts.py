import io
import json
import pickle
import re
import subprocess
import sys

import altair as alt
import numpy as np
import pandas as pd
import pytest
import vl_convert
from PIL import Image

import nbboot
from nbboot.charts import marks, render, theme
from nbboot.present import findings
from nbboot.present.result import Result


def drawn(ds, kind, **options):
    return findings.figures(Result(ds, **options), kind)[0]


def y_ends(figure):
    return next(part["encoding"]["y"] for part in figure.spec["layer"] if "y" in part["encoding"])[
        "scale"
    ]["domain"]


def test_every_chart_is_valid_and_draws_in_both_vega_lites(result, kind):
    ds = result(kind)
    names = findings.kinds(Result(ds))
    for name in names:
        chart = ds.nbboot.plot(name)
        assert isinstance(chart, alt.LayerChart | alt.VConcatChart)
        spec = chart.to_dict(validate=kind in ("binary", "comparison", "bootstrap"))
        svg = vl_convert.vegalite_to_svg(spec, vl_version="5.20", allowed_base_urls=[])
        assert "role-mark" in svg and "NaN" not in svg and "undefined" not in svg, name


def test_complexity(result):
    ds = result("regression")
    table = drawn(ds, "complexity").table.set_index("series")
    held_out = table.loc["Cross-validated"]
    assert np.allclose(held_out["error"] ** 2, ds.score.sel(criterion="cv"))
    assert np.allclose(table.loc["Training", "error"] ** 2, ds.score.sel(criterion="train"))
    assert list(held_out["tied"]) == list(ds.tied)
    assert list(held_out.loc[held_out["chosen"].eq(True), "level"]) == [str(int(ds.chosen))]


def test_one_wild_level_does_not_flatten_the_rest(result):
    cube = result("cube")
    loss = cube.expected_loss.mean("point")
    assert loss.max() > 1e6 * loss.min()
    figure = drawn(cube, "split")
    assert y_ends(figure)[1] < 15 * loss.min()
    wildest = figure.table[figure.table["level"] == str(int(loss.idxmax()))]
    heights = wildest["end"] - wildest["start"]
    assert wildest["off"].sum() == 1
    assert heights[wildest["series"] == "Noise"].item() == pytest.approx(float(cube.noise.mean()))
    assert heights.sum() == pytest.approx(y_ends(figure)[1])

    selection = result("selection")
    selection.score.loc["cv", 8] = 1e12
    figure = drawn(selection, "complexity")
    assert y_ends(figure)[1] < 5 and figure.table["off"].sum() == 1
    assert "beyond the scale" in figure.caption


def test_a_nearly_exact_fit_gets_a_log_scale():
    x = np.linspace(0, 1, 40)
    y = x**2 + 1e-6 * np.random.default_rng(0).normal(size=40)
    figure = drawn(nbboot.select(nbboot.Polynomial(range(5)), x, y, rng=0), "complexity")
    assert "log scale" in json.dumps(figure.spec)
    assert not figure.table["off"].any()


def test_text_levels_keep_their_order(result):
    svg = vl_convert.vegalite_to_svg(drawn(result("strings"), "criteria").spec)
    assert svg.index(">1<") < svg.index(">3<") < svg.index(">None<")


def test_criteria_and_penalty(result):
    ds = result("selection")
    picks = drawn(ds, "criteria").table.query("picked")
    assert list(picks["level"].astype(int)) == list(ds.choice.values)
    path = drawn(ds, "penalty").table
    assert list(path["level"].astype(int)) == list(ds.penalty_choice.values)


def test_split_and_populations(result):
    ds = result("regression")
    table = drawn(ds, "split").table
    assert np.allclose(table.query("series == 'Bias²'")["value"], ds.bias2.mean("point"))
    table = drawn(ds, "populations").table.query("series == 'Variance'")
    assert list(table["level"]) == ["Nonparametric", "Parametric", "Smoothed", "Model-based"]
    assert np.allclose(table["value"], ds.split.sel(complexity=ds.chosen, part="variance"))


def test_fits_follow_the_truth_and_show_rows_only_on_request(result, table):
    curves = drawn(result("cube"), "fits").table.query("series == 'Truth'")
    assert np.allclose(curves["y"], 4 * np.sin(1.5 * curves["x"]), atol=0.05)
    assert "Rows" not in set(drawn(result("regression"), "fits").table["series"])
    rows = drawn(result("regression"), "fits", show_rows=True).table.query("series == 'Rows'")
    assert np.allclose(rows[["x", "y"]], table())


def test_one_neighbour_does_not_draw_the_rows(table):
    rows = table(40)
    ds = nbboot.decompose(nbboot.Neighbors([1]), rows, "effect", replicates=30, rng=0)
    fit = drawn(ds, "fits").table.query("series == 'Fit'")
    assert 2 <= len(fit) <= len(rows) / 5


def test_estimates_and_comparison(result):
    ds = result("regression")
    table = drawn(ds, "estimates").table.set_index("name")
    assert list(table.loc["Expected", ["lower", "upper"]]) == list(
        ds.performance_interval.sel(metric="rmse")
    )
    assert table.loc["No model", "value"] == ds.estimates.sel(scheme="baseline", metric="rmse")
    assert table.loc["Training rows", "role"] == "misleading"
    ds = result("comparison")
    assert list(drawn(ds, "comparison").table["value"][:3]) == list(
        ds.performance.sel(metric="rmse")
    )
    assert (
        list(drawn(ds, "difference").table["value"]) == list(ds.difference.sel(metric="rmse"))[1:]
    )


def test_learning_curve_reaches_twice_the_rows(result):
    ds = result("regression")
    table = drawn(ds, "learning").table
    assert np.allclose(table.query("series == 'Measured'")["error"] ** 2, ds.learning_curve)
    assert table["rows"].iloc[-1] == 200
    assert table["error"].iloc[-1] ** 2 == pytest.approx(
        float(ds.performance.sel(metric="mse") * (1 - ds.gain))
    )


def test_local_error_finds_the_noisy_end(validate, tmp_path):
    rng = np.random.default_rng(0)
    days = rng.uniform(0, 1000, 200)
    rows = pd.DataFrame(
        {"other": rng.normal(size=200), "day": pd.Timestamp("2020") + pd.to_timedelta(days, "D")}
    )
    ds = validate(
        nbboot.Linear(), rows, days / 100 + rng.normal(size=200) * np.where(days > 850, 6, 1)
    )
    figure = drawn(ds, "local_error")
    table = figure.table
    assert figure.title == "Error along day"
    assert table["value"].idxmax() == table.index[-1] and table["rows"].min() >= 5
    np.testing.assert_allclose(table["value"] ** 2, ds.local_error.sel(input="day").dropna("bin"))
    page = ds.nbboot.report(tmp_path / "page.html", static=True).read_text()
    assert "does worst where 'day' is 2022-" in page


def test_local_error_gives_no_lone_far_value_away(validate, table):
    rows = table()
    rows.loc[0, "dose"] = 987
    figure = drawn(validate(nbboot.Linear(), rows, "effect"), "local_error")
    words = " ".join([figure.caption, *figure.table["name"]])
    assert 3 < max(map(float, re.findall(r"\d+(?:\.\d+)?", words))) < 7


def test_calibration_and_instability(result):
    ds = result("binary")
    curve = drawn(ds, "calibration").table.query("held_out")
    assert np.allclose(curve["y"], ds.calibration.dropna("probability"))
    bins = drawn(ds, "instability").table
    assert bins["rows"].min() >= 5
    fitted = ds.fitted.sel(complexity=ds.chosen).mean().item()
    assert np.average(bins["x"], weights=bins["rows"]) == pytest.approx(fitted, abs=0.005)
    assert f"{ds.flip_share.item():.0%}" in drawn(ds, "instability").caption
    assert set(drawn(result("multiclass"), "calibration").table["series"]) == {"a", "b", "c"}


def test_an_unknown_chart_is_refused(result):
    with pytest.raises(nbboot.InputError, match=r"kind='complexty'.*Did you mean 'complexity'"):
        result("regression").nbboot.plot("complexty")


def test_a_plot_displays_offline_and_leaves_altair_alone(result, tmp_path):
    before = alt.renderers.active, alt.theme.active
    chart = result("regression").nbboot.plot().properties(title="Mine")
    data, _ = chart._repr_mimebundle_()
    assert set(data) == {"application/vnd.vegalite.v5+json", "image/png", "text/plain"}
    assert data["application/vnd.vegalite.v5+json"]["title"] == "Mine"
    assert (alt.renderers.active, alt.theme.active) == before
    assert len((chart | result("bootstrap").nbboot.plot()).to_dict()["hconcat"]) == 2
    assert pickle.loads(pickle.dumps(chart)).to_dict() == chart.to_dict()
    assert type(alt.LayerChart.from_dict(chart.to_dict())) is alt.LayerChart
    chart.save(tmp_path / "chart.svg")
    assert ">Mine<" in (tmp_path / "chart.svg").read_text()


def test_the_palette_keeps_pale_bands_and_the_background(result):
    spec = drawn(result("regression"), "complexity").spec
    exact = Image.open(io.BytesIO(vl_convert.vegalite_to_png(spec, scale=2))).convert("RGB")
    small = Image.open(io.BytesIO(render.png(spec)[0])).convert("RGB")
    largest = [colour for _, colour in sorted(exact.getcolors(2**20), reverse=True)[:4]]
    assert set(largest) <= {colour for _, colour in small.getcolors()}


def test_colours_stand_out_in_light_and_dark():
    def luminance(colour):
        channels = np.array([int(colour[i : i + 2], 16) / 255 for i in (1, 3, 5)])
        return ((channels + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722] + 0.05

    parts = theme.BIAS, theme.VARIANCE, theme.NOISE
    for dark in (False, True):
        paper = luminance(theme.config(dark)["background"])
        for colour in (*parts, theme.TRUTH, theme.ACCENT, theme.ink(dark)):
            assert max(paper / luminance(colour), luminance(colour) / paper) > 2.8


def test_shortened_labels_stay_apart():
    assert len(set(marks.labels([f"{'x' * 40}{i}{'x' * 40}" for i in range(3)]))) == 3


def test_a_models_page_does_not_load_altair():
    code = "import sys, nbboot.report.page; sys.exit('altair' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_worst_region_stays_on_the_scale(result):
    ds = result("regression")
    ds.local_error[0, 2] *= 1000
    figure = drawn(ds, "local_error")
    worst = float(ds.local_error.max()) ** 0.5
    assert figure.table["x"].max() == pytest.approx(worst)


def test_figures_near_zero_stay_clear_of_the_names(result):
    ds = result("regression")
    ds.estimates.loc["apparent", "rmse"] = 0
    sides = drawn(ds, "estimates").table.set_index("name")["side"]
    assert (sides["Training rows"], sides["No model"]) == ("right", "left")


def test_the_split_says_why_the_shortest_bar_was_not_chosen(result, validate, table):
    assert "shorter bar" not in drawn(result("regression"), "split").caption
    ds = validate(nbboot.Polynomial([0, 12]), table(20), "effect")
    assert ds.chosen == 0 and ds.expected_loss.mean("point").idxmin() == 12
    assert "shorter bar" in drawn(ds, "split").caption


def test_an_axis_writes_huge_numbers_as_the_text_does():
    x = marks.number("x", "", (0, 8e17))
    spec = {"data": {"values": [{"x": 1}]}, "mark": "point", "encoding": {"x": x}}
    svg = vl_convert.vegalite_to_svg(spec, vl_version="5.20", allowed_base_urls=[])
    assert re.findall(r">([^<>]+)</text>", svg) == ["0", "2e17", "4e17", "6e17", "8e17"]
