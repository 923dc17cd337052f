"""The user's own PyTorch network. `family` and `recipe` can be imported without torch."""
