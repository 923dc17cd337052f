"""`%load_ext nbboot`: cards for results, and the magics."""

from typing import Any

import xarray as xr

from nbboot.errors import InputError
from nbboot.results.schema import Results, holders, is_result


class _Cards:
    """Puts a result's card above whatever would have shown the Dataset or the DataTree."""

    def __init__(self, earlier: Any) -> None:
        self.earlier = earlier

    def __call__(self, ds: Results) -> Any:
        if not any(map(is_result, holders(ds))):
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
    for kind in (xr.Dataset, xr.DataTree):
        earlier = html.for_type(kind)
        if not isinstance(earlier, _Cards):
            html.for_type(kind, _Cards(earlier or kind._repr_html_))
    shell.register_magics(Analyses)
