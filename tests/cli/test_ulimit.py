import subprocess
import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_under_ulimit_v_the_page_is_written_and_a_browser_draws_its_charts(shell, browser):
    script = 'ulimit -v 8000000 && exec "$0" -m nbboot demo'
    done = subprocess.run(
        ["sh", "-c", script, sys.executable],
        cwd=shell.folder,
        env=shell.env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "ulimit -v" in done.stderr
    tab = browser.new_page()
    tab.goto((shell.folder / "sine-report.html").as_uri())
    tab.wait_for_selector("figure:not(.drawn)", state="detached")
    assert tab.locator("figure .live svg").count() == tab.locator("figure").count() >= 3
