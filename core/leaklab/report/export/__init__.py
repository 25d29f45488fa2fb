"""Exporting a result as files for a paper, and reading an exported zip back."""
