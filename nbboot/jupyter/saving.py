"""Write a result's page from a notebook, never over a file that is somebody else's."""

from pathlib import Path

import xarray as xr

from nbboot.options.run import Run
from nbboot.report.destination import Destination
from nbboot.results.files import replacing


def page_path(run: Run) -> Path:
    destination = Destination.of(run)
    destination.check_page()
    return destination.page


def save_page(ds: xr.Dataset, run: Run) -> Path:
    from nbboot.report.page import write_page

    page = page_path(run)
    with replacing(page, Destination.of(run).readers(page)) as draft:
        write_page(ds, draft, title=run.title, show_rows=run.show_rows, static=run.static)
    return page
