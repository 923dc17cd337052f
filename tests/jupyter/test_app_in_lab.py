"""What the app and the magics need a real kernel and a real browser for, in one session."""

import re

import psutil
import pytest
from playwright.sync_api import expect

import nbboot
from nbboot.relay import CORES_VARIABLE
from tests.jupyter.examples import sine
from tests.jupyter.lab import Lab, eventually, serving
from tests.jupyter.test_app import workbook


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    with serving(folder) as server:
        lab = Lab(browser, folder / "root", *server)
        lab.open("app.ipynb")
        lab.run("%load_ext nbboot\nimport nbboot\nfrom tests.jupyter.examples import sine")
        yield lab
        assert lab.problems == []
        lab.context.close()


def test_running_the_cell_again_ends_its_run(lab):
    output = lab.run("old = nbboot.app(sine())\nold.control('Resamples').value = '30000'\nold")
    lab.choose("Family", "Network")
    lab.click("Run")
    expect(output).to_contain_text("Time left")
    lab.run("nbboot.app(sine())")
    lab.choose("Family", "Linear")
    lab.click("Run")
    expect(output).to_contain_text("To repeat this run")
    expect(lab.run("old.result is None, 'Stopped.' in old.task.message.value")).to_contain_text(
        "(True, True)"
    )


def test_stop_ends_the_workers_that_a_long_run_started(lab):
    def has_workers(count):
        found = (process.info for process in psutil.process_iter(["cwd", "cmdline"]))
        own = [str(one["cmdline"]) for one in found if one["cwd"] == str(lab.root)]
        assert sum("LokyProcess" in command for command in own) == count

    lab.run(f"import os\nos.environ[{CORES_VARIABLE!r}] = '2'")
    output = lab.run("app = nbboot.app(sine())\napp.control('Resamples').value = '30000'\napp")
    lab.choose("Family", "Network")
    lab.click("Run")
    eventually(lambda: has_workers(2))
    lab.click("Stop")
    expect(output).to_contain_text("Stopped.")
    eventually(lambda: has_workers(0))
    lab.choose("Family", "Linear")
    lab.click("Run")
    expect(output).to_contain_text("To repeat this run")


def test_a_workbook_from_a_late_path_to_saved_files(lab):
    output = lab.run("nbboot.app()")
    lab.type("Or a path", "book.xlsx")
    expect(output.get_by_role("alert")).to_contain_text("cannot be read")
    first = sine().assign(county=[1, 2, 3, 4] * 10, id=range(40))[["id", "county", "x", "y"]]
    (lab.root / "book.xlsx").write_bytes(workbook(First=first, Second=first[:7]))
    lab.click("Open")
    expect(output).to_contain_text("40 rows and 4 columns")
    lab.choose("Family", "Linear")
    options = output.get_by_text("More options")
    options.click()
    lab.choose("Score by", "county")
    lab.type("Sheet", "First")
    lab.type("Costs", "1,5")
    lab.click("Run")
    expect(output.get_by_role("alert")).to_contain_text("“Costs” only applies to two classes")
    lab.type("Costs", "")
    lab.click("Run")
    lab.click("Save result")
    expect(output).to_contain_text("Saved")
    saved = nbboot.load(lab.root / "book-result.nc")
    assert saved.sizes["point"] == 40 and saved.sizes["subgroup"] == 4
    expect(output.locator(".nbboot-line").first).to_contain_text(saved.nbboot.decision.reason)

    options.click()
    expect(lab.control("Costs")).to_have_count(0)
    output.get_by_text("Score a second table").click()
    lab.upload("Upload second", lab.root / "book.xlsx")
    expect(output).to_contain_text("Press Score")
    lab.click("Score")
    expect(output).to_contain_text("Predicted 40 rows")
    lab.type("Sheet", "Second")
    expect(output).not_to_contain_text("Save predictions")
    lab.click("Score")
    expect(output).to_contain_text("Predicted 7 rows")

    expect(options).to_contain_text("Sheet")
    sine(30).to_csv(lab.root / "next.csv", index=False)
    lab.upload("Upload", lab.root / "next.csv")
    expect(output).to_contain_text("next.csv: 30 rows")
    expect(options).to_have_text("More options")


def test_a_magic_gives_its_help_and_the_right_hint(lab):
    expect(lab.run("%validate --help")).to_contain_text("--holdout")
    output = lab.run("rows = sine()\n%validate rows y  # the target", fails=True)
    expect(output).to_have_text(re.compile(r"^\s*InputError: .* write --target y\.\s*$"))


def test_an_interrupted_magic_shows_one_line(lab):
    source = (
        "import signal\nrows = sine()\n"
        "def interrupted(values): signal.raise_signal(signal.SIGINT)\n"
        "%bootstrap rows --column y --statistic interrupted  # it's slow"
    )
    expect(lab.run(source, fails=True)).to_have_text("Stopped.")
