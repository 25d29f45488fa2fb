"""What to say of a result: sentences and tables of plain text."""
