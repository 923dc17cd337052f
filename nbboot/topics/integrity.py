"""Refuse a result that was cut or changed so that its parts no longer belong together.

Attributes survive slicing and arithmetic, so they alone cannot vouch for a Dataset.
"""

import xarray as xr

from nbboot.errors import InputError
from nbboot.results.schema import kind_of
from nbboot.topics import declarations


def check_whole(ds: xr.Dataset) -> None:
    if problem := next(declarations(kind_of(ds)).problems(ds), None):
        raise InputError(
            f"This result was sliced or changed after it was made: {problem}. "
            "Use the whole result, or run the analysis again on the part you want."
        )
