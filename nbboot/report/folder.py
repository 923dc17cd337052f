"""A folder in which nbboot replaces and removes only what it wrote, and nobody has edited."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from nbboot.errors import InputError
from nbboot.results.files import Readers, replacing

RECORD = ".nbboot-export"


def check_folder(folder: str | os.PathLike[str], names: Iterable[str] = ()) -> Path:
    """`folder` with `~` expanded, once it is clear that files of these `names` can go there."""
    path = Path(folder).expanduser().resolve()
    nearest = next(place for place in (path, *path.parents) if place.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(
            f"The export cannot go to {str(folder)!r}, since {str(nearest)!r} is a file or is "
            "read-only. Give a folder that you can write to."
        )
    for name in sorted({*names} - {*_own(path)}):
        if os.path.lexists(path / name):
            raise InputError(
                f"The export would replace {name!r} in {str(folder)!r}, and nbboot did not write "
                "that file, or it was edited since. Give another folder, or move the file."
            )
    return Path(folder).expanduser()


def write_folder(
    folder: str | os.PathLike[str], files: Mapping[str, bytes], readers: Readers
) -> None:
    """These files take the place of all those that were written there before."""
    path = check_folder(folder, files).resolve()
    path.mkdir(parents=True, exist_ok=True)
    earlier, entries = _own(path), [_entry(name, content) for name, content in files.items()]

    def write(name: str, content: bytes) -> None:
        with replacing(path / name, readers) as draft:
            draft.write_bytes(content)

    write(RECORD, b"\n".join([*earlier.values(), *entries]))  # both, in case this is cut short
    for name in earlier.keys() - files.keys():
        (path / name).unlink()
    for name, content in files.items():
        write(name, content)
    write(RECORD, b"\n".join(entries))


def _entry(name: str, content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode() + b" " + os.fsencode(name)


def _own(folder: Path) -> dict[str, bytes]:
    """The files that are still as the record has them, each with its entry."""
    record = folder / RECORD
    entries = record.read_bytes().splitlines() if record.is_file() else []
    names = {os.fsdecode(entry.partition(b" ")[2]) for entry in entries}
    listed = (file for file in folder.glob("*") if file.name in names and not file.is_symlink())
    found = {file.name: _entry(file.name, file.read_bytes()) for file in listed if file.is_file()}
    return {name: entry for name, entry in found.items() if entry in entries}
