"""Validate models when data is scarce."""

from nbboot.errors import FitError, FitWarning, InputError

__all__ = ["FitError", "FitWarning", "InputError"]
