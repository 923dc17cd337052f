"""The app's table: a DataFrame that was passed, a file, or an upload."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
from IPython.core.getipython import get_ipython

from nbboot.data.layout import as_frame
from nbboot.options import demos
from nbboot.options.call import Spelt, public


@dataclass(frozen=True, eq=False)
class Table:
    """`name` is a path, a file's name or a variable's. An upload has `content`."""

    name: str
    frame: pd.DataFrame | None = None
    content: bytes | None = None

    @classmethod
    def of(cls, table: Any) -> Self:
        if isinstance(table, str | os.PathLike):
            return cls(os.fspath(table))
        variables = getattr(get_ipython(), "user_ns", {})
        names = (name for name, v in variables.items() if v is table and not name.startswith("_"))
        frame = as_frame(table, "table")
        return cls(next(names, "table"), frame)

    @property
    def stem(self) -> str:
        return Path(self.name.removeprefix(demos.PREFIX)).stem

    def read(self, options: dict[str, Any]) -> Spelt:
        """The DataFrame, and the expression that gives it. `options` are `read_table`'s."""
        if self.frame is not None:
            return Spelt(self.frame, self.name)
        if self.content is not None:
            upload = io.BytesIO(self.content)
            upload.name = self.name
            return public("read_table")(Spelt(upload, repr(self.name)), **options)
        if self.name.startswith(demos.PREFIX):
            module = demos.__name__
            return Spelt(demos.demo_table, f"{module}.demo_table", (module,))(self.name)
        return public("read_table")(self.name, **options)
