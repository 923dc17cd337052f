"""Write a file whole or not at all, for no more readers than what it was made from."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nbboot.errors import InputError

_ACCESS_LIST = "system.posix_acl_access"


@dataclass(frozen=True)
class Readers:
    """The most that a file may allow: a mode, whose group part is meant for `group`, if given."""

    mode: int
    group: int | None = None

    @classmethod
    def of(cls, source: Path, copy: Path) -> Self:
        """Those who can read `source`, and so may read `copy`. In doubt, only the owner."""
        source = source.expanduser().resolve()
        if not source.is_file() or _has_access_list(source):
            return cls(stat.S_IRWXU)
        found = source.stat()
        mode = stat.S_IMODE(found.st_mode)
        # A closed folder guards the source, whatever its own mode, but not a copy outside it.
        for folder in set(source.parents) - set(copy.expanduser().resolve().parents):
            guard = folder.stat()
            if _has_access_list(folder):
                mode = 0
            elif not guard.st_mode & stat.S_IXOTH:
                lets_group_in = guard.st_mode & stat.S_IXGRP and guard.st_gid == found.st_gid
                mode &= stat.S_IRWXG if lets_group_in else 0
        return cls(mode | stat.S_IRWXU, found.st_gid)

    def narrow(self, mode: int, group: int | None) -> int:
        """What is left of `mode` on a file whose group part is for `group`, or for anyone."""
        allowed = self.mode
        if self.group not in (None, group):  # other people: each gets what both parts allow
            both = allowed >> 3 & allowed & stat.S_IRWXO
            allowed = stat.S_IRWXU | both << 3 | both
        return mode & allowed

    def confine(self, file: Path) -> None:
        """Take from an existing file what it allows beyond these readers."""
        mode = stat.S_IMODE(file.stat().st_mode)
        if (narrowed := self.narrow(mode, _group_of(file))) != mode:
            file.chmod(narrowed)


ANYONE, OWNER = Readers(0o777), Readers(stat.S_IRWXU)


def _has_access_list(file: Path) -> bool:
    """With such a list, the group part of the mode no longer says what the group may do."""
    try:
        return hasattr(os, "listxattr") and _ACCESS_LIST in os.listxattr(file)
    except OSError:
        return False


def _group_of(file: Path) -> int | None:
    """An access list, which a folder can hand down, gives the group's rights to all it names."""
    return None if _has_access_list(file) else file.stat().st_gid


def check_destination(path: str | os.PathLike[str], argument: str = "path") -> Path:
    """`path` with `~` expanded, once it is clear that a file can be written there.

    Whatever is then read or tested at `path` is the file that `replacing` would replace.
    """
    final, shown = Path(path).expanduser(), f"{argument}={str(path)!r}"
    if final.exists() and not final.is_file():
        raise InputError(f"{shown} is a folder or a device. Give the name of a file.")
    real = final.resolve()
    if not (folder := real.parent).is_dir():
        raise InputError(f"{shown} is in a folder that does not exist. Create {str(folder)!r}.")
    # `resolve` cancels "absent/..", which the system does not: the two would mean different files.
    if not final.parent.is_dir() or real.exists() != final.exists():
        raise InputError(
            f"{shown} leads through a folder that does not exist. Give the file's direct path."
        )
    if not os.access(folder, os.W_OK) or (final.exists() and not os.access(final, os.W_OK)):
        raise InputError(f"{shown} is read-only. Give a place that you can write to.")
    return final


@contextmanager
def replacing(path: str | os.PathLike[str], readers: Readers = ANYONE) -> Iterator[Path]:
    """Yield an empty file beside `path`, which takes `path`'s place if the block succeeds.

    From the start it has the mode of the earlier file, or of a new one, narrowed to `readers`.
    """
    final = check_destination(path).resolve()
    draft = final.with_name(f".nbboot-{uuid.uuid4().hex[:12]}{final.suffix}")
    try:
        draft.touch(exist_ok=False)  # shows the mode and the group that a new file gets here
        new = draft.stat()
        mode = readers.narrow((final.stat() if final.exists() else new).st_mode, _group_of(draft))
        if mode != stat.S_IMODE(new.st_mode):
            draft.unlink()  # whoever has it open by now could read on after a chmod
            draft.touch(mode, exist_ok=False)
            with suppress(PermissionError):  # gives back what the umask took, where modes are kept
                draft.chmod(mode)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)
