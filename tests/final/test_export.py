"""An exported module predicts as its final model does, with nothing but numpy."""

import ast
import datetime as dt
import pickle
import runpy
import subprocess
import sys
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import nbboot
from nbboot import (
    Auto,
    Candidates,
    Constant,
    Cox,
    Linear,
    Logistic,
    Network,
    Ordinal,
    Poisson,
    Polynomial,
    Ridge,
    Spline,
)
from nbboot.errors import InputError
from nbboot.final.export import parts
from nbboot.tables.spellings import MISSING

FEW = {"folds": 3, "repeats": 1, "rng": 3, "progress": False}
INPUTS = ["dose", "size", "site", "flag", "day"]
ONLY_NUMPY = """
import pickle, runpy, sys

class OnlyNumpy:
    def find_spec(self, name, path, target=None):
        top = name.partition(".")[0]
        if top not in (*sys.stdlib_module_names, "numpy") and not top.startswith("_sysconfig"):
            raise ImportError(name)

sys.meta_path.insert(0, OnlyNumpy())
found = {}
for name, (path, rows) in pickle.load(sys.stdin.buffer).items():
    module = runpy.run_path(path)
    found[name] = {one: module[one](rows) for one in ("predict", "predict_proba") if one in module}
pickle.dump(found, sys.stdout.buffer)
"""


def make_table(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "dose": rng.uniform(0.5, 10, rows),
            "size": rng.lognormal(0, 1, rows),
            "site": rng.choice(["north", "south", "west"], rows),
            "flag": rng.random(rows) < 0.4,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D"),
            "years": rng.uniform(0.5, 3, rows),
            "weight": rng.uniform(0.3, 3, rows),
        }
    )
    score = np.sin(table["dose"] / 2) + (table["site"] == "west") + 0.3 * np.log(table["size"])
    noisy = score + rng.normal(0, 0.7, rows)
    table = table.assign(
        number=noisy,
        piled=noisy.clip(0),
        skewed=np.exp(0.5 * table["dose"] + rng.normal(0, 0.1, rows)),
        two=np.where(noisy > 0.8, "yes", "no"),
        three=pd.qcut(noisy, 3, labels=["low", "mid", "high"]).astype(str),
        count=rng.poisson(table["years"] * np.exp(score)),
        time=np.ceil(10 * rng.exponential(np.exp(-score))),
        died=(rng.random(rows) < 0.8) * 1,
        ending=rng.choice(["censored", "relapse", "death"], rows, p=[0.2, 0.5, 0.3]),
    )
    table.loc[::9, "dose"] = np.nan
    table.loc[::10, "site"] = None
    return table


TABLE, NEW = make_table(120, 0), make_table(40, 1)
NEW.loc[1:6, "dose"] = [-30, 0, 0.2, 10.5, 14, 90]
NEW.loc[5:9, "size"] = [1e-3, 0, np.nan, 40, 500]
NEW.loc[8:13, "site"] = ["east", "east", " North", "WEST", "NA", ""]
NEW.loc[12:14, "day"] = pd.to_datetime([None, "1999-02-28", "2031-07-04"])
NEW["flag"] = NEW["flag"].astype(object).mask(NEW.index.isin([9, 15]), "maybe")

OUTCOMES = {
    "number": ("number", {}),
    "piled": ("piled", {}),
    "skewed": ("skewed", {}),
    "two": ("two", {}),
    "three": ("three", {}),
    "ordered": ("three", {"order": ["low", "mid", "high"]}),
    "counts": ("count", {"exposure": "years"}),
    "survival": ("time", {"event": "died", "horizon": 8}),
    "competing": ("time", {"event": "ending", "positive": "relapse", "horizon": 8}),
}
EVERY = [name for name in OUTCOMES if name != "piled"]
SPLINES = (
    "cr(dose, df=4) * flag + bs(size, df=5) + C(site, contr.treatment('west')) + cc(day, df=3)"
)
ARITHMETIC = "log(size) * site + poly(dose, 3) + I(dose > 4):scale(size) + I(-center(dose)**2 / 3)"
CASES = [
    *((Constant(), name, {}) for name in ("number", "two", "ordered", "counts", "competing")),
    *((one, "piled", {}) for one in (Linear(), Ridge(3), Polynomial(0), Spline(4))),
    *((one, "number", {"weights": "weight"}) for one in (Ridge(3), Polynomial(2), Spline(3))),
    (Polynomial(5), "number", {"inputs": ["dose"]}),
    (Polynomial(3, tame=False), "number", {"inputs": ["dose", "site"]}),
    *((one, name, {}) for one in (Logistic(1), Spline(2)) for name in ("two", "three")),
    (Cox(1), "survival", {"weights": "weight"}),
    (Cox(1), "competing", {}),
    (Poisson(1), "counts", {}),
    (Ordinal(1), "ordered", {}),
    (Linear(), "number", {"formula": SPLINES}),
    (Logistic(1), "two", {"formula": ARITHMETIC, "weights": "weight"}),
    (Cox(0), "survival", {"formula": "cr(dose, df=3, constraints='center') + site"}),
    (Poisson(0), "counts", {"formula": "bs(dose, df=3, degree=2, extrapolation='clip')"}),
    *((Network(2), name, {}) for name in EVERY if name != "skewed"),
    (Network(1), "number", {}),
    *((Auto("linear"), name, {}) for name in EVERY),
    *((Auto(k), n, {}) for k in ("additive", "trees") for n in ("skewed", "two", "three")),
    (Auto("additive"), "competing", {}),
    (Auto("trees"), "counts", {}),
    (Auto("linear"), "number", {"time": "day"}),
    (Candidates({"mean": Constant(), "line": Ridge(9)}), "skewed", {}),
]


def fitted(family, outcome, options=(), table=TABLE):
    target, options = OUTCOMES[outcome][0], OUTCOMES[outcome][1] | dict(options)
    sides = [options[role] for role in ("event", "exposure", "weights") if role in options]
    columns = [*options.pop("inputs", INPUTS), *sides, target]
    return nbboot.final_model(nbboot.select(family, table[columns], target, **FEW | options))


def exported(model, folder):
    return runpy.run_path(model.export(folder / "model.py"))


def assert_same(found, expected):
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-7)
    else:
        assert found.tolist() == expected.tolist()


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """Each case's model, its file, and what that predicts where only numpy can be imported."""
    folder, models = tmp_path_factory.mktemp("exported"), [fitted(*case) for case in CASES]
    cells = NEW.assign(day=NEW["day"].dt.strftime("%Y-%m-%d")).astype(object)
    rows = cells.where(cells.notna(), None).to_dict("records")
    jobs = {k: (str(one.export(folder / f"m{k}.py")), rows) for k, one in enumerate(models)}
    command = [sys.executable, "-I", "-c", ONLY_NUMPY]
    done = subprocess.run(command, input=pickle.dumps(jobs), capture_output=True)
    assert not done.returncode, done.stderr.decode()
    return [(models[k], jobs[k][0], found) for k, found in pickle.loads(done.stdout).items()]


@pytest.mark.filterwarnings("ignore:The formula's term")
@pytest.mark.parametrize("case", range(len(CASES)), ids=[f"{f}-{n}" for f, n, _ in CASES])
def test_it_predicts_as_the_model_with_numpy_alone(alone, case):
    model, _, found = alone[case]
    assert ("predict_proba" in found) == (CASES[case][1] in ("two", "three", "ordered"))
    for method, values in found.items():
        assert_same(values, getattr(model, method)(NEW))


def test_it_holds_no_row(alone):
    """Ends of ranges, medians and knots are single cells."""
    for _, path, _ in alone:
        nodes = ast.walk(ast.parse(Path(path).read_bytes()))
        numbers = {node.value for node in nodes if isinstance(node, ast.Constant)}
        assert TABLE[["dose", "size", "number", "skewed"]].isin(numbers).sum().max() <= 5


def test_it_takes_a_frame_a_row_or_nothing(alone):
    model, path, _ = alone[[type(family) for family, *_ in CASES].index(Logistic)]
    module = runpy.run_path(path)
    assert_same(module["predict_proba"](NEW), model.predict_proba(NEW))
    assert_same(module["predict"](NEW.iloc[3]), model.predict(NEW.iloc[[3]]))
    assert module["predict"]([]).shape == (0,) and module["predict_proba"]([]).shape == (0, 2)


@pytest.mark.parametrize(
    "change, problem",
    [
        ({"dose": "much"}, "'dose' holds 'much'. Give a plain number"),
        ({"dose": np.inf}, "'dose' holds inf"),
        ({"day": "02/11/2024"}, "Give a date"),
        ({"years": -1}, "exposure of 0 or more"),
        ({"years": None}, "under 'years'"),
    ],
)
def test_a_bad_cell_is_named(alone, change, problem):
    path = next(path for (_, path, _), case in zip(alone, CASES, strict=True) if "counts" in case)
    predict, row = runpy.run_path(path)["predict"], NEW.iloc[20].to_dict()
    with pytest.raises(ValueError, match=problem):
        predict([row | change])
    with pytest.raises(ValueError, match="no 'size'"):
        predict(NEW.drop(columns="size"))
    assert predict([row], exposure=6) == pytest.approx(3 * predict([row], exposure=[2]))


@pytest.mark.parametrize(
    "zone", [None, ZoneInfo("Europe/Madrid"), dt.timezone(dt.timedelta(hours=-5))]
)
@pytest.mark.parametrize("step", ["6h", "317min", "MS"])
def test_dates_keep_their_cycles_and_their_clock(tmp_path, zone, step):
    stamps = pd.date_range("2021-03-10", periods=120, freq=step, tz=zone)
    table = TABLE.assign(day=stamps, size=pd.to_timedelta(TABLE["size"], "D"))
    model = fitted(Ridge(1), "number", {"groups": False, "time": None}, table)
    assert model._sample.layout.inputs[-1].cycles
    predict = exported(model, tmp_path)["predict"]
    later = pd.date_range("2022-03-26 20:30", periods=120, freq="1h")  # the clocks go forward
    for days in (later, later.tz_localize("Asia/Tokyo"), stamps + pd.Timedelta(days=400)):
        assert_same(predict(table.assign(day=days)), model.predict(table.assign(day=days)))


@pytest.mark.parametrize("outcome", ["piled", "two", "three", "ordered", "counts", "survival"])
def test_a_recalibration_is_exported_too(alone, tmp_path, outcome):
    place = next(k for k, (f, name, _) in enumerate(CASES) if name == outcome and k > 4)
    first, other = alone[place][0], make_table(80, 4)
    model = first.recalibrate(other.assign(dose=other["dose"] / 2), OUTCOMES[outcome][0])
    method = list(alone[place][2])[-1]
    assert not np.allclose(getattr(model, method)(NEW), getattr(first, method)(NEW))
    assert_same(exported(model, tmp_path)[method](NEW), getattr(model, method)(NEW))


def test_labels_follow_the_threshold(tmp_path):
    table = TABLE[["dose", "size", "two"]]
    result = nbboot.validate(Logistic(1), table, "two", threshold=0.3, replicates=20, **FEW)
    model = nbboot.final_model(result)
    assert (np.abs(model.predict_proba(NEW)[:, 1] - 0.4) < 0.1).any()
    assert_same(exported(model, tmp_path)["predict"](NEW), model.predict(NEW))


@pytest.mark.parametrize("family", [Logistic(1), Auto("linear")])
def test_a_class_may_be_absent_and_an_input_far_from_zero(tmp_path, family):
    X = pd.DataFrame({"when": np.arange(120), "far": 1e11 + TABLE["size"]})
    y = TABLE["three"].mask(X["when"] > 110, "late")
    model = nbboot.final_model(nbboot.select(family, X, y, time="when", holdout=0.2, **FEW))
    assert_same(exported(model, tmp_path)["predict_proba"](X), model.predict_proba(X))


def test_an_exact_polynomial_is_not_tamed(tmp_path):
    x = np.linspace(-1, 2, 20)
    model = nbboot.final_model(nbboot.select(Polynomial(3), x, x**3 - 5 * x, **FEW))
    assert exported(model, tmp_path)["predict"]([10, -4]) == pytest.approx([950, -44])


def test_a_model_that_was_judged_by_its_labels_gives_those(tmp_path):
    class Labels(DecisionTreeClassifier):
        predict_proba = property()

    models = Candidates({"line": Logistic(1), "own": Labels(min_samples_leaf=60)})
    result = nbboot.select(models, TABLE[INPUTS], TABLE["three"], **FEW)
    model = nbboot.final_model(result, models)
    assert_same(exported(model, tmp_path)["predict_proba"](NEW), model.predict_proba(NEW))


def test_cells_are_read_as_the_validated_file_spelt_them(tmp_path):
    cells = TABLE[["dose", "size", "number"]].round(2).fillna(-999)
    cells.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    table = nbboot.read_table(tmp_path / "t.csv")
    model = nbboot.final_model(nbboot.select(Linear(), table, "number", **FEW))
    predict = exported(model, tmp_path)["predict"]
    new = pd.DataFrame({"dose": [-999, 2.5], "size": ["1,5", "2"]})
    assert_same(predict(new), model.predict(new))
    with pytest.raises(ValueError, match="plain number"):
        predict([{"dose": 1, "size": "1.500"}])
    assert parts.EMPTY == MISSING


PIECES = ['"', "'", '"""', "'''", "\\", "\n", "\r", "\0", "#", "{x}", "ñ", "\u2028", "\u202e", " "]
AWKWARD = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=6).map("".join)


@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(AWKWARD, st.sampled_from([Logistic(1), Auto("linear")]))
@example('"""\nraise SystemExit #' + "long words \\" * 12, Logistic(1))
@example("".join(PIECES), Auto("additive"))
def test_names_and_labels_stay_data(tmp_path_factory, text, family):
    def named(table):
        labels = {one: table[one].map(lambda c: f"{text}§{c}", "ignore") for one in ("site", "two")}
        return table.assign(**labels)[["dose", "site", "two"]].rename(
            columns=lambda c: f"§{c}{text}"
        )

    model = nbboot.final_model(nbboot.select(family, named(TABLE), f"§two{text}", **FEW))
    path = model.export(tmp_path_factory.mktemp("names") / "model.py")
    module, new = runpy.run_path(path), named(make_table(20, 2))
    assert_same(module["predict"](new), model.predict(new))
    assert_same(module["predict_proba"](new), model.predict_proba(new))
    # Without its strings, and with its docstrings and comments, it has no trace of them.
    source = path.read_text(encoding="utf-8")
    tree = ast.parse(source)
    strings = [n.value for n in ast.walk(tree) if isinstance(n, ast.Constant)]
    prose = [ast.dump(n) for n in ast.walk(tree) if isinstance(n, ast.Expr)]
    assert source.count("§") == repr(strings).count("§") and "§" not in repr(prose)


@pytest.mark.parametrize(
    "family",
    [nbboot.Neighbors(3), *map(Auto, ["kernel", "blend", "average"]), DecisionTreeRegressor()],
)
def test_a_model_without_a_formula_is_refused(tmp_path, family):
    result = nbboot.select(family, TABLE[["size"]], TABLE["number"], **FEW)
    with pytest.raises(InputError, match=r"no formula to export.*final_model"):
        nbboot.final_model(result, family).export(tmp_path / "model.py")
    assert not list(tmp_path.iterdir())


def test_only_an_unedited_export_is_replaced(alone, tmp_path):
    path = alone[0][0].export(tmp_path / "model.py")
    first = path.read_bytes()
    assert pickle.loads(pickle.dumps(alone[5][0])).export(path).read_bytes() != first
    for content in (first + b"\nmine = 1\n", b"import this\n", b"\xff\xfe"):
        path.write_bytes(content)
        with pytest.raises(InputError, match="did not write it, or it was edited"):
            alone[0][0].export(path)
        assert path.read_bytes() == content
    with pytest.raises(InputError, match=r"ends in \.py"):
        alone[0][0].export(tmp_path / "model.nc")


@pytest.mark.parametrize("name", ["numpy", "nbboot", "random"])
def test_an_export_hides_no_module_that_it_may_need(alone, tmp_path, name):
    with pytest.raises(InputError, match=f"would hide the module {name}"):
        alone[0][0].export(tmp_path / f"{name}.py")
