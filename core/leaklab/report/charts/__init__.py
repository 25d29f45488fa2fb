"""What to draw of a result."""
