import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import nbboot
from tests.jupyter.examples import example, sine


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.display_formatter.active_types = shell.display_formatter.format_types
    shell.run_line_magic("load_ext", "nbboot")
    wide = sine().set_axis(["dose", "response"], axis=1)
    shell.push({"table": sine(), "done": example("bootstrap"), "wide": wide})
    shell.push({"my_line": nbboot.Linear()})
    yield shell
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()
