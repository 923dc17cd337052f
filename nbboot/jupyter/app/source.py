"""Where the app's table comes from: a DataFrame that was passed, a file, or an upload."""

import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.core.getipython import get_ipython

from nbboot.data.layout import as_frame
from nbboot.jupyter.app import held
from nbboot.options import demos
from nbboot.options.call import Expression, public
from nbboot.tables.read import read_table


class TableSource(ABC):
    """`name` is a path, a file's name or a variable's. All `options` are `read_table`'s."""

    name: str
    is_file = True

    @property
    def stem(self) -> str:
        return Path(self.name.removeprefix(demos.PREFIX)).stem

    @abstractmethod
    def read(self, options: dict[str, Any]) -> Expression:
        """The DataFrame, and an expression that gives it again."""

    def preview(self, options: dict[str, Any]) -> pd.DataFrame:
        """The table before its columns have roles, so that a fault in one does not count yet."""
        return self.read(options | {"columns": []}).value


class FileSource(TableSource):
    def __init__(self, path: str) -> None:
        self.name = path

    def read(self, options: dict[str, Any]) -> Expression:
        if self.name.startswith(demos.PREFIX):
            module = demos.__name__
            return Expression(demos.demo_table, f"{module}.demo_table", (module,))(self.name)
        return public("read_table")(self.name, **options)


class UploadSource(TableSource):
    """It stays in the kernel's memory: nobody asked for a copy of the rows on the server's disk."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name, self.content = name, content

    def read(self, options: dict[str, Any]) -> Expression:
        return public("read_table")(held.keep_upload(self.name, self.content), **options)

    def preview(self, options: dict[str, Any]) -> pd.DataFrame:
        return read_table(held.as_file(self.name, self.content), columns=[], **options)


class FrameSource(TableSource):
    """A copy of the table as it was passed. Its variable is only named while it still equals it."""

    is_file = False

    def __init__(self, table: Any) -> None:
        self.kept = held.keep_table(as_frame(table, "table").copy())
        names = (name for name, value in _variables().items() if value is table)
        self.variable = next((name for name in names if not name.startswith("_")), None)
        self.name = self.variable or "table"

    def read(self, options: dict[str, Any]) -> Expression:
        now = _variables().get(self.variable) if self.variable else None
        if isinstance(now, pd.DataFrame) and now.equals(self.kept.value):
            return Expression(self.kept.value, self.name)
        return self.kept


def source_of(table: Any) -> TableSource:
    is_path = isinstance(table, str | os.PathLike)
    return FileSource(os.fspath(table)) if is_path else FrameSource(table)


def _variables() -> dict[str, Any]:
    return dict(getattr(get_ipython(), "user_ns", {}))
