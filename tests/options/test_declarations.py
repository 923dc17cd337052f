"""One declaration gives an option to Python, the commands, the notebooks and the app."""

import inspect
import re
from dataclasses import dataclass

import numpy as np
import pytest

import nbboot
from nbboot.analyses import options
from nbboot.analyses.options import Control, column, declared, option
from nbboot.checks import arguments
from nbboot.data.prepare import prepare
from nbboot.jupyter.app import form
from nbboot.models.user.adapter import as_family
from nbboot.options.bootstrap import BootstrapRun
from nbboot.options.validation import ValidationRun
from nbboot.study.study import Plan
from tests.project import option_lists

OF_A_TABLE = [options.DataOptions]
SCORED = [*OF_A_TABLE, options.MetricOptions, options.RunOptions]


@pytest.mark.parametrize(
    ("analysis", "groups"),
    [
        (nbboot.validate, [*SCORED, options.ValidationOptions]),
        (nbboot.compare, SCORED),
        (nbboot.select, OF_A_TABLE),
        (nbboot.decompose, OF_A_TABLE),
        (nbboot.bootstrap, [options.StatisticOptions, options.RunOptions]),
    ],
)
def test_a_signature_has_the_declared_options_and_defaults(analysis, groups):
    defaults = {name: p.default for name, p in inspect.signature(analysis).parameters.items()}
    for name, about in declared(*groups).items():
        assert defaults[name] == (None if about.default == () else about.default), name


def test_the_notebooks_and_the_manual_list_what_is_declared():
    for name, text in option_lists.files().items():
        found = (option_lists.ROOT / name).read_text(encoding="utf-8")
        assert found == text, "Run: python -m tests.project.option_lists"


@pytest.mark.parametrize("kind", [ValidationRun, BootstrapRun])
@pytest.mark.parametrize("name", ["decimal", "date_order", "population"])
def test_a_flag_shows_its_choices_as_they_are_typed(kind, name):
    with pytest.raises(nbboot.InputError) as refusal:
        kind.from_mapping({name: "?"})
    choices = set(re.findall(r"'([^']+)'", str(refusal.value))) - {"?"}
    about = kind.options()[name]
    assert choices and choices <= {*about.metavar.split("|"), *re.findall(r"\w+", about.summary)}


def test_a_new_declaration_gives_a_flag_a_parameter_and_a_control(monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Wider(ValidationRun):
        ward: str | None = column("The ward. Only Python says this.")
        days: int = option(arguments.count, "N", "How long.", 7, control=Control("Days", hint="7"))

    run = Wider.from_args(["t.csv", "--ward", "w", "--days", "30"])
    assert run.command() == "nbboot report t.csv --ward w --days 30"
    assert run.parameters()["days"] == 30
    assert "The ward." in Wider.usage("report") and "Python says" not in Wider.usage("report")
    monkeypatch.setattr(form, "ValidationRun", Wider)
    questions = form.Form()
    box = questions.controls["days"]
    box.value = "12"
    assert (box.description, box.tooltip) == ("Days", "How long.") and box in questions.more
    assert questions.run("t.csv").days == 12


@pytest.mark.parametrize(
    ("model", "rows", "folds", "words"),
    [
        (nbboot.Linear(), 5_000, 10, "By default it is 10"),
        (nbboot.Linear(), 5_001, 5, "5 past 5,000 rows"),
        (nbboot.Auto(), 500, 10, "By default it is 10"),
        (nbboot.Auto(), 501, 8, "`Auto()` gets 8 past 500 rows"),
        (nbboot.Auto(), 2_001, 5, "5 past 2,000"),
    ],
)
def test_help_gives_the_folds_that_are_made(model, rows, folds, words):
    x, y = np.random.default_rng(0).normal(size=(2, rows))
    assert Plan.choose([as_family(model).bind(prepare(x, y))]).folds == folds
    assert words in " ".join(nbboot.validate.__doc__.split())
