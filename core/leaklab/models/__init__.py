"""The targets: models that learn from a generator's output and are then attacked."""
