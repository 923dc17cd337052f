"""A file that holds rows is never more open than their table."""

import os
import struct
import subprocess
import sys
from pathlib import Path

import pytest

import nbboot
from nbboot.options.bootstrap import BootstrapRun
from nbboot.report.destination import Destination, save_page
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


def let_in_a_stranger(path, kind):
    """As `setfacl -m u:4321:rx,g::-,o::-` does, or with -d for the kind "default"."""
    entries = [(0x01, 7, -1), (0x02, 5, 4321), (0x04, 0, -1), (0x10, 5, -1), (0x20, 0, -1)]
    value = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, f"system.posix_acl_{kind}", value)
    except (AttributeError, OSError):
        pytest.skip("This file system has no POSIX access lists.")


@pytest.mark.parametrize(("table", "expected"), [(0o640, 0o600), (0o660, 0o600), (0o644, 0o640)])
def test_a_folders_default_access_list_lets_in_nobody_new(tmp_path, table, expected):
    """The group part of the mode is the list's mask: without it, the stranger has nothing."""
    source, copy = made(tmp_path / "table", table), tmp_path / "copy"
    let_in_a_stranger(tmp_path, "default")
    for _ in ("new", "replaced"):
        with replacing(copy, Readers.of(source, copy)) as draft:
            assert mode_of(draft) == expected
        assert mode_of(copy) == expected
        copy.chmod(0o640)
    Readers.of(source, copy).confine(copy)
    assert mode_of(copy) == expected


def test_a_folder_closed_by_an_access_list_counts(tmp_path):
    (tmp_path / "closed").mkdir()
    table, copy = made(tmp_path / "closed" / "table", 0o644), tmp_path / "copy"
    let_in_a_stranger(table.parent, "access")
    with replacing(copy, Readers.of(table, copy)):
        pass
    assert mode_of(copy) == 0o600


@pytest.mark.parametrize("way", ["absent/../", "table.csv/../", "link"])
def test_a_way_through_no_folder_leads_to_no_file(result, tmp_path, way):
    def path(name):
        (tmp_path / name).write_text("Mine")
        if way != "link":
            return f"{tmp_path}/{way}{name}"
        (tmp_path / f"link-{name}").symlink_to(f"absent/../{name}")
        return tmp_path / f"link-{name}"

    page = result.nbboot.report(tmp_path / "ours.html", static=True)
    for name, write in {
        "table.csv": result.nbboot.save,
        "a.html": lambda to: result.nbboot.report(to, static=True),
        "b.html": lambda to: save_page(result, BootstrapRun(table="frame", output=str(to))),
        "notes.txt": lambda to: nbboot.send(page, "ana@example.org", eml=to),
    }.items():
        with pytest.raises(nbboot.InputError, match="folder that does not exist"):
            write(path(name))
        assert (tmp_path / name).read_text() == "Mine"


def test_a_result_that_another_process_has_locked_is_sound(result, tmp_path):
    file = result.nbboot.save(tmp_path / "page.nc")
    hold = "import h5py, sys; file = h5py.File(sys.argv[1], 'r+'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, file], **pipes) as holder:
        try:
            assert holder.stdout.readline()
            assert nbboot.load(file).identical(result)
            Destination(tmp_path / "page.html").check([])
        finally:
            holder.kill()
