"""Chunks, seeds, workers, progress, failed fits and checkpoints."""
