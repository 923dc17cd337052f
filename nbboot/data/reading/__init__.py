"""The steps of `read_table`: from a file to cells, to a header and body, to typed columns."""
