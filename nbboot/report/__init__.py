"""Pages, papermill runs, batches and mail."""
