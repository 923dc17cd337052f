import pickle
import shlex
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import nbboot
from nbboot import InputError
from nbboot.data.prepare import prepare
from nbboot.models.forest import ForestClassifier, ForestRegressor
from nbboot.options import demos
from nbboot.options.bootstrap import BootstrapRun
from nbboot.options.models import FAMILIES, named_model, parse_levels
from nbboot.options.validation import ValidationRun
from nbboot.results.schema import facts_of, settings_of
from nbboot.words.notes import note

any_text = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1)


def line(frame, **options):
    return ValidationRun(**{"target": "y"} | options).python(frame)


def test_flags_and_mappings_describe_the_same_run():
    flags = "t.csv --target y --complexity 1,2,4 --holdout 0.3 --seed 7 --show-rows --n-jobs -1"
    mapping = {"table": "t.csv", "target": "y", "complexity": [1, 2, 4], "holdout": 0.3}
    mapping |= {"seed": 7, "show_rows": True, "n_jobs": -1}
    assert ValidationRun.from_args(flags.split()) == ValidationRun.from_mapping(mapping)


def test_defaults():
    run = ValidationRun.from_args([])
    assert (run.model, run.seed, run.population, run.show_rows) == ("auto", 0, "model", False)
    assert run == ValidationRun.from_mapping(dict.fromkeys(ValidationRun.options()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"taget": "y"}, "'taget' is not an option. Did you mean 'target'"),
        ({"show-rows": True}, "Did you mean 'show_rows'"),
        ({"show_rows": "no way"}, "show_rows='no way'.*true or false"),
        ({"holdout": 30}, "holdout=30.*between 0 and 1"),
        ({"confidence": "nan"}, "confidence=nan"),
        ({"replicates": 2.5}, "replicates=2.5.*whole number"),
        ({"seed": -1}, "seed=-1"),
        ({"seed": True}, "seed=True"),
        ({"n_jobs": 0}, "n_jobs=0"),
        ({"groups": ["a", "b"]}, r"groups=\['a', 'b'\]"),
        ({"population": "smooth"}, "Did you mean 'smoothed'"),
        ({"model": "polynomal"}, "Did you mean 'polynomial'"),
        ({"model": "my models:a"}, "Give module:object"),
        ({"model": "linear", "complexity": "1..3"}, "does not apply to linear"),
        ({"model": "polynomial", "complexity": "1,2.5"}, "does not suit polynomial"),
        ({"model": "polynomial", "complexity": "1..x"}, "not a range of whole numbers"),
        ({"model": "polynomial", "complexity": "1..999999999999"}, "over 200 levels"),
        ({"model": "ridge", "complexity": "0..10"}, "write 0,0.01..100"),
        ({"model": "forest", "complexity": "0..3"}, "complexity=0"),
        ({"model": "ridge", "sweep": "alpha"}, "only applies to an estimator of your own"),
        ({"complexity": "1,,2"}, "such as 1..8"),
        ({"complexity": "1..3"}, "needs a named model.*--model spline"),
        ({"target": None}, "Give --target"),
    ],
)
def test_a_bad_option_is_named_with_its_remedy(options, message):
    with pytest.raises(InputError, match=message):
        ValidationRun.from_mapping({"target": "y"} | options).check()


def test_a_bad_flag_is_an_input_error():
    with pytest.raises(InputError, match=r"--taget.*--target"):
        ValidationRun.from_args(["t.csv", "--taget", "y"])


@pytest.mark.parametrize(
    ("written", "penalties", "levels"),
    [
        ("1..4", False, [1, 2, 3, 4]),
        ("0,3..1,8", False, [0, 3, 2, 1, 8]),
        ("2,0.5,None,rbf", False, [2, 0.5, None, "rbf"]),
        ("0,0.02..10", True, [0, 0.02, 0.03, 0.1, 0.3, 1, 3, 10]),
    ],
)
def test_levels(written, penalties, levels):
    assert parse_levels(written, penalties=penalties) == levels


@given(title=any_text, target=any_text, inputs=st.lists(any_text, min_size=1, max_size=3))
def test_the_command_gives_back_the_run(title, target, inputs):
    run = ValidationRun(table="t.csv", title=title, target=target, inputs=inputs, seed=3)
    again = ValidationRun.from_args(shlex.split(run.command())[2:])
    assert (again.title, again.target, again.seed) == (title, target, 3)
    assert ",".join(again.inputs) == ",".join(inputs)


def test_the_command_names_no_address_and_no_outside_folder():
    private = {"email": "ana@example.org", "eml": "/home/ana/a.eml", "output": "/home/ana/a.html"}
    private |= {"checkpoint": "/home/ana/c", "scheduler": "tcp://127.0.0.1:1"}
    run = ValidationRun(table="/home/ana/t.csv", notebook="../ana/n.ipynb", target="y", **private)
    assert run.command() == "nbboot report t.csv --target y --notebook n.ipynb"
    assert ValidationRun(table="data/t.csv").command() == "nbboot report data/t.csv"
    assert ValidationRun(table="-t.csv").command() == "nbboot report ./-t.csv"


def test_the_python_line_repeats_the_call(parabola):
    frame = parabola.rename(columns={"y": "it's\n{y}"}).assign(spare=1.0)
    run = ValidationRun(
        target="it's\n{y}", inputs="X", model="polynomial", complexity="1..3", replicates=20, seed=5
    )
    ds = run.call(frame, progress=False)
    again = eval(run.python(frame, source="rows"), {"nbboot": nbboot, "rows": frame})
    xr.testing.assert_equal(ds, again)
    assert ds["complexity"].values.tolist() == [1, 2, 3]
    assert (ds.sizes["replicate"], settings_of(ds)["seed"], int(ds["chosen"])) == (20, 5, 2)


def test_every_family_has_a_name(parabola):
    two = parabola.assign(y=parabola["y"] > 3)
    steps = parabola.assign(y=parabola["y"].rank().astype(int) % 3)
    for name in FAMILIES:
        frame = {"logistic": two, "poisson": steps, "ordinal": steps}.get(name, parabola)
        expected = f"nbboot.validate(nbboot.{name.title()}(), table, 'y', rng=0)"
        if name != "cox":  # which needs an event too
            assert line(frame, model=name) == expected


@pytest.mark.parametrize(
    ("values", "inputs", "classes", "family"),
    [
        (20, 1, False, "Spline"),
        (4, 1, False, "Auto"),
        (20, 1, True, "Auto"),
        (20, 2, False, "Auto"),
    ],
)
def test_auto_leaves_only_one_curve_to_splines(values, inputs, classes, family):
    x = np.random.default_rng(0).integers(values, size=(40, inputs))
    model, notes = named_model("auto", None, prepare(x, x[:, 0] > 9 if classes else x[:, 0]))
    assert model.source == f"nbboot.{family}()"
    assert notes == ([note("spline")] if family == "Spline" else [])


def test_columns_that_cannot_be_inputs_are_left_out_and_noted(parabola):
    names = [f"car {row % 45}" for row in range(60)]
    frame = parabola.assign(name=names, blank=np.nan, kind=["a", "b", "c"] * 20)
    ds = ValidationRun(target="y", model="linear", replicates=10).call(frame, progress=False)
    facts = facts_of(ds)
    assert [item["name"] for item in facts["inputs"]] == ["x", "kind"]
    assert facts["rows"] == 60
    left_out = {
        role["column"]: role["why"] for role in facts["roles"] if role["role"] == "left_out"
    }
    assert left_out == {"name": "row_names", "blank": "empty"}
    assert "'name'" in line(frame, inputs="x,name")


def test_only_the_columns_in_use_must_be_readable(parabola, tmp_path):
    frame = parabola.assign(**{"mass, kg": np.arange(60.0), "stray": [*range(59), "oops"]})
    frame.to_csv(tmp_path / "t.csv", index=False)
    run = ValidationRun(table=tmp_path / "t.csv", target="Y", inputs=["mass, kg", "x"])
    assert "table, 'y', inputs=['x', 'mass, kg']" in run.python(run.read())
    with pytest.raises(InputError, match="oops"):
        ValidationRun(table=tmp_path / "t.csv", target="y").read()
    with pytest.raises(InputError, match="target='yy' is not a column"):
        ValidationRun(table=tmp_path / "t.csv", target="yy", inputs="x").read()


@pytest.mark.parametrize("options", [{"inputs": "x,y"}, {"groups": "y"}])
def test_the_target_has_no_second_job(parabola, options):
    with pytest.raises(InputError, match="'y'"):
        line(parabola, **options)


@pytest.mark.parametrize(
    ("labels", "written", "shown"),
    [([0.0, 1.0], "0", "0"), ([False, True], "false", "'False'"), (["No", "Yes"], "no", "'No'")],
)
def test_positive_finds_its_label(parabola, labels, written, shown):
    assert f"positive={shown}," in line(parabola.assign(y=labels * 30), positive=written)


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    (tmp_path / "my_models.py").write_text(
        "import nbboot\n"
        "from sklearn.tree import DecisionTreeRegressor as Tree\n"
        "tree = Tree()\n"
        "def cubic(): return nbboot.Polynomial(3)\n"
        "def needs(depth): return Tree(max_depth=depth)\n"
        "def spread(values): return max(values) - min(values)\n"
        "number = 3\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("my_models", None)


@pytest.mark.parametrize(
    ("options", "source"),
    [
        ({"model": "my_models:tree"}, "my_models.tree"),
        ({"model": "my_models:Tree"}, "my_models.Tree()"),
        ({"model": "my_models.py:cubic"}, "my_models.cubic()"),
        (
            {"model": "my_models:tree", "sweep": "max_depth", "complexity": "1..2,None"},
            "nbboot.Sweep(my_models.tree, 'max_depth', [1, 2, None])",
        ),
    ],
)
def test_an_own_model_is_an_instance_a_class_or_a_factory(own_module, parabola, options, source):
    assert line(parabola, **options).startswith(f"import my_models; nbboot.validate({source}, ")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "absent:tree"}, "module 'absent'"),
        ({"model": "my_models:tre"}, "Did you mean 'tree'"),
        ({"model": "my_models:needs"}, "without arguments"),
        ({"model": "my_models:number"}, "is not a model"),
        ({"model": "my_models:tree", "complexity": "1..3"}, "Give both or neither"),
    ],
)
def test_a_bad_own_model(own_module, parabola, options, message):
    with pytest.raises(InputError, match=message):
        line(parabola, **options)


def test_a_model_object_is_recorded_as_python(parabola):
    run = ValidationRun.from_args(["rows", "--target", "y", "--model", "mine", "--replicates", "9"])
    ds = run.call(parabola, model=nbboot.Linear(), progress=False)
    command = facts_of(ds)["source"]["command"]
    assert command == "nbboot.validate(mine, rows, 'y', replicates=9, rng=0)"


def test_the_forest_takes_text_dates_and_large_offsets():
    steps = np.arange(40)
    frame = pd.DataFrame({"far": 1e9 + steps / 10, "kind": ["a", "b"] * 20})
    y = (steps >= 20) * 10.0 + steps % 2
    fitted = ForestRegressor(random_state=0).fit(frame, y).predict(frame)
    assert np.median(np.abs(fitted - y)) < 0.1
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=40, freq="10D")})
    when = np.where(steps >= 20, "late", "early")
    forest = ForestClassifier(random_state=0).fit(days, when)
    assert forest.predict_proba(days)[[0, -1]].tolist() == [[1, 0], [0, 1]]
    days["day"] = pd.date_range("2024-01-01", periods=40)  # the weekday now competes with the trend
    assert (forest.fit(days, when).predict(days) == when).all()
    assert forest.classes_.tolist() == ["early", "late"]


@pytest.mark.parametrize("kind", [ForestRegressor, ForestClassifier])
def test_a_forest_is_found_where_the_first_releases_pickles_look(kind):
    assert pickle.loads(f"cnbboot.options.forest\n{kind.__name__}\n.".encode()) is kind


def test_the_forest_is_swept_from_shallow_to_unlimited(parabola):
    assert "'max_depth', [2, 4, None])" in line(parabola, model="forest", complexity="None,4,2")


@pytest.mark.parametrize(("name", "rows"), [("sine", 100), ("diabetes", 442), ("cancer", 569)])
def test_each_demo_suits_its_model(name, rows):
    run = ValidationRun.from_mapping(demos.demo_options(name))
    frame = run.read()
    run.check_table(frame)
    assert (len(frame), run.show_rows) == (rows, True)


def test_a_bootstrap_drops_incomplete_rows_and_counts_them():
    frame = pd.DataFrame({"v": [1.0, 2, np.nan, 3, 4], "other": np.nan})
    run = BootstrapRun(column="v", replicates="exact", size=8)
    ds = run.call(frame, progress=False)
    assert float(ds["se"]) ** 2 == pytest.approx(5 / 28)
    assert (facts_of(ds)["rows"], facts_of(ds)["rows_dropped"]) == (4, 1)
    xr.testing.assert_equal(ds, eval(run.python(frame), {"nbboot": nbboot, "table": frame}))


def test_a_bootstrap_keeps_its_columns_in_the_order_given(parabola):
    frame = parabola.assign(x=parabola["x"] + 5, site=["a", "b"] * 30)
    run = BootstrapRun(column="y,x", statistic="ratio", strata="site", replicates=50)
    expected = frame["y"].mean() / frame["x"].mean()
    assert float(run.call(frame, progress=False)["estimate"]) == pytest.approx(expected)


def test_a_bootstrap_takes_an_own_statistic(own_module, parabola):
    run = BootstrapRun(column="x", statistic="my_models:spread", replicates=30)
    assert float(run.call(parabola, progress=False)["estimate"]) == np.ptp(parabola["x"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bandwidth": 0.3}, "only applies to population='smoothed'"),
        ({"statistic": "meadian"}, "Did you mean 'median'"),
        ({"population": "parametric", "distribution": "gama"}, "gamma"),
    ],
)
def test_a_bad_bootstrap_option(options, message):
    with pytest.raises(InputError, match=message):
        BootstrapRun(column="v", **options).check()


def test_a_column_of_remarks_costs_no_rows():
    frame = pd.DataFrame({"x": range(20), "remark": ["checked"] * 6 + [None] * 14})
    sample = prepare(frame, np.arange(20.0), missing="drop", guess=True)
    assert (sample.layout.names, len(sample)) == (["x"], 20)
