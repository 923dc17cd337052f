"""However a command ends, its kernels and their workers end with it."""

import signal
import time

import pytest

# Each worker leaves a mark and then stays busy.
SLOW_MODEL = """
import multiprocessing, os, pathlib, time

class Slow:
    def fit(self, X, y):
        if multiprocessing.parent_process():
            pathlib.Path(f"busy-{os.getpid()}").touch()
            time.sleep(600)
        return self

    def predict(self, X):
        return [0.0] * len(X)
"""
BATCH = """
[defaults]
table = "t.csv"
target = "y"
notebook = "stuck.ipynb"
static = true
[[run]]
name = "stuck"
grid.seed = [1, 2, 3]
"""
EARLIER = '<meta name="generator" content="nbboot">earlier'
STUCK = "import os, time; open(f'busy-{os.getpid()}', 'w').close(); time.sleep(600)"


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def stopped(shell, number, *args):
    """Send the signal once two processes are at work."""
    process = shell.start(*args)
    try:
        wait_until(lambda: len(list(shell.folder.glob("busy-*"))) >= 2 or process.poll())
        assert len(shell.survivors()) >= 3
        process.send_signal(number)
        _, err = process.communicate(timeout=60)
    finally:
        process.kill()
    return process.returncode, err


@pytest.fixture
def shell(shell, parabola):
    parabola.to_csv(shell.folder / "t.csv", index=False)
    yield shell
    for process in shell.survivors():
        process.kill()


def test_ctrl_c_stops_the_kernel_and_its_workers(shell):
    (shell.folder / "slow.py").write_text(SLOW_MODEL)
    (shell.folder / "t-report.html").write_text(EARLIER)
    words = "report t.csv --target y --model slow:Slow --n-jobs 2 --static"
    code, err = stopped(shell, signal.SIGINT, *words.split())
    assert (code, err.splitlines()[-1]) == (130, "Stopped.")
    assert "Traceback" not in err
    assert not shell.survivors()
    assert not list(shell.scratch.glob("nbboot-*"))
    assert [file.read_text() for file in shell.folder.glob("t-report.*")] == [EARLIER]


def test_sigterm_stops_a_batch_and_starts_no_more(shell, write_notebook):
    write_notebook(shell.folder / "stuck.ipynb", first=STUCK)
    (shell.folder / "runs.toml").write_text(BATCH)
    code, _ = stopped(shell, signal.SIGTERM, "batch", "runs.toml", "--n-jobs", 2)
    assert code == 143
    assert not shell.survivors()
    assert len(list(shell.folder.glob("busy-*"))) == 2
    assert (shell.folder / "runs-reports" / "index.html").read_text().count("Not finished") == 3
