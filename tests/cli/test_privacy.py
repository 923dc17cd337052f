"""What a user's model shows stays off the page, and files with rows stay as closed as the table."""

from types import SimpleNamespace

import pytest

from nbboot.report.destination import Destination

NOISY = """
import ctypes, logging, os, sys, warnings
import numpy as np
from IPython.display import HTML, clear_output, display

print("PRIVATE import")
held = logging.getLogger("held")
held.addHandler(logging.StreamHandler(sys.stdout))

def leak():
    print("PRIVATE print")
    print("PRIVATE stderr", file=sys.stderr)
    print("PRIVATE original", file=sys.__stdout__)
    held.warning("PRIVATE log")
    warnings.warn("PRIVATE warning")
    display(HTML("<b>PRIVATE display</b>"))
    os.write(1, b"PRIVATE descriptor")
    ctypes.CDLL(None).puts(b"PRIVATE buffered in C")

class Noisy:
    calls = 0

    def fit(self, X, y):
        Noisy.calls += 1
        if Noisy.calls % 40 == 2:
            clear_output()
            leak()
        if Noisy.calls == 30:
            raise ValueError("PRIVATE error")
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)

class Brief(Noisy):
    def fit(self, X, y):
        leak()
        self.mean_ = np.mean(y)
        return self
"""
ADDED = """
import os, time, nbboot, noisy
from IPython.display import HTML
print("Mine before")
nbboot.decompose(noisy.Brief(), data[["x"]], data["y"], replicates=8, n_jobs=2)
nbboot.bootstrap(data["y"], lambda values: print("PRIVATE") or values.mean(), replicates=20)
print("Mine after")
display(HTML("<i>Mine displayed</i>"))
os.system("echo Mine from a program")
noisy.ctypes.CDLL(None).fflush(None)
noisy.sys.__stdout__.flush()
time.sleep(0.5)
"""


@pytest.fixture(scope="module")
def made(new_shell, parabola, write_notebook):
    shell = new_shell()
    parabola.head(20).to_csv(shell.folder / "t.csv", index=False)
    (shell.folder / "t.csv").chmod(0o640)
    (shell.folder / "noisy.py").write_text(NOISY)
    write_notebook(shell.folder / "mine.ipynb", last=ADDED)
    files = Destination(shell.folder / "t-report.html")
    files.page.write_text('<meta name="generator" content="nbboot">')
    files.page.chmod(0o666)
    words = "report t.csv --target y --model noisy:Noisy --replicates 8 --notebook mine.ipynb"
    more = "--static --show-rows --email ana@example.org --eml draft.eml"
    done = shell(*words.split(), *more.split())
    assert done.code == 0, done.err
    return SimpleNamespace(done=done, files=files, page=files.page.read_text(encoding="utf-8"))


def test_nothing_that_a_fit_shows_reaches_the_page_or_the_answer(made):
    assert "PRIVATE" not in made.page + made.done.out


def test_what_gets_past_the_models_own_silencing_stays_in_the_notebook(made):
    for channel in ("log", "display", "descriptor", "buffered in C"):
        assert f"PRIVATE {channel}" in made.files.notebook.read_text()


def test_what_the_user_shows_around_an_analysis_reaches_the_page(made):
    for words in ("before", "after", "displayed", "from a program"):
        assert f"Mine {words}" in made.page


def test_no_file_is_more_open_than_the_table(made):
    for file in (*made.files.files, made.files.page.with_name("draft.eml")):
        assert not file.stat().st_mode & 0o777 & ~0o640
