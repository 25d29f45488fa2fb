"""A result as files for a paper, and back again."""
