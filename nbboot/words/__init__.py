"""Messages, names and numbers in the reader's language."""
