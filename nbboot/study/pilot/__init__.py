"""The pilot: the fit that stands for the true function, and the check of the model against it."""
