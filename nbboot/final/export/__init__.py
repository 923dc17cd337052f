"""A final model as a module that needs only numpy."""
