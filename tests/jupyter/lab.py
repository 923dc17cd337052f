"""A real JupyterLab on loopback, and a Chromium page that can reach nothing else."""

import json
import os
import re
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
import numpy as np
from playwright.sync_api import expect

PATIENCE = 120  # seconds; only a failure waits this long
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
}
SERVER = ["--no-browser", "--ip=127.0.0.1", "--port=0", "--allow-root"]
LAB = [
    "jupyterlab",
    *SERVER,
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LanguageServerManager.autodetect=False",
]
# What anywidget says of a model that took over 2 s to start. The widgets must work all the same.
LATE_START = "[anywidget] Failed to initialize model"
# The marks of one layer as drawn: pixels from the SVG itself, turned back into the axes' values.
MARKS = """(canvas, name) => {
  const view = canvas.querySelector('.nbboot-plot').vegaView;
  if (!view) return null;
  const back = (axis, pixel) => {
    try { return view.scale(axis).invert(pixel) ?? null; } catch { return null; }
  };
  const point = ([x, y]) => ({ x: back('x', x), y: back('y', y) });
  return [...canvas.querySelectorAll(`g.role-mark.${name}_marks > *`)].map((node) => {
    const box = node.getBBox(), shift = node.transform.baseVal.consolidate()?.matrix;
    const [dx, dy] = [shift?.e ?? 0, shift?.f ?? 0];
    const [left, top] = [box.x + dx, box.y + dy];
    const isPath = node.parentNode.classList.contains('mark-line');
    const corners = isPath ? (node.getAttribute('d') ?? '').match(/[-\\d.e]+,[-\\d.e]+/g) : [];
    return {
      at: point([dx, dy]),
      middle: point([left + box.width / 2, top + box.height / 2]),
      start: point([left, top + box.height]),
      end: point([left + box.width, top]),
      path: (corners ?? []).map((pair) => point(pair.split(',').map(Number))),
      colour: node.getAttribute('fill') ?? node.getAttribute('stroke'),
    };
  });
}"""


def eventually(check):
    """Repeat `check` until it raises nothing, and return what it returns."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return check()
        except (AssertionError, LookupError, TypeError, ValueError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


@contextmanager
def running(folder, module, token):
    """Run a server in `folder / "root"`, with none of this user's settings."""
    root, home = folder / "root", folder / "home"
    root.mkdir(exist_ok=True)
    for name, values in SETTINGS.items():
        file = home / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    places = {f"JUPYTER_{name}_DIR": name for name in ("CONFIG", "DATA", "RUNTIME")}
    places |= {"JUPYTERLAB_SETTINGS_DIR": "settings", "JUPYTERLAB_WORKSPACES_DIR": "workspaces"}
    env = os.environ | {k: str(home / v) for k, v in (places | {"IPYTHONDIR": "ipython"}).items()}
    env |= {"JUPYTER_TOKEN": token, "JUPYTER_PREFER_ENV_PATH": "1"}
    env["PYTHONPATH"] = str(Path(__file__).parents[2])
    with (folder / "server.log").open("w") as log:
        command = [sys.executable, "-m", *module]
        server = subprocess.Popen(command, cwd=root, env=env, stdout=log, stderr=log)
    try:
        yield
    finally:
        server.terminate()
        server.wait(PATIENCE)


@contextmanager
def serving(folder, module=LAB):
    """Yield the address and the token of a Jupyter server."""
    token, runtime = secrets.token_hex(16), folder / "home" / "RUNTIME"
    with running(folder, module, token):
        found = eventually(lambda: json.loads(max(runtime.glob("jpserver-*.json")).read_text()))
        yield f"http://127.0.0.1:{found['port']}", token


def write_notebook(path, source=""):
    spec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [nbformat.v4.new_code_cell(source)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": spec}), path)


class Lab:
    """One browser tab. `problems` gathers console errors and requests to anywhere else."""

    def __init__(self, browser, root, address, token, size=(1280, 1000)):
        self.root, self.address, self.token = root, address, token
        self.problems, self.received, self.late_starts = [], [], 0
        self.context = browser.new_context(viewport={"width": size[0], "height": size[1]})
        self.context.route(lambda url: not url.startswith(f"{address}/"), self._refuse)
        self.page = self.context.new_page()
        self.page.set_default_timeout(1000 * PATIENCE)
        expect.set_options(timeout=1000 * PATIENCE)
        self.page.on("pageerror", lambda error: self._note(str(error)))
        self.page.on("console", self._log)

    def _refuse(self, route):
        self.problems.append(f"A request to {route.request.url}")
        route.abort()

    def _log(self, message):
        if message.type == "error":
            self._note(f"{message.text} at {message.location['url']}")

    def _note(self, problem):
        if LATE_START in problem:
            self.late_starts += 1
        else:
            self.problems.append(problem)

    def count_bytes(self):
        """From the next connection on, `received` holds the size of each message."""
        self.page.on(
            "websocket",
            lambda socket: socket.on("framereceived", lambda data: self.received.append(len(data))),
        )

    def open(self, name):
        """Load the page on a notebook; a new one if there is none of that name."""
        if not (self.root / name).exists():
            write_notebook(self.root / name)
        self.page.goto(f"{self.address}/lab/tree/{name}?reset&token={self.token}")
        self.wait_for_kernel(name)
        self.page.evaluate("jupyterapp.shell.collapseLeft()")

    def switch_to(self, name):
        self.command("docmanager:open", path=name)
        self.wait_for_kernel(name)

    def wait_for_kernel(self, name):
        self.page.wait_for_function(
            """(name) => {
              const session = window.jupyterapp?.shell.currentWidget?.sessionContext;
              return session?.path === name && session.session?.kernel?.status === 'idle';
            }""",
            arg=name,
        )

    def command(self, name, **arguments):
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args); }"
        self.page.evaluate(script, [name, arguments])

    @property
    def notebook(self):
        current = self.page.evaluate("jupyterapp.shell.currentWidget.id")
        return self.page.locator(f"[id='{current}']")

    def run(self, source, fails=False):
        """Run `source` in place of the first cell, and return that cell's output area."""
        self.page.evaluate(
            """(source) => {
              const notebook = jupyterapp.shell.currentWidget.content;
              notebook.activeCellIndex = 0;
              notebook.activeCell.model.sharedModel.setSource(source);
            }""",
            source,
        )
        self.command("notebook:run-cell")
        assert bool(self.errors()) == fails, self.errors()
        return self.notebook.locator(".jp-OutputArea").first

    def errors(self):
        return self.page.evaluate(
            """() => jupyterapp.shell.currentWidget.content.model.toJSON().cells
              .flatMap((cell) => cell.outputs ?? [])
              .filter((output) => output.output_type === 'error')
              .map((output) => `${output.ename}: ${output.evalue}`)"""
        )

    def theme(self, shade):
        self.command("apputils:change-theme", theme=f"JupyterLab {shade}")
        light = json.dumps(shade == "Light")
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-light", light)
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def control(self, label):
        named = self.page.locator("label.widget-label").get_by_text(label, exact=True)
        return self.notebook.locator(".widget-inline-hbox:visible").filter(has=named).first

    def choose(self, label, option):
        self.control(label).locator("select").select_option(label=option.replace(" ", "\xa0"))

    def upload(self, label, file):
        with self.page.expect_file_chooser() as chooser:
            self.click(label)
        chooser.value.set_files(file)

    def type(self, label, text):
        box = self.control(label).locator("input")
        box.fill(text)
        box.press("Enter")

    def type_beside(self, label, text, key="Enter"):
        """Type into a slider's readout, and return that."""
        readout = self.control(label).locator(".widget-readout")
        readout.click()
        readout.press("Control+a")
        readout.press_sequentially(text)
        readout.press(key)
        return readout

    def slide(self, label, steps):
        """Press an arrow key on the slider's handle, once a step."""
        handle = self.control(label).locator(".noUi-handle")
        for _ in range(abs(steps)):
            handle.press("ArrowRight" if steps > 0 else "ArrowLeft")

    def click(self, text):
        buttons = self.notebook.locator("button.jupyter-button:visible")
        buttons.filter(has_text=re.compile(rf"^\s*{text}\s*$")).click()

    def tab(self, title):
        self.notebook.locator(".lm-TabBar-tabLabel").get_by_text(title, exact=True).click()

    def chart(self, title):
        named = self.page.locator(".nbboot-title").get_by_text(title)
        return self.notebook.locator(".nbboot-panel:visible").filter(has=named).first

    def marks(self, title, layer):
        return self.chart(title).evaluate(MARKS, layer)

    def shows(self, title, layer, where, expected, within=1e-3):
        """Wait until the layer's marks lie at `expected`; `where` is such as "at.x" or "path.y"."""
        part, axis = where.split(".")

        def check():
            found = [mark[part] for mark in self.marks(title, layer)]
            found = [[p[axis] for p in f] if part == "path" else f[axis] for f in found]
            if len(expected) and isinstance(expected[0], str):
                assert found == list(expected), found
            else:
                assert np.shape(found) == np.shape(expected)
                np.testing.assert_allclose(found, expected, rtol=0, atol=within)

        eventually(check)

    def drawn(self, charts):
        """Wait until that many charts are on the screen."""
        expect(self.notebook.locator(".nbboot-panel:visible svg.marks")).to_have_count(charts)
