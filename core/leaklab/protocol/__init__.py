"""The study protocol: folds, target, measures and statistics."""
