"""Write a result's page from a notebook, never over a file that is somebody else's."""

from nbboot.report.destination import page_path as page_path
from nbboot.report.destination import save_page as save_page
