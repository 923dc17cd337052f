"""The chosen model, fitted to the validated rows and handed over."""
