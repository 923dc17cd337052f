"""The built-in neural network."""
