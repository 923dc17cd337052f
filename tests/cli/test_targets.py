"""Several targets, and the options that describe one, through the commands, magics and app."""

import json
import shlex

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from click.testing import CliRunner

import nbboot
from nbboot import InputError, cli
from nbboot.jupyter import card, magics
from nbboot.options.comparison import ComparisonRun
from nbboot.options.validation import ValidationRun
from nbboot.results.schema import facts_of, holders, settings_of
from tests.analyses.test_targets import trial


@pytest.fixture
def table(tmp_path, monkeypatch):
    rng, table = np.random.default_rng(1), trial(60)
    table = table.assign(
        months=rng.exponential(20, 60).round(1),
        ending=rng.choice(3, 60),
        claims=rng.poisson(2, 60),
        years=rng.uniform(0.5, 3, 60),
        w=rng.uniform(1, 3, 60),
        said=rng.choice(["no", "yes, partly", "yes"], 60),
        stars=rng.choice([0.5, 1, 5], 60),
        points=rng.choice([2, 10, 1], 60),
    )
    monkeypatch.chdir(tmp_path)
    table.to_csv("t.csv", sep=";", decimal=",", index=False)
    return table


def planned(line, kind=ValidationRun):
    run = kind.from_args(shlex.split(line))
    run.check()
    run.check_table(frame := run.read())
    again = kind.from_args(shlex.split(run.command())[2:])
    assert again.python(again.read()) == run.python(frame)
    return run.python(frame)


@pytest.mark.parametrize(
    ("flags", "written"),
    [
        ("--target a --target b --model ridge", "nbboot.Ridge(), table, ['a', 'b']"),
        ("--target A,b", "nbboot.Auto(), table, ['a', 'b']"),
        (
            "--target a --target grade --model forest",
            "'grade': nbboot.models.forest.ForestClassifier()}",
        ),
        ("--target months --event ending --positive 2 --horizon 12 --model cox", "horizon=12.0"),
        ("--target claims --exposure years --weights w --model poisson", "exposure='years'"),
        ("--target claims --model poisson", "nbboot.Poisson()"),
        ("--target claims --task counts", "task='counts'"),
        ("--target points --model ordinal", "nbboot.Ordinal()"),
        ("--target points --order 10,2,1", "order=['10', '2', '1']"),
        ("--target said --order 'no, yes, partly,yes'", "order=['no', 'yes, partly', 'yes']"),
        ("--target said --order no --order 'yes, partly' --order yes", "'yes, partly', 'yes']"),
        ("--target stars --order 0,5,1,5", "order=['0.5', '1', '5']"),
        ("--target a,points,grade --order 1,2,10 --positive fail", "['a', 'points', 'grade']"),
    ],
)
def test_flags_become_the_call_and_the_command_repeats_it(table, flags, written):
    assert written in planned(f"t.csv --inputs u,v {flags}")


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ("--target a,bb", "'a,bb' is not a column"),
        ("--target a,b --groups b", "groups='b' is also the target"),
        ("--target a,months --event ending", "several targets cannot share it"),
        ("--target a,b --good-enough 1", "several targets cannot share it"),
        ("--target a,grade --model ridge", "'grade' holds classes"),
        ("--target months --model cox", "--event"),
        ("--target months --event ending --positive 1 --model ridge", "Ridge"),
        ("--target said --model ordinal", "--order"),
    ],
)
def test_what_does_not_fit_is_refused_before_the_run(table, flags, problem):
    with pytest.raises(InputError, match=problem):
        planned(f"t.csv --inputs u,v {flags}")


def test_value_labels_give_the_event_and_the_order(table):
    labels = {"ending": {0: "Remission", 1: "Progression"}, "points": {1: "z", 2: "m", 10: "a"}}
    saved = table[["u", "months", "points"]].assign(ending=table.ending % 2)
    pyreadstat.write_sav(saved, "t.sav", variable_value_labels=labels)
    read = nbboot.read_table("t.sav")
    ds = nbboot.select(nbboot.Cox(1), read, "months", event="ending", repeats=1)
    assert ds.y.sel(column="status").values.tolist() == saved.ending.tolist()
    ds = nbboot.select(nbboot.Ordinal(1), read[["u", "points"]], "points", repeats=1)
    assert facts_of(ds)["labels"] == list("zma")


def test_a_comparison_takes_several_targets_and_the_new_options(table):
    both = "t.csv --inputs u,v --model constant --model"
    line = planned(f"{both} forest --target a,grade", ComparisonRun)
    assert "'forest': {'a': " in line and "task" not in line
    assert "'counts'" in planned(f"{both} poisson --target claims --weights w", ComparisonRun)


def invoke(line):
    done = CliRunner().invoke(cli.commands, shlex.split(line), catch_exceptions=False)
    return done.stdout


@pytest.mark.slow
def test_one_file_predicts_and_tests_every_target(table):
    models = {"a": nbboot.Linear(), "grade": nbboot.Logistic(1)}
    tree = nbboot.select(models, table, list(models), inputs=["u", "v"], rng=0, repeats=1)
    tree.nbboot.save("r.nc")
    invoke("predict r.nc t.csv -o p.csv")
    written, expected = pd.read_csv("p.csv"), nbboot.final_model(tree).predict_interval(table)
    assert np.allclose(written[["a", "a_upper"]].T, [table.a, expected["a", "upper"]])
    assert written.grade_prediction.tolist() == expected["grade", "prediction"].tolist()
    printed = json.loads(invoke("evaluate r.nc t.csv --json --static --costs 1,3"))
    assert list(printed["targets"]) == ["a", "grade"]


@pytest.mark.slow
def test_a_batch_runs_the_notebook_on_several_targets(table, tmp_path):
    run = 'name="n"\ntable="t.csv"\ntarget=["a","b"]\ninputs="u"\nmodel="linear"\nstatic=true'
    (tmp_path / "runs.toml").write_text(f"[[run]]\n{run}\nreplicates=10")
    invoke("batch runs.toml -o out")
    tree = nbboot.load("out/n.nc")
    assert "--target a,b" in facts_of(tree["b"])["source"]["command"]
    for page in ("index", "n"):
        text = (tmp_path / "out" / f"{page}.html").read_text(encoding="utf-8")
        assert all(one.title in text for one in tree.nbboot.decision.values())


def test_a_magic_returns_the_tree_and_its_card_names_each_target(table):
    line = "table --target a --target b --inputs u --model linear --replicates 10"
    tree = magics.Analyses(None).validate(line, {"table": table})
    assert all(
        one.reason in card.card(tree).replace("&#39;", "'") for one in tree.nbboot.decision.values()
    )
    assert tree.nbboot.explore().children[0].titles == ("a", "b")


def test_the_app_takes_more_targets_and_shows_every_role(table):
    app = nbboot.app(table[["u", "w", "b", "a"]])
    answers = {"More targets": ("b",), "Weights": "w", "Family": "linear", "Resamples": "10"}
    for label, value in answers.items():
        app.control(label).value = value
    shown = [row.value for row in app.roles.buttons.values()]
    assert shown == ["input", "weights", "target", "target"]
    app.task.start.click()
    assert [settings_of(one)["weights"] for one in holders(app.result)] == ["w", "w"]
    app.roles.buttons["b"].value = "input"
    assert app.form.run("t").target == "a"


def test_the_commands_give_an_exposure_to_the_targets_that_are_counts(table):
    models = {"a": nbboot.Linear(), "claims": nbboot.Poisson(0)}
    tree = nbboot.select(models, table, list(models), inputs=["u"], exposure="years", repeats=1)
    tree.nbboot.save("t.nc")
    table.rename(columns={"years": "held"}).to_csv("new.csv", index=False)
    done = CliRunner().invoke(cli.commands, ["predict", "t.nc", "new.csv", "--exposure", "held"])
    assert done.exit_code == 0, done.output
    expected = nbboot.final_model(tree).predict(table)
    np.testing.assert_allclose(
        pd.read_csv("new-predictions.csv").claims_prediction, expected.claims
    )
