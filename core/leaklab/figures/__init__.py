"""What to draw and say about a result, and two thin renderers: one for screens, one for print."""
