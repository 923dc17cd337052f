"""The public functions, each filling a Dataset."""
