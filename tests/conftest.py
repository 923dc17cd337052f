import os
import shutil

import pytest
from hypothesis import Phase, settings

from tests.reference import References, load_table

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("seeded")

# Tests that start processes, kernels or a browser, draw pages, or make many whole analyses.
SLOW = (
    "cli/",
    "engine/",
    "final/test_model",
    "final/test_own_models",
    "jupyter/",
    "models/test_twins",
    "models/torch/",
    "models/user/test_global_state",
    "models/user/test_libraries",
    "notebooks/",
    "project/test_docs",
    "project/test_packaging",
    "report/",
    "results/test_fixtures",
    "present/",
)


def pytest_itemcollected(item):
    if item.nodeid.removeprefix("tests/").startswith(SLOW):
        item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip fails in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def references():
    return References()


@pytest.fixture(scope="session")
def reference_table():
    return load_table


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
