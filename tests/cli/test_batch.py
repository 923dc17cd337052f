import shutil
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from bs4 import BeautifulSoup

import nbboot
from nbboot.options.bootstrap import BootstrapRun
from nbboot.report.batch.file import read_jobs
from nbboot.report.batch.ledger import Ledger

HOSTILE = "../<script>alert(1)</script> {{ 7*7 }} #é?"
RUNS = f"""
[defaults]
table = "data/t.csv"
target = "y"
replicates = 40
static = true
email = ["ana@example.org", "Bo Li <bo@example.org>"]

[[run]]
name = "fit"
grid.model = ["linear", "mine:quadratic"]

[[run]]
name = "{HOSTILE}"
column = "y"

[[run]]
name = "lost"
table = "/no/such/folder/lost.csv"
"""
GOOD = '[defaults]\ntable = "t.csv"\ntarget = "y"\n[[run]]\nname = "good"\n'


def index_of(folder):
    page = BeautifulSoup((folder / "index.html").read_text(encoding="utf-8"), "html.parser")
    return {item.h2.text: item for item in page.select(".runs li")}


@pytest.fixture(scope="module")
def batch(new_shell, parabola, postbox):
    """A batch in another folder, run once while one recipient is refused and once more."""
    shell = new_shell()
    shell.env |= postbox.env
    study = shell.folder / "study"
    (study / "data").mkdir(parents=True)
    parabola.to_csv(study / "data" / "t.csv", index=False)
    (study / "mine.py").write_text("import nbboot\nquadratic = nbboot.Polynomial(2)\n")
    (study / "runs.toml").write_text(RUNS, encoding="utf-8")
    out = shell.folder / "out"

    def run():
        postbox.received.clear()
        done = shell("batch", "study/runs.toml", "-o", "out", "--n-jobs", 2)
        times = {file.name: file.stat().st_mtime_ns for file in out.glob("*.nc")}
        mailed = [mail.to for mail in postbox.received]
        return SimpleNamespace(done=done, times=times, mailed=mailed, index=index_of(out))

    postbox.refused = {"bo@example.org"}
    first = run()
    assert first.done.out.startswith("3 of 4 reports are ready"), first.done.err
    postbox.refused = set()
    (study / "data" / "t.csv").chmod(0o600)
    return SimpleNamespace(shell=shell, study=study, out=out, run=run, first=first, second=run())


def test_a_failed_run_shows_in_the_index_and_stops_no_other(batch):
    index = batch.second.index
    assert batch.second.done.code == 1
    assert list(index) == ["fit (model = linear)", "fit (model = mine:quadratic)", HOSTILE, "lost"]
    assert "Failed" in index["lost"].text
    assert "'lost.csv' cannot be read" in index["lost"].text
    assert index["lost"].a is None
    assert not batch.shell.survivors()


def test_each_link_leads_to_its_own_report(batch):
    pages = [batch.out / unquote(item.a["href"]) for item in batch.second.index.values() if item.a]
    assert [page.resolve().parent for page in pages if page.is_file()] == [batch.out.resolve()] * 3
    line, curve, mean = (nbboot.load(page.with_suffix(".nc")) for page in pages)
    assert curve["performance"].sel(metric="rmse") < 0.7 < line["performance"].sel(metric="rmse")
    assert mean.attrs["kind"] == "bootstrap"


def test_unchanged_results_close_when_their_table_does(batch):
    private = [*batch.out.glob("*.nc"), *batch.out.glob("*.ipynb")]
    assert [file.stat().st_mode & 0o777 for file in private] == [0o600] * 6


def test_the_index_names_no_folder_and_no_address(batch):
    for text in (str(batch.first.index), (batch.out / ".nbboot-batch.json").read_text()):
        for private in ("example.org", "/no/such", str(batch.study)):
            assert private not in text


def test_a_second_run_refits_nothing_and_mails_only_who_was_missed(batch):
    assert batch.first.mailed == [["ana@example.org"]] * 3
    assert "did not reach" in batch.first.index[HOSTILE].text
    assert batch.second.times == batch.first.times
    assert batch.second.mailed == [["bo@example.org"]] * 3
    assert "did not reach" not in batch.second.index[HOSTILE].text
    assert batch.run().mailed == []


@pytest.mark.parametrize(
    ("file", "change", "current"),
    [
        ("study/runs.toml", ("static", "n_jobs = 2\nstatic"), [True, True, True]),
        ("study/runs.toml", ('column = "y"', 'column = "x"'), [True, True, False]),
        ("study/data/t.csv", ("x,y\n", "x,y\n0,1\n"), [False, False, False]),
        ("study/mine.py", ("(2)", "(3)"), [True, False, True]),
        ("out/fit-linear.html", ("<h1>", "<h2>"), [False, True, True]),
    ],
)
def test_a_run_is_redone_when_what_it_depends_on_changes(
    batch, tmp_path, monkeypatch, file, change, current
):
    shutil.copytree(batch.study, tmp_path / "study")
    shutil.copytree(batch.out, tmp_path / "out")
    (tmp_path / file).write_text((tmp_path / file).read_text("utf-8").replace(*change), "utf-8")
    monkeypatch.chdir(tmp_path / "study")
    ledger, jobs = Ledger(tmp_path / "out"), read_jobs(Path("runs.toml"), tmp_path / "out")
    assert [ledger.is_current(job.label, job.run) for job in jobs[:3]] == current


def test_the_index_fits_a_phone_and_keeps_names_as_text(batch, browser):
    page = browser.new_page(viewport={"width": 360, "height": 700})
    complaints = []
    page.on("console", complaints.append)
    page.goto((batch.out / "index.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("script").count() == 0
    assert not complaints
    page.get_by_role("link", name=HOSTILE).click()
    assert page.locator("h1").inner_text() == HOSTILE


def test_a_notebook_that_breaks_off_is_a_failure_and_sends_nothing(
    command, tmp_path, parabola, write_notebook, postbox, monkeypatch
):
    endings = "import ctypes, sys\n[sys.exit, ctypes.string_at, lambda code: 1 / code][seed](0)"
    write_notebook(tmp_path / "bad.ipynb", first=endings)
    parabola.to_csv(tmp_path / "t.csv", index=False)
    more = 'notebook = "bad.ipynb"\nemail = "a@example.org"\nstatic = true\ngrid.seed = [0, 1, 2]'
    (tmp_path / "runs.toml").write_text(GOOD + more)
    for name, value in postbox.env.items():
        monkeypatch.setenv(name, value)
    postbox.received.clear()
    done = command("batch", "runs.toml", "--n-jobs", 3)
    assert done.code == 1
    assert "(seed = 0): failed. The notebook exited before its end" in done.err
    assert "(seed = 1): failed. The kernel died (SIGSEGV). The likely causes" in done.err
    assert "SIGSEGV" in index_of(tmp_path / "runs-reports")["good (seed = 1)"].text
    assert "(seed = 2): failed. The notebook failed with ZeroDivisionError" in done.err
    assert [file.name for file in (tmp_path / "runs-reports").iterdir()] == ["index.html"]
    assert not postbox.received


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('[[run]]\nname = "b"\nreplicate = 9', "In run 'b': 'replicate' is not an option"),
        ('[[run]]\nname = "b"\nmodel = "rige"', "Did you mean 'ridge'?"),
        ('[[run]]\nname = "b"\nholdout = 30', "holdout=30"),
        ('[[run]]\nname = "b"\ncolumn = "y"\nholdout = 0.3', "'holdout' is not an option"),
        ('[[run]]\nname = "b"\ngrid.modl = ["ridge"]', "Did you mean 'model'?"),
        ('[[run]]\nname = "b"\ngrid.model = ["ridge", "rige"]', "run 'b (model = rige)'"),
        ('[[run]]\nname = "b"\ngrid.model = "ridge"', "Give a list"),
        ('[[run]]\nname = "b"\nseed = 1\ngrid.seed = [2]', "both in the run and in its grid"),
        ('[[run]]\nname = "b"\nemail = "ana@example.org"', "NBBOOT_SMTP_URL"),
        ('[[run]]\nname = "b"\nnotebook = "absent.ipynb"', "cannot be read"),
        ('[[run]]\nname = "b"\noutput = "runs-reports/good.html"', "also written by good"),
        ('email = "a@example.org"\neml = "a.eml"\ngrid.seed = [1, 2]', "also written by"),
        (f"grid.seed = {[*range(40)]}\ngrid.replicates = {[*range(9, 49)]}", "over 1,000 runs"),
        ('[[run]]\nname = "good"', "2 runs are called 'good'"),
        ("[[run]]\nseed = 1", "In run 2: name is missing"),
        ("[default]\nseed = 1", "'default' is not a section"),
        ("seed = ", "not valid TOML"),
    ],
)
def test_every_option_is_checked_before_anything_runs(command, tmp_path, no_kernel, more, message):
    (tmp_path / "runs.toml").write_text(GOOD + more)
    done = command("batch", "runs.toml")
    assert done.code == 2
    assert message in done.err
    assert [file.name for file in tmp_path.iterdir()] == ["runs.toml"]


@pytest.mark.parametrize(
    ("default", "message"),
    [("sed = 1", "Did you mean 'seed'?"), ("block = 5", "applies to none of the runs")],
)
def test_no_default_is_ignored(command, tmp_path, no_kernel, default, message):
    (tmp_path / "runs.toml").write_text(GOOD.replace("[[run]]", f"{default}\n[[run]]"))
    done = command("batch", "runs.toml")
    assert done.code == 2
    assert message in done.err


def test_the_index_quotes_no_cell(command, tmp_path, no_kernel, parabola):
    parabola.assign(x=[*range(59), "Ana O'Neil"]).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "runs.toml").write_text(GOOD)
    done = command("batch", "runs.toml")
    shown = index_of(tmp_path / "runs-reports")["good"].text
    assert (done.code, "Ana O'Neil" in done.err) == (1, True)
    assert "'x'" in shown
    assert "Neil" not in shown


@pytest.mark.parametrize(
    ("option", "names"),
    [
        ('target = "speed km/j"', ["'speed km/j'", "'speed km/h'"]),
        ('target = "y"\ninputs = "y2, sped km/h"', ["'sped km/h'", "'speed km/h'"]),
        ('target = "y"\ngroups = "zzz"', ["'zzz'", "'speed km/h', 'y', 'y2'"]),
        ('column = ["y", "y22"]\nstatistic = "corr"', ["'y22'", "'y2'"]),
    ],
)
def test_the_index_shows_a_misspelt_column_and_the_near_ones(
    command, tmp_path, no_kernel, parabola, option, names
):
    table = parabola.rename(columns={"x": "speed km/h"}).assign(y2=parabola["y"] ** 2)
    table.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "runs.toml").write_text(f'[[run]]\nname = "a"\ntable = "t.csv"\n{option}')
    assert command("batch", "runs.toml").code == 1
    shown = index_of(tmp_path / "runs-reports")["a"].text
    assert all(name in shown for name in names), shown


def test_the_index_shows_no_label_as_a_near_name(command, tmp_path, no_kernel, parabola):
    parabola.assign(y=["measles", "mumps"] * 30).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "runs.toml").write_text(GOOD + 'positive = "mump"')
    assert "'mumps'" in command("batch", "runs.toml").err
    assert "mumps" not in index_of(tmp_path / "runs-reports")["good"].text


def test_an_index_of_the_users_own_is_kept(command, tmp_path, no_kernel):
    (tmp_path / "runs.toml").write_text(GOOD)
    (tmp_path / "index.html").write_text("my site")
    assert command("batch", "runs.toml", "-o", ".").code == 2
    assert (tmp_path / "index.html").read_text() == "my site"


def test_a_grid_is_every_combination_and_each_run_has_its_own_file(tmp_path):
    names = "".join(f'[[run]]\nname = "{name}"\n' for name in ("Index", "a/b", "a b", "..", "A-b"))
    grid = 'grid.model = ["ridge", "spline"]\ngrid.complexity = [[1, 2], "3..4"]\n'
    (tmp_path / "runs.toml").write_text(f'{GOOD}{grid}{names}statistic = "median"')
    jobs = read_jobs(tmp_path / "runs.toml", tmp_path)
    assert [(job.run.model, job.run.complexity) for job in jobs[:4]] == [
        (model, levels) for model in ("ridge", "spline") for levels in ("1,2", "3..4")
    ]
    assert isinstance(jobs[-1].run, BootstrapRun)
    pages = [Path(job.run.output) for job in jobs]
    assert {page.parent for page in pages} == {tmp_path}
    assert len({page.name.casefold() for page in pages} - {"index.html"}) == 9
