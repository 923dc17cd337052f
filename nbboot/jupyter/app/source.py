"""Where the app's table comes from: a DataFrame that was passed, a file, or an upload."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.core.getipython import get_ipython

from nbboot.data.layout import as_frame
from nbboot.jupyter.app import held
from nbboot.options import demos
from nbboot.options.call import Expression, public
from nbboot.tables.read import read_table


@dataclass
class Source:
    """A path, or the name of an upload with its `content`. All `options` are `read_table`'s.

    An upload stays in memory: nobody asked for a copy of the rows on the server's disk.
    """

    name: str
    content: bytes | None = None
    is_file = True

    @property
    def stem(self) -> str:
        return Path(self.name.removeprefix(demos.PREFIX)).stem

    @property
    def file(self) -> str | io.BytesIO:
        return self.name if self.content is None else held.as_file(self.name, self.content)

    def read(self, options: dict[str, Any]) -> Expression:
        """The DataFrame, and an expression that gives it again."""
        if self.content is not None:
            return public("read_table")(held.keep_upload(self.name, self.content), **options)
        if self.name.startswith(demos.PREFIX):
            module = demos.__name__
            return Expression(demos.demo_table, f"{module}.demo_table", (module,))(self.name)
        return public("read_table")(self.name, **options)

    def preview(self, options: dict[str, Any]) -> pd.DataFrame:
        """The table before its columns have roles, so that a fault in one does not count yet."""
        if self.content is not None:  # it is only kept once it is run
            return read_table(self.file, columns=[], **options)
        return self.read(options | {"columns": []}).value


class FrameSource(Source):
    """A copy of the table as it was passed. Its variable is only named while it still equals it."""

    is_file = False

    def __init__(self, table: Any) -> None:
        self.kept = held.keep_table(as_frame(table, "table").copy())
        names = (name for name, value in _variables().items() if value is table)
        self.variable = next((name for name in names if not name.startswith("_")), None)
        super().__init__(self.variable or "table")

    def read(self, options: dict[str, Any]) -> Expression:
        now = _variables().get(self.variable) if self.variable else None
        if isinstance(now, pd.DataFrame) and now.equals(self.kept.value):
            return Expression(self.kept.value, self.name)
        return self.kept


def _variables() -> dict[str, Any]:
    return dict(getattr(get_ipython(), "user_ns", {}))
