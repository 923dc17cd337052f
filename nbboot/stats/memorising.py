"""The name by which the final model imports `memorises`."""

from nbboot.stats.error_interval import memorises

__all__ = ["memorises"]
