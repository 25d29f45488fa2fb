"""Tasks, their cache, and the workers that run them."""
