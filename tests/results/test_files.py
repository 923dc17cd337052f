"""A file that holds rows is never more open than their table."""

import os
from pathlib import Path

import pytest

import nbboot
from nbboot.jupyter.saving import save_page
from nbboot.options.bootstrap import BootstrapRun
from nbboot.results.files import Readers, replacing


@pytest.fixture(autouse=True)
def usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


@pytest.fixture(scope="module")
def result():
    return nbboot.load(Path(__file__).parent / "fixtures" / "v1-bootstrap.nc")


def made(file, mode):
    file.touch()
    file.chmod(mode)
    return file


def mode_of(file):
    return file.stat().st_mode & 0o777


@pytest.mark.parametrize(
    ("table", "earlier", "expected"),
    [
        (0o600, None, 0o600),
        (0o400, None, 0o600),
        (0o640, None, 0o640),
        (0o777, None, 0o644),
        (0o600, 0o666, 0o600),
        (0o644, 0o600, 0o600),
        (0o664, 0o664, 0o664),
    ],
)
def test_a_copy_and_its_draft_follow_the_table(tmp_path, table, earlier, expected):
    copy = made(tmp_path / "copy", earlier) if earlier else tmp_path / "copy"
    with replacing(copy, Readers.of(made(tmp_path / "table", table), copy)) as draft:
        assert mode_of(draft) == expected
    assert mode_of(copy) == expected


@pytest.mark.parametrize(("table", "expected"), [(0o640, 0o600), (0o644, 0o644), (0o604, 0o600)])
def test_another_group_gets_only_what_everyone_has(table, expected):
    assert Readers(table, group=1).narrow(0o644, group=2) == expected


def test_a_closed_folder_counts_unless_the_copy_is_in_it_too(tmp_path):
    (tmp_path / "closed").mkdir(0o700)
    table = made(tmp_path / "closed" / "table", 0o644)
    for copy, expected in ((tmp_path / "copy", 0o600), (tmp_path / "closed" / "copy", 0o644)):
        with replacing(copy, Readers.of(table, copy)):
            pass
        assert mode_of(copy) == expected


def test_a_result_saved_from_python_is_its_owners_alone(result, tmp_path):
    for file in (tmp_path / "new.nc", made(tmp_path / "old.nc", 0o666)):
        assert mode_of(result.nbboot.save(file)) == 0o600


def test_a_page_saved_by_a_magic_is_private_if_it_shows_rows(result, tmp_path):
    for show_rows, expected in ((False, 0o644), (True, 0o600)):
        output = str(tmp_path / "page.html")
        run = BootstrapRun(table="frame", output=output, show_rows=show_rows, static=True)
        assert mode_of(save_page(result, run)) == expected


def test_a_page_with_rows_written_from_python_is_its_owners_alone(result, tmp_path):
    page = made(tmp_path / "page.html", 0o644)
    assert mode_of(result.nbboot.report(page, show_rows=True, static=True)) == 0o600
