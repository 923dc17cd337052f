"""From a Dataset to an altair chart."""
