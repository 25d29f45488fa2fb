"""Aligning an audit's training, holdout and synthetic tables, so that they can be compared."""
