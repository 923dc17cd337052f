"""What was run, on which rows, and what in them calls for care."""
