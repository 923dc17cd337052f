"""`%load_ext nbboot`: cards for results, and the magics."""

from typing import Any

import xarray as xr

from nbboot.errors import InputError
from nbboot.results.schema import is_result


class _Cards:
    """Puts a result's card above whatever would have shown the Dataset."""

    def __init__(self, earlier: Any) -> None:
        self.earlier = earlier or xr.Dataset._repr_html_

    def __call__(self, ds: xr.Dataset) -> Any:
        if not is_result(ds):
            return self.earlier(ds)
        from nbboot.jupyter.card import card

        try:
            top = card(ds)
        except InputError:  # a slice keeps the attributes of a result, but not its verdict
            return self.earlier(ds)
        folded = {f"display_expand_{part}": False for part in ("coords", "data_vars", "attrs")}
        with xr.set_options(**folded):  # type: ignore[no-untyped-call]
            return top + self.earlier(ds)


def load_ipython_extension(shell: Any) -> None:
    from nbboot.jupyter.magics import Analyses

    html = shell.display_formatter.formatters["text/html"]
    earlier = html.for_type(xr.Dataset)
    if not isinstance(earlier, _Cards):
        html.for_type(xr.Dataset, _Cards(earlier))
    shell.register_magics(Analyses)
