"""What each column is taken for."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import nbboot
from nbboot.data.prepare import Columns, prepare
from nbboot.errors import InputError
from nbboot.options.bootstrap import BootstrapRun
from nbboot.options.validation import ValidationRun
from nbboot.present import findings
from nbboot.present.result import Result
from nbboot.present.run import TOPIC
from nbboot.results.schema import facts_of, settings_of
from nbboot.tables.strings import read_text

ROWS = np.arange(1, 41)
RNG = np.random.default_rng(0)
COUNTS = {
    "from 1": ROWS,
    "from 1001": ROWS + 1000,
    "with skips": np.cumsum(RNG.integers(1, 30, 40)),
    "backwards": ROWS[::-1],
    "shuffled": RNG.permutation(ROWS),
    "with a gap and a slip": np.r_[1, 1, np.nan, ROWS[3:]],
    "as text": [f"P{row:03}" for row in ROWS],
}
SAYS_SO = [
    *["", " ", "Unnamed: 0", "column 3", "...1", "rownames", "level_0", "#", "N°", "S.No", "Nr"],
    *["id", "ID", "no.", "case", "index", "row", "Obs", "Case #", "Sample ID", "PassengerId"],
    *["row_number", "Patient no", "lfd. Nr.", "subjid", "record", "id_visit", "Sl. No."],
    *["S/N", "Case Nbr", "index_col"],
]
MEASURES = ["year", "dose", "No. of children", "x", "price index", "week no", "acid", "cases", 0]


def inputs(name, values, **options):
    """The inputs, and the guess about each column that has one."""
    table = pd.DataFrame({name: values, "kept": 0.5})
    columns = Columns.read(table, RNG.normal(size=len(table)), groups=False, **options)
    return list(columns.inputs()), {n: role.why for n, role in columns.roles.items() if role.why}


@pytest.mark.parametrize("name", SAYS_SO)
def test_a_count_of_the_rows_is_left_out(name):
    for values in COUNTS.values():
        kept, guesses = inputs(name, values)
        assert kept == ["kept"]
        assert guesses[name] in ("row_numbers", "row_names")


@pytest.mark.parametrize(
    "name", ["Flower no.", "Car #", "Ticket number", "image_index", "Roll Nbr"]
)
def test_any_numbered_thing_is_left_out_if_it_counts_one_by_one(name):
    for how in ("from 1", "from 1001", "backwards", "shuffled"):
        assert inputs(name, COUNTS[how])[0] == ["kept"]
    assert inputs(name, COUNTS["with skips"])[0] == [name, "kept"]


@pytest.mark.parametrize("name", MEASURES)
def test_a_measurement_that_counts_up_stays(name):
    assert inputs(name, ROWS) == ([name, "kept"], {})


@pytest.mark.parametrize(
    ("name", "values"),
    [("index", ROWS / 7), ("case", ROWS % 2), ("row", ROWS % 8), ("obs", RNG.permutation(ROWS**2))],
)
def test_such_a_name_is_not_enough(name, values):
    assert inputs(name, values)[0] == [name, "kept"]


def test_sparse_text_is_left_out_only_where_its_gaps_would_cost_rows():
    remarks = ["checked"] * 6 + [None] * 34
    assert inputs("remark", remarks, missing="drop")[0] == ["kept"]
    assert inputs("remark", remarks, missing="keep")[0] == ["remark", "kept"]


def test_the_case_number_does_not_give_sorted_iris_away(tmp_path):
    iris = load_iris()
    table = {"Case #": range(1, 151), "Sepal.Width": iris.data[:, 1]}
    table["Species"] = iris.target_names[iris.target]
    pd.DataFrame(table).to_csv(tmp_path / "iris.csv", index=False)
    options = {"table": tmp_path / "iris.csv", "target": "Species", "model": "logistic"}
    run = ValidationRun(**options, complexity="0.01", replicates=10)
    ds = run.call(run.read(), progress=False)
    assert float(ds.performance.sel(metric="error_rate")) == pytest.approx(0.45, abs=0.05)
    assert said(ds)["guessed.row_numbers"] == {"columns": ["Case #"]}
    asked = ValidationRun(**options, inputs="Case #,Sepal.Width")
    assert "inputs=['Case #', 'Sepal.Width']" in asked.python(asked.read())


def said(ds):
    return {one.code: one.numbers for part in findings.verdict_findings(ds) for one in part}


def select(model, table, **options):
    return nbboot.select(model, table, "y", folds=4, repeats=1, rng=0, **options)


def used(ds):
    return [item["name"] for item in facts_of(ds)["inputs"]]


@pytest.fixture
def table():
    x, noise = np.random.default_rng(0).normal(size=(2, 40))
    return pd.DataFrame({"id": ROWS, "x": x, "z": noise[::-1], "y": 3 * x + 0.1 * noise})


@pytest.mark.parametrize(
    "name", ["zip", "ZipCode", "post code", "county", "product_code", "Código postal", "cod_prov"]
)
def test_a_code_is_a_category(name):
    codes = np.resize([7035, 10001, 94110, 60601], 40)
    table = pd.DataFrame({name: codes, "y": np.resize([5.0, 0, 9, 1], 40) + ROWS / 400})
    table.loc[4, name] = np.nan
    ds = select(nbboot.Linear(), table)
    assert facts_of(ds)["inputs"][0]["categories"] == ["7035", "10001", "60601", "94110"]
    assert said(ds)["guessed.code_name"] == {"columns": [name]}
    new = pd.DataFrame({name: ["07035", 94110]})
    assert nbboot.final_model(ds).predict(new) == pytest.approx([5, 9], abs=0.1)


@pytest.mark.parametrize("name", ["lines of code", "code size", "county income", "cp", "zip speed"])
def test_a_measurement_of_a_coded_thing_stays_a_number(name):
    assert inputs(name, ROWS % 7) == ([name, "kept"], {})


def test_codes_that_seldom_repeat_are_left_out_and_leading_zeros_are_named():
    assert inputs("zip", 7000 + 13 * ROWS) == (["kept"], {"zip": "many_codes"})
    assert inputs("zip", np.arange(2000) % 600)[0] == ["kept"]
    assert inputs("area", ["07", "12"] * 20)[1] == {"area": "leading_zeros"}


def test_iso_text_is_a_date_as_it_is_in_a_file():
    days = pd.date_range("2024-01-01", periods=40)
    sample = prepare(pd.DataFrame({"day": days.strftime("%Y-%m-%d")}), ROWS / 2, guess=True)
    assert np.array_equal(sample.x[:, 0], (days - pd.Timestamp(0)).days)


DAYS = pd.date_range("2024-01-01", periods=40, freq="3D")


@pytest.mark.parametrize(
    ("cells", "why", "later"),
    [
        (DAYS.strftime("%d/%m/%Y"), "text_dates", "04/01/2024"),
        (DAYS.strftime("%B %d, %Y"), "text_dates", "January 4, 2024"),
        ([f"{row / 4}" for row in ROWS[:-1]] + ["."], "text_numbers", "0.5"),
        ([f"{row} km" for row in ROWS], "text_numbers", "2 km"),
        ([f"2:{row:02}:00" for row in ROWS], "text_numbers", "2:02:00"),
    ],
)
def test_text_that_spells_dates_or_numbers_is_read_as_in_a_file(cells, why, later):
    table = pd.DataFrame({"when": cells, "y": np.r_[ROWS[:-1], np.nan] + 0.01 * np.cos(ROWS)})
    before = table.copy()
    ds = select(nbboot.Linear(), table)
    assert said(ds)[f"guessed.{why}"] == {"columns": ["when"]} and table.equals(before)
    new = pd.DataFrame({"when": [later]})
    assert nbboot.final_model(ds).predict(new) == pytest.approx([2], abs=0.1)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("ticket", [str(1000 + 7 * row) for row in ROWS]),
        ("sources", [f"{row},{row + 12}" for row in ROWS]),
        ("icd code", [f"{row}.1" for row in ROWS]),
        ("either order", [f"{1 + row % 12}/{1 + row // 12}/2024" for row in ROWS]),
    ],
)
def test_text_in_doubt_is_not_read(name, cells):
    assert inputs(name, cells, read_text=read_text)[1] == {name: "row_names"}


@pytest.mark.parametrize("name", ["COD", "COD in", "COD (mg/L)", "influent COD", "Cp"])
def test_a_chemist_s_measurement_is_no_code(name):
    assert inputs(name, 1000 + 37 * ROWS) == ([name, "kept"], {})


def test_a_listed_code_that_seldom_repeats_is_a_number():
    assert inputs("district", 500 + 13 * ROWS, inputs="district") == (
        ["district"],
        {"kept": "given"},
    )


@pytest.mark.parametrize("name", ["sample weight", "Postwt", "dwt", "case_weight"])
def test_what_was_put_on_the_scales_is_no_survey_weight(name):
    assert inputs(name, np.linspace(50, 100, 40)) == ([name, "kept"], {})


def test_exclude_and_categories_are_the_same_in_python_and_in_a_command(table, tmp_path):
    table = table.assign(soil=ROWS % 3, blank=None, typo=[*range(39), "oops"])
    table.to_csv(tmp_path / "t.csv", index=False)
    flags = "--target y --model linear --replicates 5 --exclude z --exclude typo,blank"
    run = ValidationRun.from_args([str(tmp_path / "t.csv"), *flags.split(), "--categories", "soil"])
    typed = run.call(run.read(), progress=False)
    called = select(nbboot.Linear(), table, exclude=["z", "typo", "blank"], categories="soil")
    assert facts_of(typed)["inputs"] == facts_of(called)["inputs"]
    assert [item["categories"] for item in facts_of(called)["inputs"]] == [None, ["0", "1", "2"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": "zz"}, "exclude='zz' is not a column"),
        ({"exclude": "y"}, "which is also y"),
        ({"exclude": "x", "inputs": ["x", "z"]}, "also in exclude"),
        ({"categories": "y"}, "task='classification'"),
        ({"exclude": ["x", "z"]}, "To use 'id', name it in inputs"),
    ],
)
def test_options_that_contradict_the_table_are_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        prepare(table, "y", guess=True, **options)


def test_two_columns_of_one_name_matter_only_in_use(table):
    table = pd.concat([table, table.z], axis=1)
    for options in ({"inputs": "x"}, {"exclude": "Z"}):
        assert used(select(nbboot.Linear(), table, **options)) == ["x"]
    run = ValidationRun(target="y", exclude="z", by="id", model="linear", replicates=5)
    assert used(run.call(table, progress=False)) == ["x"]
    with pytest.raises(InputError, match="two columns named 'z'"):
        prepare(table, "y")


class Second(FunctionTransformer):
    def transform(self, X):
        return np.asarray(X)[:, 1:2]


def doubled(rows):
    return 2 * rows


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        (StandardScaler(), ["x", "z"]),
        (make_column_transformer((StandardScaler(), ["x"])), ["x", "z"]),
        (make_column_transformer(("drop", "id"), remainder="passthrough"), ["id", "x", "z"]),
        (make_column_transformer((StandardScaler(), [1])), ["id", "x", "z"]),
        (make_column_transformer((StandardScaler(), slice(1, 2))), ["id", "x", "z"]),
        (FunctionTransformer(doubled), ["x", "z"]),
        (FunctionTransformer(lambda rows: rows.drop(columns="id")), ["id", "x", "z"]),
        (Second(), ["id", "x", "z"]),
        (FunctionTransformer(lambda rows: rows.iloc[:, [1]]), ["id", "x", "z"]),
    ],
)
def test_a_pipeline_gets_the_columns_that_it_picks(table, first, expected):
    ds = select(make_pipeline(first, LinearRegression()), table)
    assert used(ds) == expected
    assert float(ds.score.sel(criterion="cv").min()) < 0.05


@pytest.mark.parametrize("labels", [object, [object, "category"]])
def test_a_pipeline_that_picks_by_type_loses_no_code(labels):
    table = pd.DataFrame(
        {"region": ROWS % 4, "x": np.cos(ROWS), "y": 3.0 * (ROWS % 4) + ROWS / 400}
    )
    steps = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        (OneHotEncoder(), make_column_selector(dtype_include=labels)),
    )
    ds = select(make_pipeline(steps, LinearRegression()), table)
    assert float(ds.score.sel(criterion="cv").min()) < 0.05


def test_an_array_keeps_every_column(table):
    rows = table.assign(y=[f"P{row}" for row in ROWS]).to_numpy()
    assert len(prepare(rows, table.y, guess=True).layout.names) == 4


@pytest.mark.parametrize(
    "name", ["survey_weight", "SampleWeight", "pweight", "WTMEC2YR", "peso muestral", "ponderador"]
)
def test_a_survey_weight_is_left_out(name):
    assert inputs(name, RNG.uniform(50, 900, 40)) == (["kept"], {name: "survey_weight"})
    assert inputs(name, RNG.uniform(50, 900, 40), inputs=name)[0] == [name]


@pytest.mark.parametrize("name", ["weight", "wt", "peso", "final weight"])
def test_a_plain_weight_is_a_body_s_unless_the_table_shows_otherwise(name):
    uneven, body = np.geomspace(0.5, 6, 40), np.linspace(50, 100, 40)

    def why(values, **others):
        return Columns.read(pd.DataFrame({name: values, **others}), ROWS).roles[name].why

    assert why(uneven) == why(body) == why(body, stratum=ROWS % 3) == ""
    assert why(np.linspace(0.98, 1.02, 40)) == why(uneven, stratum=ROWS % 3, length=body) == ""
    assert why(uneven / uneven.mean()) == why(uneven, stratum=ROWS % 3) == "survey_weight"


SPANS = np.random.default_rng(1).exponential(30, 40).round() + 1


@pytest.mark.parametrize(
    ("time", "flag", "endings"),
    [
        ("months", "censored", [0, 1]),
        ("time", "status", [1, 2]),
        ("time", "status", [0, 1, 2]),
        ("time", "DEATH_EVENT", [0, 1]),
        ("futime", "fustat", [0, 1]),
        ("survtime", "survived", ["alive", "dead"]),
        ("dtime", "death", [0, 1]),
        ("ttr", "relapse", [0, 1]),
        ("Surv_months", "Status", ["Alive", "Dead"]),
        ("rfstime", "status", [0, 1]),
        ("OS_months", "OS_status", ["living", "deceased"]),
        ("días de seguimiento", "estado", ["vivo", "muerto"]),
        ("meses", "censurado", ["sí", "no"]),
    ],
)
def test_a_follow_up_stops_the_run(time, flag, endings):
    table = pd.DataFrame({"age": ROWS / 2, time: SPANS, flag: np.resize(endings, 40)})
    for target, other in ((time, flag), (flag, time)):
        with pytest.raises(InputError, match=r"--event.*--inputs"):
            prepare(table, target, guess=True)
        for options in ({"inputs": "age"}, {"exclude": other}):
            assert prepare(table, target, guess=True, **options).layout.names == ["age"]
    with pytest.raises(InputError, match=r"leave --time out.*--event"):
        prepare(table, flag, time=time, guess=True)
    assert prepare(table, "age", guess=True).layout.names == [time, flag]


@pytest.mark.parametrize(
    ("time", "times", "flag", "endings"),
    [
        ("time", SPANS, "status", ["married", "single"]),
        ("duration", SPANS, "status", ["passed", "failed"]),
        ("time", SPANS, "status", [200, 404]),
        ("time", SPANS, "marital status", [0, 1]),
        ("T1", SPANS, "failure", [0, 1]),
        ("tenure", SPANS, "churn", [0, 1]),
        ("years of school", SPANS, "death", [0, 1]),
        ("time", ROWS, "status", [0, 1]),
        ("time", ROWS % 10, "status", [0, 1]),
        ("time", 200 + SPANS, "status", [0, 1]),
        ("time", np.sqrt(ROWS / 40) ** 3 * 23.5, "status", [0, 1]),
    ],
)
def test_another_time_and_status_pass(time, times, flag, endings):
    table = pd.DataFrame({time: times, flag: np.resize(endings, 40)})
    assert prepare(table, flag, guess=True).layout.names == [time]
    assert prepare(table, time, guess=True).layout.names == [flag]


@pytest.mark.parametrize(
    "pair",
    [
        "control/case",
        "alive/dead",
        "no/Yes",
        "normal/abnormal",
        "healthy/diabetic",
        "survived/died",
        "low/high",
        "-/+",
        "HIV-/HIV+",
        "non-smoker/Smoker",
        "vivo/muerto",
        "sano/enfermo",
        "control/caso",
        "benign/Malignant",
        "a/b",
        "0/1",
    ],
)
def test_the_positive_class_names_the_event(pair):
    other, event = pair.split("/")
    for labels in ([other, event], [event, other]):
        assert prepare(ROWS, labels * 20).labels == (other, event)
    assert prepare(ROWS, [other, event] * 20, positive=other).labels == (event, other)


def test_the_positive_class_is_the_later_of_an_order():
    sizes = pd.Series(["small", "large"] * 20, dtype=pd.CategoricalDtype(["small", "large"], True))
    assert prepare(ROWS, sizes).labels == ("small", "large")
    assert prepare(ROWS, sizes.cat.as_unordered()).labels == ("large", "small")


def test_the_rows_of_a_subject_stay_together_unless_told_otherwise(table):
    table = table.drop(columns="id").assign(patient=[f"P{row // 4}" for row in range(40)])
    found, named = select(nbboot.Linear(), table), select(nbboot.Linear(), table, groups="patient")
    assert found.score.equals(named.score) and used(found) == ["x", "z"]
    assert settings_of(found)["subjects"] == {"column": "patient", "how": "column"}
    assert said(found)["subjects.column"] == {"column": "patient", "groups": 10}
    assert "row_group" in select(nbboot.Linear(), table, inputs="x")
    apart = select(nbboot.Linear(), table, groups=False)
    assert settings_of(apart)["groups"] is None and used(apart) == ["x", "z", "patient"]
    for run in (
        ValidationRun.from_args(["--target", "y", "--no-groups"]),
        ValidationRun.from_mapping({"target": "y", "groups": False}),
    ):
        assert "groups=False" in run.python(table) and "--no-groups" in run.command()


@pytest.mark.parametrize("kind", [ValidationRun, BootstrapRun])
def test_no_repeated_flag_drops_a_value(kind):
    for flag in kind.flags()[1:]:
        words = [flag.opts[-1], "a=1", flag.opts[-1], "b=2"]
        if kind.options()[flag.name].default == () or flag.name == "target":
            assert getattr(kind.from_args(words), flag.name) == ("a=1", "b=2")
        elif not flag.is_flag:
            with pytest.raises(InputError, match="takes one value, and was given 2: 'a=1', 'b=2'"):
                kind.from_args(words)


def test_respondents_with_distinct_ids_and_coarse_answers_are_no_copies():
    answers = np.random.default_rng(0).integers(1, 5, size=(400, 4))
    table = pd.DataFrame(answers, columns=list("abcy")).assign(respondent_id=range(400))
    ds = select(nbboot.Linear(), table)
    assert used(ds) == list("abc") and "row_group" not in ds
    assert "duplicate_rows" not in {caution.code for caution in findings.cautions(ds)}


def test_the_page_of_a_wide_table_has_the_guesses_first(table):
    wide = pd.DataFrame(RNG.normal(size=(40, 12))).add_prefix("v").join(table)
    [shown, *_] = TOPIC.section(Result(select(nbboot.Linear(), wide, exclude="v0")))
    assert [row[0] for row in shown.rows] == ["id", "y"]
    assert re.findall(r"\d+", shown.notes[0]) == ["13", "1"]
