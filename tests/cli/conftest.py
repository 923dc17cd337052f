import email
import email.policy
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import nbformat
import numpy as np
import pandas as pd
import psutil
import pytest
from aiosmtpd.controller import Controller

from nbboot import cli
from nbboot.report.resources import resource

# Under pytest, ipykernel would not capture what is printed past Python.
LEFT_OUT = ("NBBOOT_", "PYTEST_CURRENT_TEST")


class Shell:
    """Runs the real command in a folder, for a user whose `python3` kernel is another Python."""

    def __init__(self, folder):
        self.folder = folder
        self.scratch = folder / ".t"
        self.scratch.mkdir()
        decoy = folder / ".jupyter" / "kernels" / "python3"
        decoy.mkdir(parents=True)
        argv = [sys.executable, "-c", "raise SystemExit('the wrong kernel')", "{connection_file}"]
        spec = {"argv": argv, "display_name": "Other", "language": "python"}
        (decoy / "kernel.json").write_text(json.dumps(spec))
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(LEFT_OUT)} | {
            "JUPYTER_PATH": str(folder / ".jupyter"),
            "TMPDIR": str(self.scratch),
        }

    def start(self, *args):
        return subprocess.Popen(
            [sys.executable, "-m", "nbboot", *map(str, args)],
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def __call__(self, *args):
        process = self.start(*args)
        try:
            out, err = process.communicate(timeout=240)
        finally:
            process.kill()
        return SimpleNamespace(code=process.returncode, out=out, err=err)

    def survivors(self):
        """The live processes that descend from a command of this shell."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TMPDIR") == str(self.scratch):
                    found.append(process)
        return found


@pytest.fixture(scope="session")
def new_shell(tmp_path_factory):
    return lambda: Shell(tmp_path_factory.mktemp("sh"))


@pytest.fixture
def shell(new_shell):
    return new_shell()


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """The command in this process, which spares the imports. It runs in `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda number, handler: None)
    for name in [name for name in os.environ if name.startswith("NBBOOT_")]:
        monkeypatch.delenv(name)

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["nbboot", *map(str, args)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stopped.value.code, out=out, err=err)

    return run


@pytest.fixture
def no_kernel(monkeypatch):
    def begin(*args):
        pytest.fail("A notebook was run")

    monkeypatch.setattr("nbboot.report.notebook.kernel.Kernel.start", lambda *args: None)
    monkeypatch.setattr("nbboot.report.notebook.execution.Execution.begin", begin)


@pytest.fixture(scope="session")
def parabola():
    """60 rows of y = 1 + 2 x^2, with noise of standard deviation 0.5."""
    rng = np.random.default_rng(3)
    x = rng.uniform(-2, 2, 60).round(4)
    return pd.DataFrame({"x": x, "y": (1 + 2 * x**2 + rng.normal(0, 0.5, 60)).round(4)})


@pytest.fixture(scope="session")
def write_notebook():
    """Write the shipped validation notebook, with code added before and after the analysis."""

    def write(path, *, first=None, last=None):
        notebook = nbformat.read(resource("notebooks") / "validation.ipynb", as_version=4)
        if first:
            notebook.cells.insert(2, nbformat.v4.new_code_cell(first))
        if last:
            notebook.cells.append(nbformat.v4.new_code_cell(last))
        nbformat.write(notebook, path)

    return write


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]

    return find


class Postbox:
    def __init__(self, port):
        self.received, self.refused = [], set()
        self.env = {
            "NBBOOT_SMTP_URL": f"smtp://127.0.0.1:{port}",
            "NBBOOT_MAIL_FROM": "lab@example.org",
        }

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.received.append(SimpleNamespace(to=envelope.rcpt_tos, message=message))
        return "250 OK"


@pytest.fixture(scope="module")
def postbox(free_port):
    port = free_port()
    box = Postbox(port)
    server = Controller(box, hostname="127.0.0.1", port=port, ready_timeout=30)
    server.start()
    yield box
    server.stop()
