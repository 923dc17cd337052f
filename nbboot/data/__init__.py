"""Check and code inputs as a Sample."""
