"""The rules that keep the code easy to add to. import-linter holds the layers."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from nbboot.analyses.options import POPULATIONS
from nbboot.charts import theme
from nbboot.populations.kinds import NAMES
from nbboot.present.statistic import DRAWING_SENTENCES
from nbboot.words import names
from tests.project import results_page
from tests.recorded.make import RUNS

SOURCE = Path(__file__).parents[2] / "nbboot"
MODULES = {
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
}
TREES = {name: ast.parse(path.read_text(encoding="utf-8")) for name, path in MODULES.items()}


def test_few_files_ask_whether_the_target_is_classes():
    asks = re.compile(
        r"has_classes|is_classifier|labels is (not )?None|(Classes|Numbers)\.task"
        r'|task"?\]? [=!]= (?!"auto")|[=!]= "(classification|regression)"'
    )
    found = [
        name
        for name, path in MODULES.items()
        if not name.startswith(("nbboot.outcomes", "nbboot.models"))
        and asks.search(path.read_text(encoding="utf-8"))
    ]
    assert len(found) <= 8, found


def test_every_population_can_be_named_spoken_of_and_drawn():
    assert POPULATIONS == NAMES
    assert set(names.POPULATIONS) == set(DRAWING_SENTENCES) == {"known", *NAMES}
    assert set(theme.POPULATION_LABELS) == set(theme.POPULATION_COLOURS) == {"known", *NAMES}


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in MODULES else node.module


def test_no_files_import_each_other_in_a_circle():
    graph = {name: set(imported(tree)) & set(MODULES) - {name} for name, tree in TREES.items()}
    del graph["nbboot"]  # it names the public objects for type checkers only
    assert list(TopologicalSorter(graph).static_order())


def test_the_manual_lists_what_the_topics_declare():
    assert results_page.PAGE.read_text(encoding="utf-8") == results_page.page()


@pytest.mark.parametrize("name", ["validate two classes", "compare", "simulate", "assess"])
def test_every_variable_has_a_long_name(name):
    variables = RUNS[name]().variables
    assert [key for key, variable in variables.items() if not variable.attrs.get("long_name")] == []
