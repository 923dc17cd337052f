"""What a model predicts, numbers or classes, and all that differs between them."""
