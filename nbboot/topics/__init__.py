"""One folder for each question that a result answers."""
