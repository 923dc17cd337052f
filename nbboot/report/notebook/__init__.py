"""Run a report notebook, and turn it into a page."""
