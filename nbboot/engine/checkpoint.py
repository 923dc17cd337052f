"""Finished chunks on disk, so that a killed run resumes.

A chunk is filed under a digest of all that it was computed from. A pickle would not do for that:
it holds a module's function by its name alone, and a notebook's with its cell and line numbers.
"""

import copyreg
import dis
import hashlib
import importlib.util
import io
import os
import sys
import sysconfig
import threading
import types
import uuid
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from nbboot.engine.workers import Arrays
from nbboot.errors import InputError

PLAIN = (type(None), bool, int, float, complex, str, bytes, range, type(Ellipsis))
CODE = (types.FunctionType, type, types.ModuleType)
# What Python or an earlier pickling adds to a class, and says nothing of what the class does.
BOOKKEEPING = frozenset(
    {"__dict__", "__weakref__", "__module__", "__doc__", "__slotnames__", "__firstlineno__"}
    | {"__annotations__", "__annotate_func__", "__annotations_cache__", "__orig_bases__"}
    | {"__dataclass_fields__", "__dataclass_params__", "__parameters__", "_abc_impl"}
)
INERT = (io.IOBase, type(threading.Lock()), type(threading.RLock()), types.MemberDescriptorType)


@cache
def environment() -> tuple[Any, ...]:
    """nbboot's own source counts, since installs from git share a version number."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    packages = [version(name) for name in ("nbboot", "numpy", "scipy", "pandas", "scikit-learn")]
    return sys.version, packages, hashlib.sha256(b"".join(sources)).digest()


def _installed(module: str | None) -> tuple[str, str] | None:
    """The name and version of a module that comes from a library; None for the user's own."""
    top = (module or "builtins").partition(".")[0]
    package = sys.modules.get(top)
    file = getattr(package, "__file__", None)
    if file is None:
        built_in = top in sys.stdlib_module_names
    else:
        built_in = Path(file).is_relative_to(sysconfig.get_path("stdlib"))
    packaged = {"site-packages", "dist-packages"} & set(Path(file or "").parts)
    if top != "__main__" and (top == "nbboot" or built_in or packaged):
        return str(module), str(vars(package).get("__version__") if package else "")
    return None


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


def _source(module: str) -> bytes | None:
    """The text of one of the user's modules, which a function imports when it is called."""
    with suppress(ImportError, ValueError, OSError):
        spec = importlib.util.find_spec(module.partition(".")[0])
        if spec and spec.origin and module.partition(".")[0] not in sys.stdlib_module_names:
            origin = Path(spec.origin)
            inner = origin.parent.joinpath(*module.split(".")[1:]).with_suffix(".py")
            return (inner if "." in module and inner.is_file() else origin).read_bytes()
    return None


class Fingerprints:
    """Code is digested once, so that what it records as it runs cannot change a later digest."""

    def __init__(self) -> None:
        # Holding each value keeps its id from being reused.
        self.known: dict[int, tuple[Any, bytes]] = {}
        self.depth = 0

    def take(self, value: Any) -> str:
        try:
            return self._of(value).hex()
        except (TypeError, ValueError, AttributeError, RuntimeError) as error:
            raise InputError(
                f"checkpoint cannot tell whether this model or statistic has changed ({error}). "
                "Remove that object from it, or leave checkpoint out."
            ) from error
        finally:
            self.known = {k: v for k, v in self.known.items() if isinstance(v[0], CODE)}

    def _of(self, value: Any) -> bytes:
        if type(value) in PLAIN:
            return hashlib.sha256(ascii((type(value).__name__, value)).encode()).digest()
        if id(value) not in self.known:
            self.depth += 1
            self.known[id(value)] = value, b"back to depth %d" % self.depth  # stands for a cycle
            digest = hashlib.sha256(type(value).__name__.encode())
            if type(value) is np.ndarray and not value.dtype.hasobject:
                digest.update(repr((value.dtype, value.shape)).encode() + value.tobytes())
            else:
                for part in self._parts(value):
                    digest.update(self._of(part))
            self.known[id(value)] = value, digest.digest()
            self.depth -= 1
        return self.known[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return list(value)
        if type(value) in (dict, types.MappingProxyType):
            return list(value.items())
        if isinstance(value, set | frozenset):
            return sorted(map(self._of, value))
        if isinstance(value, types.FunctionType):
            return _function_parts(value)
        if isinstance(value, types.CodeType):
            counts = (value.co_argcount, value.co_kwonlyargcount, value.co_varnames)
            return [value.co_code, value.co_consts, value.co_names, counts]
        if isinstance(value, type):
            return _class_parts(value)
        if isinstance(value, types.ModuleType):
            public = {name: v for name, v in vars(value).items() if not name.startswith("__")}
            return [_installed(value.__name__) or public]
        return _object_parts(value)


def _function_parts(function: types.FunctionType) -> list[Any]:
    library = _installed(function.__globals__.get("__name__", "__main__"))
    if library and "<" not in function.__code__.co_qualname:
        return [library, function.__qualname__]
    held = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not yet assigned
            held.append(cell.cell_contents)
    parts = [function.__code__, function.__defaults__, function.__kwdefaults__, held]
    if library:  # such as a decorator's wrapper, which holds the user's function
        return [library, *parts]
    steps = [step for code in _codes(function.__code__) for step in dis.get_instructions(code)]
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    read = {name: function.__globals__[name] for name in sorted(names & set(function.__globals__))}
    imported = [_source(step.argval) for step in steps if step.opname == "IMPORT_NAME"]
    return [*parts, vars(function), read, imported]


def _class_parts(kind: type) -> list[Any]:
    library = _installed(kind.__module__)
    # A class that `type()` or a decorator makes for the user can claim a library as its home.
    if library and (kind.__name__ in vars(sys.modules.get(kind.__module__, sys)) or not _own(kind)):
        return [library, kind.__qualname__]
    members = {name: v for name, v in sorted(vars(kind).items()) if name not in BOOKKEEPING}
    return [kind.__name__, kind.__bases__, members]


def _own(kind: type) -> bool:
    functions = [v for v in vars(kind).values() if isinstance(v, types.FunctionType)]
    return any(not _installed(f.__globals__.get("__name__", "__main__")) for f in functions)


def _object_parts(value: Any) -> list[Any]:
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, cached_property):
        return [value.func]
    # Every scipy distribution holds numpy's global generator, which nbboot never draws from.
    if isinstance(value, INERT) or value is np.random.mtrand._rand:
        return []
    reducer = copyreg.dispatch_table.get(type(value))
    reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):  # known by its name, as a cached or compiled function is
        library = _installed(getattr(value, "__module__", None))
        return [reduced, library or getattr(value, "__wrapped__", None)]
    parts = [list(part) if isinstance(part, Iterator) else part for part in reduced]
    if len(parts) > 2 and type(parts[2]) is dict:  # a cache depends on what has run so far
        state = {k: v for k, v in parts[2].items() if not _is_cache(type(value), k)}
        parts[2] = state or None
    return parts


def _is_cache(kind: type, name: object) -> bool:
    return any(isinstance(vars(base).get(str(name)), cached_property) for base in kind.__mro__)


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

    def files(self, sources: Any, chunks: list[range]) -> dict[range, Path]:
        """Where each chunk belongs. `sources` are all that the chunks are computed from."""
        name = self.fingerprints.take(sources)[:32]
        return {c: self.folder / f"{name}-{c.start}-{c.stop}.npz" for c in chunks}

    def read(self, file: Path) -> Arrays | None:
        """None if the file is damaged."""
        try:
            with file.open("rb") as opened, np.load(opened, allow_pickle=False) as stored:
                return dict(stored)
        except (OSError, ValueError, EOFError, NotImplementedError, zipfile.BadZipFile):
            return None

    def write(self, file: Path, arrays: Mapping[str, Any]) -> None:
        self._replace(file, lambda opened: np.savez(opened, **arrays))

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
