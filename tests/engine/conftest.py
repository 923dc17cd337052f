import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="package")
def traces_folder(tmp_path_factory):
    """One folder for all tests, since workers keep the environment that they started with."""
    from joblib.externals.loky import get_reusable_executor

    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("traces")
        patch.setenv("TRACES", str(folder))
        get_reusable_executor().shutdown(kill_workers=True)
        yield folder


@pytest.fixture(autouse=True)
def orders(traces_folder):
    shutil.rmtree(traces_folder)
    traces_folder.mkdir()
    yield traces_folder
    (traces_folder / "stall").unlink(missing_ok=True)


@pytest.fixture
def launch():
    """Start a Python program in a process group of its own, as a shell would."""
    started = []

    def start(program, *arguments):
        preamble = "import sys, nbboot\nfrom tests.engine.slow_models import *\n"
        command = [sys.executable, "-W", "ignore", "-c", preamble + program, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, cwd=ROOT, start_new_session=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
