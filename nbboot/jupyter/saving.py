"""Write a result's page from a notebook, never over a file that is somebody else's."""

from pathlib import Path

import xarray as xr
from bs4 import BeautifulSoup

from nbboot.errors import InputError
from nbboot.options.run import Run
from nbboot.report.destination import Destination
from nbboot.results.files import check_destination

_HEAD_BYTES = 4096


def page_path(run: Run) -> Path:
    page = check_destination(Destination.of(run).page, "output")
    if page.exists() and not _is_ours(page):
        raise InputError(
            f"{str(page)!r} already exists, and nbboot did not write it. Give another name."
        )
    return page


def _is_ours(page: Path) -> bool:
    with page.open("rb") as file:
        head = BeautifulSoup(file.read(_HEAD_BYTES).decode(errors="replace"), "html.parser")
    return head.select_one('meta[name="generator"][content="nbboot"]') is not None


def save_page(ds: xr.Dataset, run: Run) -> Path:
    from nbboot.report.page import write_page

    page = page_path(run)
    return write_page(ds, page, title=run.title, show_rows=run.show_rows, static=run.static)
