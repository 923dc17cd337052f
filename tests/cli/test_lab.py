import http.client
import json
import re
import time
from contextlib import closing, suppress

import pytest

from nbboot.report.notebook import lab
from nbboot.report.resources import resource

TUTORIALS = sorted(file.name for file in (resource("notebooks") / "tutorials").glob("*.ipynb"))


def get(port, path):
    """The server prints its address a moment before it listens."""
    for _ in range(600):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        with suppress(ConnectionRefusedError), closing(connection):
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read()
        time.sleep(0.1)
    pytest.fail("JupyterLab never listened")


@pytest.mark.parametrize("setting", ["IdentityProvider", "ServerApp"])
def test_lab_keeps_edits_and_asks_for_a_token_whatever_the_settings(shell, free_port, setting):
    home, edited = shell.folder / ".jupyter", shell.folder / "work" / TUTORIALS[0]
    (home / "jupyter_server_config.json").write_text(json.dumps({setting: {"token": ""}}))
    shell.env |= {"JUPYTER_CONFIG_DIR": str(home), "JUPYTER_DATA_DIR": str(home)}
    edited.parent.mkdir()
    edited.write_text("my edits")
    server = shell.start("lab", "work", "--no-browser", "--allow-root", "--port", free_port())
    try:
        addresses = (re.search(r":(\d+)/lab\?token=(\w+)", line) for line in server.stderr)
        port, token = next(filter(None, addresses)).groups()
        assert get(port, "/api/contents")[0] == 403
        listing = json.loads(get(port, f"/api/contents?token={token}")[1])
    finally:
        server.terminate()
        server.communicate(timeout=60)
    assert sorted(file["name"] for file in listing["content"]) == TUTORIALS
    assert edited.read_text() == "my edits"


def test_without_jupyterlab_the_extra_is_named(command, tmp_path, monkeypatch):
    monkeypatch.setattr(lab, "find_spec", lambda name: None)
    done = command("lab")
    assert done.code == 2
    assert "nbboot[lab]" in done.err
    assert not list(tmp_path.iterdir())
