"""Read a file into a table: from bytes to cells, to a header and body, to typed columns."""
