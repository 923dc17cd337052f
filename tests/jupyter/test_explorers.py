"""What the explorers draw, read from their panels. test_lab.py reads it from the screen."""

import json
import re
from gettext import NullTranslations
from xml.etree import ElementTree

import altair as alt
import babel
import ipywidgets as widgets
import numpy as np
import pandas as pd
import pytest
import vl_convert
import xarray as xr
from bs4 import BeautifulSoup

import nbboot
from nbboot.charts.figure import side_by_side
from nbboot.jupyter.board import Slider
from nbboot.jupyter.browser.canvas import Canvas
from nbboot.present import findings
from nbboot.present.drivers import drivers, input_text
from nbboot.present.result import Result
from nbboot.results.bootstrap_intervals import intervals_at
from nbboot.words.language import ENGLISH, Language, speaking
from tests.jupyter.examples import FEW, HOSTILE, MAKERS, NAMES, RUN, example, family, labelled, sine


def canvases(explorer):
    return [widget for widget in family(explorer) if isinstance(widget, Canvas)]


def panel(explorer, title):
    return next(p for c in canvases(explorer) for p in c.panels if title in p.title)


def column(explorer, title, layer, field):
    found = panel(explorer, title)
    own = next(each for each in found.layers if each.get("name") == layer)
    return [row[field] for row in (own["data"]["values"] if "data" in own else found.rows)]


def positions(control):
    if isinstance(control, widgets.FloatLogSlider):
        return [10**control.min, 10**control.max]
    if isinstance(control, widgets.IntSlider):
        return [control.min, control.max]
    if isinstance(control, widgets.Checkbox):
        return [True]
    values = [value for _, value in getattr(control, "options", ())]
    return values if len(values) < 6 else [values[0], values[-1]]


def picture(canvas):
    return ElementTree.fromstring(vl_convert.vegalite_to_svg(side_by_side(canvas.panels)))


@pytest.mark.parametrize("name", MAKERS)
def test_every_control_works_on_a_loaded_file_and_changes_nothing(name, tmp_path):
    ds = nbboot.load(example(name).nbboot.save(tmp_path / "result.nc"))
    before = ds.copy(deep=True)
    explorer = ds.nbboot.explore()
    lead = BeautifulSoup(explorer.children[0].value, "html.parser")
    said = [ds.nbboot.verdict().splitlines()[0], *(one.message for one in ds.nbboot.cautions)]
    assert [p.text for p in lead.select("p")] == said and not lead.select("img")
    assert [p.text for p in lead.select("details p")] == said[2:]
    for control in family(explorer):
        for value in positions(control):
            control.value = value
    for canvas in canvases(explorer):
        drawn = picture(canvas)
        assert "NaN" not in ElementTree.tostring(drawn, encoding="unicode")
        marks = [g for g in drawn.iter() if "role-mark" in g.get("class", "") and len(g)]
        assert len(marks) >= len(canvas.panels)
    xr.testing.assert_identical(ds, before)


@pytest.mark.parametrize("name", ["two classes", "bootstrap"])
def test_panels_are_valid_altair_charts(name):
    for canvas in canvases(example(name).nbboot.explore())[:2]:
        for each in canvas.panels:
            alt.LayerChart.validate(each.still())


def test_the_cube_along_its_three_axes():
    ds = example("validation")
    explorer = ds.nbboot.explore()
    assert explorer.control("Complexity").value == ds.chosen
    for name, value in {"Complexity": 2, "Refits": 5, "Replicate": 45, "Point": 0}.items():
        explorer.control(name).value = value
    steps = column(explorer, "refits of", "refits", "x")[0]
    curves = ds.curves.isel(
        complexity=2,
        input=0,
    ).values
    expected = np.array([np.interp(steps, ds.curve_x[0], curve) for curve in curves])
    np.testing.assert_allclose(
        column(explorer, "refits of", "refits", "y"), expected[:5], atol=0.02
    )
    mean = column(explorer, "refits of", "centre", "y")[0]
    np.testing.assert_allclose(mean, expected.mean(axis=0), atol=0.02)

    order = np.argsort(ds.x.values[:, 0])
    own = column(explorer, "refits of", "others", "y")
    np.testing.assert_allclose(own, ds.prediction[45, 2, order], atol=0.01)
    at_point = ds.prediction[:, 2, order[0]]
    assert column(explorer, "All refits", "centre", "x") == [pytest.approx(at_point.mean().item())]
    assert column(explorer, "All refits", "one", "x") == [at_point[45]]
    parts = [
        ds[name].mean("point").broadcast_like(ds.complexity)[2]
        for name in ("bias2", "variance", "noise", "expected_loss")
    ]
    np.testing.assert_allclose(column(explorer, "Bias, var", "here", "y"), parts)


def test_the_note_names_the_fault():
    explorer = example("simulation").nbboot.explore()
    notes = {}
    for level in (explorer.control("Complexity").value, 0, 4, 12):
        explorer.control("Complexity").value = level
        notes[level] = panel(explorer, "Bias, var").caption
    assert "Too simple: more bias" in notes.pop(0)
    assert "Too complex: more variance" in notes.pop(4)
    assert "noise 1.0" in notes[12] and "wild refits" in notes.pop(12)
    assert "The least error" in notes.popitem()[1]


def test_a_slider_feeds_the_view_and_never_rebuilds_it():
    for name, moves in {
        "validation": {"Complexity": 0, "Point": 3, "Replicate": 50, "Refits": 2, "Penalty": 1},
        "bootstrap": {"Confidence": 0.5, "Replicates": 100, "Method": "basic"},
        "two classes": {"Threshold": 0.2},
    }.items():
        explorer = example(name).nbboot.explore()
        for control, value in moves.items():
            before = [(c.line.specs, c.line.feeds) for c in canvases(explorer)]
            explorer.control(control).value = value
            assert [c.line.specs for c in canvases(explorer)] == [specs for specs, _ in before]
            assert [c.line.feeds for c in canvases(explorer)] != [feeds for _, feeds in before]


def test_wild_and_failed_refits_leave_the_scale_alone():
    ds = example("moody")
    assert ds.prediction.max() > 1e5 and ds.prediction.isnull().any()
    explorer = ds.nbboot.explore()
    explorer.control("Complexity").value = 2
    for feed in canvases(explorer)[0].line.feeds:
        assert np.abs(list(json.loads(feed)["params"].values())).max() < 100
    assert "Beyond the scale" in panel(explorer, "All refits").caption
    explorer.control("Complexity").value = 1
    failed = ds.prediction[:, 1, 0].isnull().sum().item()
    assert f"{failed} refit" in panel(explorer, "All refits").caption


def test_another_input_keeps_the_point_and_names_stay_text():
    ds = example("mixed")
    explorer = ds.nbboot.explore()
    row = panel(explorer, "All refits").title.split(",")[0]
    for place, name in enumerate(ds.input.values):
        explorer.control("Along").value = place
        assert panel(explorer, "All refits").title.startswith(f"{row}, where {name} is ")
    explorer.control("Along").value = list(ds.input).index(NAMES["g"])
    texts = set(picture(canvases(explorer)[0]).itertext())
    assert {"</script>", "$a$", "constructor", NAMES["g"]} <= texts


def test_what_is_sent_does_not_grow_with_the_cube():
    def sent(replicates, points):
        x = np.linspace(0, 5, points)
        ds = nbboot.simulate(nbboot.Polynomial(range(6)), np.sin, x=x, replicates=replicates, **RUN)
        explorer = ds.nbboot.explore()
        explorer.control("Replicate").value = replicates - 1
        return sum(len(json.dumps(widget.get_state())) for widget in family(explorer))

    assert sent(1_000, 1_000) <= 1.05 * sent(100, 200) < 80_000


@pytest.mark.parametrize("penalty", [0.001, 0.5, 5])
def test_the_penalty_and_prior_give_what_a_new_run_would(penalty):
    explorer = example("selection").nbboot.explore()
    explorer.control("Penalty").value, explorer.control("Prior").value = penalty, 1e3 * penalty
    prior = example("selection").prior.values / (1e3 * penalty) ** np.arange(10)
    options = {"penalty": penalty, "prior": prior, "repeats": 1, **RUN}
    again = nbboot.select(nbboot.Polynomial(range(10)), sine(), "y", **options)
    picks = [str(again.choice.sel(rule=rule).item()) for rule in ("regularized", "bayes")]
    assert column(explorer, "Regularised", "pick", "level") == picks[:1]
    assert column(explorer, "Bayesian", "pick", "level") == picks[1:]
    beliefs = panel(explorer, "Bayesian").table.set_index("series")
    np.testing.assert_allclose(beliefs.loc["Posterior", "y"], again.posterior)
    table = {r["rule"]: r["level"] for r in panel(explorer, "each rule").rows if r["picked"]}
    assert [table["Regularised error"], table["Bayesian"]] == picks


@pytest.mark.parametrize(("name", "label"), [("two classes", None), ("three classes", 1)])
def test_the_threshold_against_a_direct_count(name, label):
    ds = example(name).sel(complexity=example(name).chosen)
    assert not any(
        "trades" in p.title for c in canvases(example(name).nbboot.explore()) for p in c.panels
    )
    explorer = example(name).drop_dims("threshold").nbboot.explore()  # as in format 1
    if label is None:
        assert column(explorer, "trades", "here", "y")[2] == pytest.approx(ds.flip_share.item())
    else:
        ds, explorer.control("Class").value = ds.isel(label=label), label
    explorer.control("Threshold").value = 0.3
    flagged = ds.prediction > 0.3
    expected = [
        flagged.weighted(ds.truth).mean(),
        (~flagged).weighted(1 - ds.truth).mean(),
        (flagged != (ds.fitted > 0.3)).mean(),
    ]
    np.testing.assert_allclose(column(explorer, "trades", "here", "y"), expected)


def test_a_bootstrap_opens_on_its_own_interval():
    for name in ("bootstrap", "exact", "known", "degenerate"):
        bounds = column(example(name).nbboot.explore(), "distribution", "bounds", "x")
        np.testing.assert_allclose(bounds, example(name).interval)


def test_wild_draws_do_not_flatten_the_histogram():
    ds = example("moody bootstrap")
    assert ds.draws.max() > 1e7 and ds.draws.isnull().any()
    explorer = ds.nbboot.explore()
    assert len(column(explorer, "distribution", "bars", "x")) > 10
    assert "beyond the scale" in panel(explorer, "distribution").caption
    assert column(explorer, "distribution", "bounds", "x") == [ds.interval[0]]
    assert len(column(explorer, "distribution", "cut", "x")) == 1


def test_a_vector_statistic_from_its_first_draws():
    ds = example("vector")
    explorer = ds.nbboot.explore()
    moves = {"Statistic": 1, "Method": "basic", "Confidence": 0.8, "Replicates": 50}
    for name, value in moves.items():
        explorer.control(name).value = value
    expected = intervals_at(ds, 0.8, 50).isel(statistic=1).sel(interval_type="basic")
    np.testing.assert_allclose(column(explorer, "distribution", "bounds", "x"), expected)
    errors = column(explorer, "standard error", "errors", "y")
    assert errors[0] == pytest.approx(ds.draws.isel(statistic=1)[:10].std(ddof=1).item())


def test_the_metric_moves_the_error_tab():
    ds = example("two classes")
    explorer = ds.nbboot.explore()
    for metric in ds.metric.values.tolist():
        explorer.control("Metric").value = metric
        shown = panel(explorer, "Error on new data")
        assert shown.rows[0]["value"] == pytest.approx(ds.performance.sel(metric=metric).item())
    explorer.control("Metric").value = "calibration_slope"
    drawn = json.dumps(panel(explorer, "Error on new data").layers)
    assert "1 is ideal" in drawn and "is better" not in drawn


def test_the_chosen_level_is_never_too_simple_or_too_complex():
    ds = nbboot.validate(nbboot.Polynomial([0, 12]), sine(20), "y", replicates=20, repeats=1, **RUN)
    assert ds.chosen != ds.expected_loss.mean("point").idxmin()
    assert panel(ds.nbboot.explore(), "Bias, var").caption.endswith("This is the chosen level.")


def test_nothing_is_drawn_beyond_an_axis_and_what_is_cut_is_marked():
    explorer = example("simulation").nbboot.explore()
    explorer.control("Complexity").value, explorer.control("Replicate").value = 14, 49
    fits = panel(explorer, "refits of")
    low, high = json.loads(fits.parted()[1])["params"]["y_ends"]
    lines = np.array(column(explorer, "refits of", "refits", "y"), dtype=float)
    assert (np.nanmin(lines), np.nanmax(lines)) == (
        low,
        high,
    ) and "beyond the scale" in fits.caption
    shapes, heights = (column(explorer, "Bias, var", "parts", key) for key in ("shape", "y"))
    assert {shape for shape, y in zip(shapes, heights, strict=True) if y == max(heights)} == {
        "triangle-up"
    }


def test_a_comparison_by_another_metric():
    ds = example("comparison")
    explorer = ds.nbboot.explore()
    explorer.control("Metric").label = "Mean absolute error"
    values = [row["value"] for row in explorer.panels()[0].rows][:2]
    np.testing.assert_allclose(values, ds.performance.sel(metric="mae"))
    assert HOSTILE[:8] in explorer.panels()[1].title


def test_the_cases_whose_refits_cross_the_threshold_are_marked():
    ds = example("two classes").sel(complexity=example("two classes").chosen)
    explorer = example("two classes").nbboot.explore()
    explorer.control("Threshold").value = 0.3
    lower, upper = ds.prediction.quantile([0.05, 0.95], "replicate")
    marked = column(explorer, "could move", "spans", "series").count("Either way")
    assert marked == ((lower <= 0.3) & (upper > 0.3)).sum() > 0


class Shouting(NullTranslations):
    """Every message in capitals, but for its fields."""

    def gettext(self, message):
        return re.sub(r"({.*?})|([^{]+)", lambda part: part[1] or part[2].upper(), message)

    def ngettext(self, singular, plural, n):
        return self.gettext(singular if n == 1 else plural)


@pytest.mark.parametrize("name", ["validation", "two classes"])
def test_another_language_keeps_the_tabs_and_marks_and_outlasts_the_call(name):
    def marks_drawn(canvas):
        return [len(g) for g in picture(canvas).iter() if "role-mark" in g.get("class", "")]

    english = example(name).nbboot.explore()
    with speaking(Language(ENGLISH.locale, Shouting())):
        explorer = example(name).nbboot.explore()
    assert explorer.children[1].titles == tuple(map(str.upper, english.children[1].titles))
    explorer.control("COMPLEXITY").value = english.control("Complexity").value = 0
    assert marks_drawn(canvases(explorer)[0]) == marks_drawn(canvases(english)[0])
    assert panel(explorer, "ALL REFITS").caption.isupper()
    assert {"REFITS", "PILOT", "VARIANCE"} <= set(picture(canvases(explorer)[0]).itertext())


@pytest.mark.parametrize(
    ("locale", "labels", "typed", "label"),
    [
        ("en", ["degree 1", "degree 3", "degree 10"], "3", "degree 3"),
        ("en", ["degree 1", "degree 3", "degree 10"], "degree 99", "degree 10"),
        ("en", ["l2 = 1", "l2 = 0.1", "l2 = 1e-05"], "0.00001", "l2 = 1e-05"),
        ("en", ["10", "1,000", "2,000"], "1000", "1,000"),
        ("en", ["1%", "30%", "99%"], ".3", "30%"),
        ("en", ["1%", "30%", "99%"], "30", "30%"),
        ("en", ["30%", "1%", "99%"], "0.5%", "1%"),
        ("en", ["1%", "likeliest class"], " Likeliest", "likeliest class"),
        ("en", ["1%", "30%"], "what?", "1%"),
        ("es", ["50 %", "97,5 %", "99 %"], "97,5", "97,5 %"),
        ("es", ["50 %", "97,5 %", "99 %"], "0.975", "97,5 %"),
        ("es", ["10", "1.000", "2.000"], "2000", "2.000"),
    ],
)
def test_a_typed_value_picks_the_nearest_choice(locale, labels, typed, label):
    with speaking(Language(babel.Locale(locale), NullTranslations())):
        slider = Slider(options=labels)
    slider.type(typed)
    assert slider.label == label


def test_an_interval_needs_a_draw_beyond_each_end():
    explorer = example("bootstrap").nbboot.explore()
    explorer.control("Confidence").value = 0.995
    for replicates, bounds in {10: 0, 300: 0, 500: 2}.items():
        explorer.control("Replicates").value = replicates
        assert len(column(explorer, "distribution", "bounds", "x")) == bounds
        assert "4,000" in panel(explorer, "distribution").caption


def test_several_classes_open_on_the_saved_figures_and_calibration_follows_the_class():
    ds = example("three classes")
    explorer = ds.nbboot.explore()
    for place in range(3):
        explorer.control("Class").value = place
        own, caption = ds.isel(label=place), panel(explorer, "finds and clears").caption
        shown = re.findall(r"(?:finds|clears|flags,) (\d+)%", caption)
        saved = [own.sensitivity, own.specificity, own.ppv]
        np.testing.assert_allclose(np.array(shown, float) / 100, saved, atol=0.0051)
        np.testing.assert_allclose(
            panel(explorer, "honest").table.y, own.calibration.dropna("probability")
        )


def test_without_held_out_rows_several_classes_open_on_the_likeliest():
    ds = example("three classes")
    level = ds.sel(complexity=ds.chosen)
    found = (level.prediction.argmax("label") == 0).weighted(level.truth.isel(label=0)).mean()
    caption = panel(ds.drop_dims("threshold").nbboot.explore(), "trades").caption
    assert f"finds {found.item():.0%} " in caption


def test_a_class_keeps_its_colour():
    table = labelled(list("aabbcddeeffggg"), rows=280)
    result = Result(nbboot.validate(nbboot.Logistic([1]), table, "y", **FEW | {"replicates": 5}))

    def colours(kind):
        scale = findings.figures(result, kind)[0].layers[-1]["encoding"]["color"]["scale"]
        return dict(zip(scale["domain"], scale["range"], strict=True))

    assert colours("roc").items() < colours("calibration").items()
    explorer = result.ds.nbboot.explore()
    explorer.control("Effect on").value = 3
    assert panel(explorer, "Effect of").layers[-1]["mark"]["color"] == colours("calibration")["d"]


def test_groups_follow_the_metric_and_say_whether_the_worst_is_worse():
    table = labelled([0, 1], rows=160).assign(site=["a", "b"] * 80)
    table.loc[table.site == "b", "y"] = np.random.default_rng(0).integers(2, size=80)
    ds = nbboot.validate(nbboot.Logistic([1]), table, "y", inputs=["x", "z"], by="site", **FEW)
    explorer = ds.nbboot.explore()
    for _, metric in explorer.control("Metric").options:
        explorer.control("Metric").value = metric
        [chart] = canvases(explorer)[-1].panels
        saved = ds.subgroup_performance.sel(metric=metric).dropna("subgroup")
        np.testing.assert_allclose(sorted(chart.table.get("value", [])), np.sort(saved))
        assert "clearly worse where 'site' is 'b'" in chart.caption
        picture(canvases(explorer)[-1])


def test_what_drives_it_opens_on_an_input_that_helps():
    ds = example("two classes").copy(deep=True)
    ds.importance.loc["z"] = 2 * ds.importance.max()
    ds.importance_interval.loc[{"input": "z", "bound": "lower"}] = -0.1
    assert {one.label: one.matters for one in drivers(Result(ds))} == {"x": True, "z": False}
    explorer = ds.nbboot.explore()
    assert "not shown to help" not in panel(explorer, "Effect of x").caption
    explorer.control("Input").label = "z"
    assert "not shown to help" in panel(explorer, "Effect of z").caption


def test_years_read_as_years():
    year = np.repeat([2007, 2008, 2009], 15)
    table = pd.DataFrame({"year": year, "y": year + np.random.default_rng(0).normal(0, 0.3, 45)})
    explorer = nbboot.validate(nbboot.Linear(), table, "y", **FEW).nbboot.explore()
    assert panel(explorer, "All refits").title.endswith("year is 2008")
    assert "2009" in panel(explorer, "Effect of").caption
    assert [input_text(value, 0.5) for value in (2008.64, 12345.0, 1.234)] == [
        "2008.6",
        "12,345",
        "1.2",
    ]


def test_what_is_no_whole_result_is_refused():
    with pytest.raises(nbboot.InputError, match="not an nbboot result"):
        xr.Dataset().nbboot.explore()
    with pytest.raises(nbboot.InputError, match="sliced"):
        example("validation").isel(complexity=0).nbboot.explore()
    with pytest.raises(nbboot.InputError, match="Did you mean 'Point'"):
        example("validation").nbboot.explore().control("points")
