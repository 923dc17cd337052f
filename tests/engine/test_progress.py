import sys

import nbformat
import pytest
from nbclient import NotebookClient

import nbboot
from nbboot import relay
from nbboot.engine import progress
from nbboot.engine.progress import ProgressMeter
from tests.engine.slow_models import data


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

    monkeypatch.setattr(progress, "time", Clock())
    return progress.time


def test_a_callable_is_led_to_the_end():
    calls = []
    nbboot.select(nbboot.Polynomial([1, 2]), *data(), progress=lambda *call: calls.append(call))
    assert calls == sorted(calls) and len(calls) > 1
    assert calls[-1][0] == calls[-1][1]


def test_time_left_ignores_start_up_and_resumed_work(clock):
    bar = ProgressMeter(False)
    bar.expect(1000)
    clock.now = 30
    bar.advance(800, timed=False)
    assert bar.seconds_left() is None
    clock.now = 40
    bar.advance(50)
    assert bar.seconds_left() == 30


@pytest.mark.parametrize(("option", "early", "late"), [(None, 0, 1), (True, 1, 1), (False, 0, 0)])
def test_when_the_terminal_shows_a_bar(clock, capsys, option, early, late):
    sys.stderr.isatty = lambda: True
    bar = ProgressMeter(option)
    bar.expect(100)
    bar.advance(10)
    assert ("nbboot" in capsys.readouterr().err) == early
    clock.now = 120
    bar.advance(30)
    bar.close()
    shown = capsys.readouterr()
    assert ("40%" in shown.err and "2 min gone, about 4 min left" in shown.err) == late
    assert shown.out == ""


def work(clock, option, seconds, parallel=False):
    """2,000 fits at an even pace."""
    meter = ProgressMeter(option, parallel)
    meter.expect(2000)
    for _ in range(2000):
        clock.now += seconds / 2000
        meter.advance(1)
    meter.close(finished=True)


@pytest.mark.parametrize(
    ("option", "seconds", "lines"), [(None, 10, 0), (True, 10, 1), (None, 36_000, 12)]
)
def test_a_log_gets_a_few_whole_lines(clock, capsys, option, seconds, lines):
    work(clock, option, seconds)
    log = capsys.readouterr().err
    assert (log.count("\n"), log.count("\r")) == (lines, 0)


def test_a_long_run_is_announced_once_and_early(clock, capsys):
    work(clock, None, 600)
    first, *others = capsys.readouterr().err.splitlines()
    assert first.startswith("This run takes 2,000 fits and about 10 min.")
    assert "n_jobs=-1" in first and "replicates" in first
    assert not any("fits" in line for line in others)


def test_the_announcement_names_the_flags_that_are_left(clock, capsys, monkeypatch):
    monkeypatch.setenv(relay.STDERR_VARIABLE, relay.LOG)
    work(clock, None, 40, parallel=True)
    assert "about 40 s. To shorten it, ask for fewer --replicates." in capsys.readouterr().err


def test_a_comparison_is_not_told_of_replicates(capsys, monkeypatch):
    for name in ("QUIET_SECONDS", "LONG_SECONDS", "FORECAST_SECONDS"):
        monkeypatch.setattr(progress, name, 0)
    monkeypatch.setattr(ProgressMeter, "seconds_left", lambda *_: 600)
    monkeypatch.setenv(relay.STDERR_VARIABLE, relay.LOG)
    nbboot.compare({"a": nbboot.Linear(), "b": nbboot.Constant()}, *data(), repeats=1)
    assert "with --n-jobs -1, or compare fewer models." in capsys.readouterr().err


@pytest.mark.parametrize(("option", "seconds"), [(None, 25), (False, 600), (slice, 600)])
def test_a_short_or_quiet_run_is_not_announced(clock, capsys, option, seconds):
    work(clock, option, seconds)
    assert "fits" not in capsys.readouterr().err


def test_a_notebook_shows_a_bar_and_keeps_none():
    updates = []

    class Watching(NotebookClient):
        def process_message(self, message, cell, index):
            if message["msg_type"] == "update_display_data":
                updates.append(message["content"]["data"]["text/html"])
            return super().process_message(message, cell, index)

    cell = nbformat.v4.new_code_cell(
        "import time\nfrom nbboot.engine.progress import ProgressMeter\n"
        "bar = ProgressMeter(True); bar.expect(4); time.sleep(0.3); bar.advance(1); bar.close()"
    )
    Watching(nbformat.v4.new_notebook(cells=[cell])).execute()
    assert '<progress value="0.250"' in updates[-2]
    assert [set(output.data.values()) for output in cell.outputs] == [{""}]
