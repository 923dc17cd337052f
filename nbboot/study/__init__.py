"""What the questions of one analysis share: fits, folds, the headline and the pilot."""
