"""Reading users' files: bytes, then a grid of cells, then named and typed columns."""
