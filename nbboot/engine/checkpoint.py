"""Finished chunks on disk, so that a killed run resumes."""

import os
import uuid
import warnings
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from nbboot.engine.fingerprint import Fingerprints, environment
from nbboot.engine.stage import Arrays, Stage
from nbboot.errors import InputError


class ChunkStore:
    """A folder for each identity, and in it a file for each chunk.

    Plain files need no locks, which network drives often lack. A file is renamed into place, and
    its checksums catch what a power cut leaves.
    """

    def __init__(self, folder: str | os.PathLike[str], identity: Any) -> None:
        if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
            raise InputError(f"checkpoint={folder!r} is not valid. Give the path of a folder.")
        self.fingerprints = Fingerprints()
        name = self.fingerprints.take((environment(), identity))[:32]
        self.folder = Path(folder).expanduser().absolute() / f"run-{name}"
        self.writable = True
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # chunks reveal the data
        except OSError as error:
            raise InputError(
                f"checkpoint={os.fspath(folder)!r} cannot be used ({error.strerror}). "
                "Give a folder that you can write to."
            ) from error
        with suppress(OSError):  # a copy of the folder may be open; some drives keep no modes
            self.folder.chmod(0o700)

    def keep_seed(self, seed: int) -> int:
        """The seed that an earlier unseeded run drew, or else `seed`, kept for a later one."""
        file = self.folder / "seed"
        with suppress(OSError, ValueError):
            return int(file.read_text())
        self._replace(file, lambda opened: opened.write(b"%d" % seed))
        return seed

    def files(self, stage: Stage, seed: int) -> dict[range, Path]:
        """Where each chunk belongs. The name covers all that the chunk is computed from."""
        sources = (seed, stage.name, stage.function, stage.shared, stage.config)
        name = self.fingerprints.take(sources)[:32]
        return {c: self.folder / f"{name}-{c.start}-{c.stop}.npz" for c in stage.chunks()}

    def read(self, file: Path) -> Arrays | None:
        """None if the file is damaged."""
        try:
            with file.open("rb") as opened, np.load(opened, allow_pickle=False) as stored:
                return dict(stored)
        except (OSError, ValueError, EOFError, NotImplementedError, zipfile.BadZipFile):
            return None

    def write(self, file: Path, arrays: Arrays) -> None:
        def archive(opened: BinaryIO) -> None:
            with zipfile.ZipFile(opened, "w") as zipped:
                for name, values in arrays.items():
                    with zipped.open(f"{name}.npy", "w", force_zip64=True) as entry:
                        np.save(entry, values, allow_pickle=False)

        self._replace(file, archive)

    def _replace(self, file: Path, write: Callable[[BinaryIO], object]) -> None:
        if not self.writable:
            return
        draft = file.with_name(f".{uuid.uuid4().hex}")
        try:
            draft.touch(0o600)
            with draft.open("wb") as opened:
                write(opened)
            draft.replace(file)
        except OSError as error:  # the run itself is worth more than its checkpoint
            self.writable = False
            warnings.warn(
                f"The checkpoint in {self.folder} cannot be written ({error.strerror}). "
                "The run goes on, but what it does from here is lost if it is killed.",
                stacklevel=2,
            )
        finally:
            with suppress(OSError):
                draft.unlink()
