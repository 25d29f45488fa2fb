"""From scores to figures: ROC curves, judges, statistics, and the registry of metrics."""
