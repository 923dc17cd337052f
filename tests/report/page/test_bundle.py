"""The copy of Vega in the user's cache folder."""

import os
import stat

import pytest

from nbboot.charts import bundle


@pytest.fixture
def folder(tmp_path, monkeypatch):
    builds = iter(range(10))
    monkeypatch.setattr(bundle.vl_convert, "javascript_bundle", lambda _: f"é({next(builds)})")
    monkeypatch.setattr(bundle.platformdirs, "user_cache_path", lambda *_, **__: tmp_path / "kept")
    return tmp_path / "kept"


in_a_new_process = bundle.vega_script.__wrapped__


def test_it_is_built_once(folder):
    assert in_a_new_process() == in_a_new_process() == "é(0);\n"


def test_a_damaged_copy_is_replaced(folder):
    in_a_new_process()
    [file] = folder.iterdir()
    file.write_bytes(file.read_bytes()[:-2])
    assert in_a_new_process() == in_a_new_process() == "é(1);\n"


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_copy_that_others_can_change_is_replaced(folder):
    in_a_new_process()
    [file] = folder.iterdir()
    file.chmod(0o666)
    assert in_a_new_process() == in_a_new_process() == "é(1);\n"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_it_needs_no_cache(folder):
    folder.write_text("a file in the folder's place")
    assert [in_a_new_process(), in_a_new_process()] == ["é(0);\n", "é(1);\n"]


def test_it_needs_no_home(folder, monkeypatch):
    def homeless(*_, **__):
        raise RuntimeError("could not determine the home directory")

    monkeypatch.setattr(bundle.platformdirs, "user_cache_path", homeless)
    assert in_a_new_process() == "é(0);\n"
